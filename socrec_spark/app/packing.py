"""Archives that carry this package and its libraries to a cluster. Each is packed once."""

import hashlib
import io
import shlex
import sys
import sysconfig
import tarfile
import tempfile
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import socrec_spark

CODE_FOLDER = "socrec"
LIBRARIES_FOLDER = "socrec-libraries"
CACHE = Path(sys.prefix, "var", "socrec", "archives")

# Spark gives every Python process its own copy of these.
_PROVIDED = {"pyspark", "py4j"}
# A running application fetches its archives again for each new executor.
_KEEP_UNUSED_SECONDS = 7 * 24 * 3600


def pack_code(interpreter: str) -> Path:
    """The package, and a `python` that runs a node's `interpreter` with both archives in reach."""
    package = Path(socrec_spark.__file__).parent
    files = {
        file.relative_to(package.parent).as_posix(): file.read_bytes()
        for file in sorted(package.rglob("*"))
        if file.is_file() and "__pycache__" not in file.parts
    }
    files["python"] = (
        "#!/bin/sh\n"
        'here="$(cd "$(dirname "$0")/.." && pwd)"\n'
        'export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}'
        f'$here/{CODE_FOLDER}:$here/{LIBRARIES_FOLDER}"\n'
        f'exec {shlex.quote(interpreter)} "$@"\n'
    ).encode()

    def fill(archive: tarfile.TarFile) -> None:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755 if name == "python" else 0o644
            archive.addfile(entry, io.BytesIO(content))

    return _cached("code", repr(files), fill)


def pack_libraries() -> Path:
    """What the package needs at run time, as installed here."""
    libraries = _requirements_of("socrec-spark")

    def fill(archive: tarfile.TarFile) -> None:
        print("Packing the Python libraries for the cluster, once.", file=sys.stderr)
        for library in libraries.values():
            for file in library.files or []:
                if not {"..", "tests"} & set(file.parts) and Path(file.locate()).is_file():
                    archive.add(file.locate(), str(file))
                    # setuptools supplies distutils by a .pth file, which PYTHONPATH would ignore.
                    if file.parts[:2] == ("setuptools", "_distutils"):
                        archive.add(file.locate(), "/".join(("distutils", *file.parts[2:])))

    versions = sorted((name, library.version) for name, library in libraries.items())
    return _cached("libraries", f"{sysconfig.get_config_var('SOABI')} {versions}", fill)


def _requirements_of(project: str) -> dict[str, metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    pending = list(metadata.requires(project) or [])
    while pending:
        requirement = Requirement(pending.pop())
        name = canonicalize_name(requirement.name)
        applies = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
        if applies and name not in found and name not in _PROVIDED:
            found[name] = metadata.distribution(name)
            pending += found[name].requires or []
    return found


def _cached(kind: str, identity: str, fill: Callable[[tarfile.TarFile], None]) -> Path:
    packed = CACHE / f"{kind}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.tar.gz"
    if not packed.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch, packed.name)
            with tarfile.open(unfinished, "w:gz", compresslevel=1, dereference=True) as archive:
                fill(archive)
            unfinished.replace(packed)
    packed.touch()
    for other in CACHE.glob(f"{kind}-*.tar.gz"):
        if other.stat().st_mtime < time.time() - _KEEP_UNUSED_SECONDS:
            other.unlink(missing_ok=True)
    return packed
