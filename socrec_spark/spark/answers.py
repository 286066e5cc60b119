"""What `Serving` asks of a model, whichever plan holds it. Ids are text in every frame."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from pyspark.sql import DataFrame

from socrec_spark.data.matching import IdMatches


@dataclass(frozen=True)
class ListRequest:
    """`users`, `allowed` and `denied` have distinct `id`s. `excluded` has source and target."""

    top: int
    users: DataFrame | None = None
    excluded: DataFrame | None = None
    allowed: DataFrame | None = None
    denied: DataFrame | None = None
    include_seen: bool = False
    fill: bool = True


class Answers(ABC):
    @abstractmethod
    def lists(self, request: ListRequest) -> DataFrame:
        """source, target, score, rank, tier, with raw scores."""

    @abstractmethod
    def similar(self, space: str, top: int, ids: DataFrame | None) -> DataFrame:
        """source, target, score, rank."""

    @abstractmethod
    def predictions(self, pairs: DataFrame, ends: tuple[str, str], name: str) -> DataFrame:
        """`pairs`, whose user and item are the columns `ends`, with one more column."""

    @abstractmethod
    def explanations(self, listed: DataFrame, top: int, reveal_friends: bool) -> DataFrame:
        """source, target, kind, via, contribution, rank, for rows of source, target and tier."""

    @abstractmethod
    def matches(self, space: str, ids: DataFrame) -> IdMatches:
        """How the distinct ids in a column match the model's."""
