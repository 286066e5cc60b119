"""Compiling kernels, once per machine.

numba's own cache is keyed by a file's path and time, which differ in every Spark application,
and it fails under a read-only home. Ours is keyed by the kernels' text.
"""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def _source_digest() -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for entry in sorted(resources.files(__package__).iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            digest.update(entry.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def cache_folder() -> Path | None:
    """The first folder that only this user can write: a cached kernel is code that we run."""
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for parent in (os.environ.get("NUMBA_CACHE_DIR") or home_cache, tempfile.gettempdir()):
        folder = Path(parent, f"socrec-kernels-{os.getuid()}")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = folder.lstat()
        except OSError:
            continue
        private = status.st_uid == os.getuid() and not status.st_mode & 0o022
        if private and os.access(folder, os.W_OK):
            return folder / _source_digest()
    return None


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    def __init__(self, function: Any, file: str) -> None:
        self._py_file = file
        self._line = function.__code__.co_firstlineno

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> str:
        return _source_digest()

    def get_disambiguator(self) -> str:
        return str(self._line)

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        return cls(function, file)


class _CacheEntries(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _FilePerSignature(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Each file is named by its key and holds it, so writers have nothing to agree on.

    numba numbers the files in an index, and two processes may give one number to different code.
    """

    def save(self, key: Any, data: Any) -> None:
        self._save_data(self._name_of(key), (key, data))

    def load(self, key: Any) -> Any:
        try:
            stored_key, data = self._load_data(self._name_of(key))
        except OSError:
            return None
        return data if stored_key == key else None

    def _name_of(self, key: Any) -> str:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return f"{Path(self._index_name).stem}.{digest}.nbc"


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheEntries

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _FilePerSignature(
            self.cache_path, self._impl.filename_base, _source_digest()
        )


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        # Kernels allocate nothing, and without reference counts their calls are nearly free.
        compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False, **options)(function)
        if cache_folder() is not None:
            compiled._cache = _Cache(function)
        return cast(Function, compiled)

    return compile_lazily


def kernel(function: Function) -> Function:
    """A compiled function that Python calls; it releases the GIL."""
    return _compiler(fastmath={"reassoc", "contract"})(function)


def inner(function: Function) -> Function:
    """A compiled function that only kernels call."""
    return _compiler(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, forceinline=True)(
        function
    )
