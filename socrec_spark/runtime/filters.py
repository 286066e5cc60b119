"""What lists may hold. The batch jobs and `OnlineModel` both filter by this."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from socrec_spark.algebra.tables import ITEM
from socrec_spark.kernels.arrays import Array, Csr
from socrec_spark.kernels.hashing import Texts
from socrec_spark.runtime.artefact import Artefact
from socrec_spark.runtime.parts import PairsById
from socrec_spark.scoring.compiled import CompiledTier
from socrec_spark.scoring.ranker import union

# A run keeps the tables that it was filtered by in this folder, under these names.
FILTERS = "filters"
FILTER_TABLES = "allow_items", "deny_items", "exclude"


@dataclass(frozen=True)
class Filters:
    """`tiers` list only the permitted items."""

    tiers: list[CompiledTier]
    is_permitted: Array | None
    earlier: PairsById | None
    excluded: PairsById | None

    @classmethod
    def of(
        cls,
        artefact: Artefact,
        fill: bool,
        allowed: pa.Table | None = None,
        denied: pa.Table | None = None,
        excluded: pa.Table | None = None,
    ) -> "Filters":
        """`allowed` and `denied` have a column of items, and `excluded` has users and items."""
        items, is_permitted = artefact.indexes[ITEM], None
        for listed, is_allowed in ((allowed, True), (denied, False)):
            if listed is not None:
                passes = among(items.indices(listed[0]), len(items)) == is_allowed
                is_permitted = passes if is_permitted is None else is_permitted & passes
        return cls(
            [tier.permitting(is_permitted) for tier in artefact.tiers(fill)],
            is_permitted,
            artefact.histories.earlier,
            None if excluded is None else PairsById.of(excluded, items),
        )

    def hidden(self, users: Texts, seen: Csr | None, *more: Csr, has_earlier: bool = True) -> Csr:
        """A row for each user. Without `seen`, a list may hold what its user has or had."""
        barred = [self.excluded, self.earlier if seen is not None and has_earlier else None]
        tables = [pairs.of_users(users) for pairs in barred if pairs is not None]
        return union([*tables, *more, *([] if seen is None else [seen])], len(users.offsets) - 1)


def among(nodes: Array, count: int) -> Array:
    """Whether each of `count` nodes is one of these, which may hold -1."""
    is_among = np.zeros(count + 1, bool)
    is_among[nodes] = True
    return is_among[:-1]
