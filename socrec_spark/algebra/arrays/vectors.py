"""Vectors as NumPy matrices, by index."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from socrec_spark.algebra.arrays.tables import ArrayContext, ArrayTable
from socrec_spark.algebra.tables import Vectors
from socrec_spark.algebra.vector_rows import VECTOR_ROWS, from_rows, to_rows
from socrec_spark.kernels.arrays import Array
from socrec_spark.spark.runners import spans

_FLOATS_PER_BATCH = 1 << 22


class ArrayVectors(Vectors):
    def __init__(self, context: ArrayContext, space: str, factors: Array, biases: Array) -> None:
        self.context, self.space, self.factors, self.biases = context, space, factors, biases
        self.rank = factors.shape[1]
        self._frame: DataFrame | None = None

    @classmethod
    def of(cls, context: ArrayContext, space: str, rows: pa.Table, rank: int) -> "ArrayVectors":
        size, indices = len(context.indexes[space]), context.indexes[space].indices(rows["id"])
        # The spare last row takes the unknown ids.
        factors, biases = np.zeros((size + 1, rank), np.float32), np.zeros(size + 1, np.float32)
        factors[indices], biases[indices] = from_rows(rows, rank), rows["bias"].to_numpy()
        return cls(context, space, factors[:-1], biases[:-1])

    def frame(self) -> DataFrame:
        if self._frame is None:
            ids = self.context.indexes[self.space].ids
            value = ids, np.ascontiguousarray(self.factors), np.ascontiguousarray(self.biases)
            over = spans(len(ids), _FLOATS_PER_BATCH // (self.rank + 1))
            self._frame = self.context.runner.frame(_vector_rows, value, over, VECTOR_ROWS)
        return self._frame

    def directions(self) -> "ArrayVectors":
        lengths = np.linalg.norm(self.factors.astype(np.float64), axis=1, keepdims=True)
        factors = (self.factors / np.where(lengths > 0, lengths, 1)).astype(np.float32)
        return ArrayVectors(self.context, self.space, factors, np.zeros_like(self.biases))

    def replacing(self, rows: ArrayTable, others: "ArrayVectors") -> "ArrayVectors":
        chosen = rows.degrees > 0
        factors = np.where(chosen[:, None], others.factors, self.factors)
        return ArrayVectors(
            self.context, self.space, factors, np.where(chosen, others.biases, self.biases)
        )


def _vector_rows(value: tuple[Any, ...], start: int, stop: int) -> pa.RecordBatch:
    return to_rows(*(column[start:stop] for column in value))
