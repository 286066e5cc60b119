"""Vectors as DataFrames of id, factors and bias."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from socrec_spark.algebra.tables import Vectors
from socrec_spark.spark.joins.tables import JoinTable


def dot_product(left: str, right: str, rank: int) -> Column:
    """Spelled out term by term, which Spark compiles; it would interpret `aggregate`."""

    def terms(start: int, stop: int) -> str:
        if stop - start == 1:
            return f"double({left}[{start}]) * {right}[{start}]"
        middle = (start + stop) // 2
        return f"({terms(start, middle)} + {terms(middle, stop)})"

    return F.expr(terms(0, rank)) if rank else F.lit(0.0)


class JoinVectors(Vectors):
    def __init__(self, space: str, rank: int, rows: DataFrame) -> None:
        self.space, self.rank, self._rows = space, rank, rows

    def frame(self) -> DataFrame:
        return self._rows

    def directions(self) -> "JoinVectors":
        length = F.sqrt(dot_product("factors", "factors", self.rank))
        rows = self._rows.withColumn("length", F.when(length > 0, length).otherwise(1.0))
        factors = F.transform("factors", lambda factor: (factor / F.col("length")).cast("float"))
        no_bias = F.lit(0).cast("float").alias("bias")
        return JoinVectors(
            self.space, self.rank, rows.select("id", factors.alias("factors"), no_bias)
        )

    def replacing(self, rows: JoinTable, others: "JoinVectors") -> "JoinVectors":
        chosen = rows.frame().select(F.col("source").alias("id"))
        kept, new = self._rows.join(chosen, "id", "anti"), others.frame().join(chosen, "id", "semi")
        return JoinVectors(self.space, self.rank, rows.work_folder.save(kept.unionByName(new)))
