"""Ids and their indices. Indices follow the ids' text order, which is how ties are broken."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socrec_spark.kernels.arrays import Array, id_hashes


class IdIndex:
    def __init__(self, ids: pa.Array) -> None:
        self.ids = ids

    @classmethod
    def of(cls, columns: Sequence[pa.ChunkedArray]) -> tuple["IdIndex", list[Array]]:
        """The space of the ids in `columns`, and each column as indices."""
        chunks = [chunk for column in columns for chunk in column.cast(pa.large_string()).chunks]
        coded = pa.chunked_array(chunks, pa.large_string()).dictionary_encode()
        if not len(coded):
            return cls(pa.array([], pa.large_string())), [np.zeros(0, np.int32) for _ in columns]
        # Every chunk has the one whole dictionary.
        ids, codes = coded.chunks[-1].dictionary, [chunk.indices for chunk in coded.chunks]
        order = pc.sort_indices(ids)
        places = np.empty(len(ids), np.int32)
        places[order.to_numpy()] = np.arange(len(ids))
        ends = np.cumsum([len(column) for column in columns])
        return cls(ids.take(order)), np.split(places[np.concatenate(codes)], ends[:-1])

    def __len__(self) -> int:
        return len(self.ids)

    def indices(self, ids: pa.ChunkedArray | pa.Array) -> Array:
        """-1 stands for an unknown id."""
        found = pc.index_in(ids.cast(self.ids.type), self.ids).fill_null(-1)
        return np.array(found, np.int32)

    @cached_property
    def hashes(self) -> Array:
        return id_hashes(self.ids)


def text_at(ids: pa.Array, indices: Array) -> pa.Array:
    return ids.take(indices).cast(pa.string())
