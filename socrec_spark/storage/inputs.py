"""The places that reading an input touches."""

from collections.abc import Iterator

from socrec_spark.storage.paths import Location

# Spark's readers pass over such names.
HIDDEN_NAMES = ("_", ".")


def is_path(source: str) -> bool:
    return not source.startswith(("table:", "jdbc:"))


def matches_of(given: Location) -> list[Location]:
    """A name is a glob only if no file or folder has it."""
    return [given] if given.exists() else given.glob()


def read_through(given: Location) -> Iterator[Location]:
    """The matches of `given`, and the symbolic links inside them."""
    for match in matches_of(given):
        yield match
        if folder := match.local_path:
            links = (path for path in folder.rglob("*") if path.is_symlink())
            yield from (match / link.relative_to(folder).as_posix() for link in links)


def real_places(given: Location) -> set[str]:
    """The files and folders that a reader of `given` opens, with links followed."""
    places = (place for place in read_through(given) if not place.name.startswith(HIDDEN_NAMES))
    return {str(place.resolve()) for place in places}


def read_by_both(first: set[str], second: set[str]) -> str | None:
    """A place in one of two sets of `real_places` that the other reads too."""
    for inner, outer in ((first, second), (second, first)):
        for place in sorted(inner):
            if not outer.isdisjoint(_folders_reading(place)):
                return place
    return None


def _folders_reading(place: str) -> Iterator[str]:
    """`place`, and each folder above it whose reader would come to it."""
    while place:
        yield place
        place, _, name = place.rpartition("/")
        if name.startswith(HIDDEN_NAMES):
            return
