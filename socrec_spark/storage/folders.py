"""What reading a model or a run needs of a folder, so that a local one needs no Spark."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self, TypeVar


class Folder(Protocol):
    """A `LocalFolder`, or a `paths.Location` on any file system that Hadoop knows."""

    def __truediv__(self, name: str) -> Self: ...

    @property
    def name(self) -> str: ...

    def exists(self) -> bool: ...

    def read_text(self) -> str: ...

    def files(self) -> dict[str, int]:
        """The size of every file under this folder, by relative path."""

    def on_this_machine(self, *names: str) -> Path:
        """A local folder that has these entries of this one."""


Place = TypeVar("Place", bound=Folder)


@dataclass(frozen=True)
class LocalFolder:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> "LocalFolder":
        return LocalFolder(self.path / name)

    @property
    def name(self) -> str:
        return self.path.name

    def exists(self) -> bool:
        return self.path.exists()

    def read_text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    def files(self) -> dict[str, int]:
        walked = os.walk(self.path, followlinks=True)
        found = (Path(folder, name) for folder, _, names in walked for name in names)
        return {
            file.relative_to(self.path).as_posix(): file.stat().st_size
            for file in found
            if file.exists()
        }

    def on_this_machine(self, *names: str) -> Path:
        return self.path
