"""How much work a walk is, from degrees alone."""

from collections.abc import Iterator

from socrec_spark.algebra.scorer import Mix, Route, tables_of
from socrec_spark.algebra.tables import Table


def _passes(route: Route) -> Iterator[tuple[Route, Table]]:
    """Each table of a route, with the route that leads to it."""
    for index, step in enumerate(route):
        if isinstance(step, Mix):
            for branch in step.routes:
                for before, table in _passes(branch):
                    yield route[:index] + before, table
        else:
            yield route[:index], step


def _paths(route: Route, onward: Table) -> Table:
    """How many paths go from each node along `route` and then on, as the sums of `onward` say."""
    for step in reversed(route):
        if isinstance(step, Mix):
            first, *others = (_paths(branch, onward) for branch in step.routes)
            for other in others:
                first = first.plus(other)
            onward = first
        else:
            onward = _through(step, onward)
    return onward


def _through(table: Table, onward: Table) -> Table:
    return table.map(lambda edge: edge.target_sum(onward)).sums


def _edges_crossed(before: Route, table: Table, sources: Table) -> float:
    # Paths that meet go on as one, so a source crosses a table's edge at most once.
    size = table.summary.size
    paths = _paths(before, table.ones.sums).from_sources_of(sources)
    return paths.map(lambda edge: edge.clip(edge.weight, 0, size)).summary.total


def steps(route: Route, sources: Table, harmless: float) -> float:
    """An upper bound on the edges that `sources` cross; a rough one if that is `harmless`."""
    rough = sources.sums.summary.size * sum(table.summary.size for table in tables_of(route))
    if rough <= harmless:
        return rough
    return sum(_edges_crossed(before, table, sources) for before, table in _passes(route))
