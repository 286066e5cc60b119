"""Communities by label propagation, on GraphFrames' Pregel.

GraphFrames' ready-made `labelPropagation` swaps the labels of a pair or a star for ever. Here a
user also votes for their own label, the smallest label wins a tie, and of two labels that
alternate only the smaller may return at once.
"""

from graphframes import GraphFrame
from graphframes.lib import Pregel
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from socrec_spark.spark.analytics.numbered import NumberedGraph, detached, numbered

MAX_ROUNDS = 10


def communities(friendships: DataFrame) -> DataFrame:
    """(user, community) from (user, friend), each pair once in each direction.

    A community is named after its smallest user id.
    """
    with numbered(friendships) as graph:
        labelled = graph.users.join(propagate_labels(graph), "id", "inner")
        return graph.keep(labelled.select("user", smallest_member("label").alias("community")))


def smallest_member(group: str) -> Column:
    return F.min("user").over(Window.partitionBy(group))


def propagate_labels(graph: NumberedGraph) -> DataFrame:
    """(id, label)."""
    vertices = graph.users.select("id")
    own_votes = vertices.select(F.col("id").alias("src"), F.col("id").alias("dst"))
    label, winner = F.col("label"), Pregel.msg()
    swings_back = (winner == F.col("previous")) & (winner > label)
    labelled = (
        GraphFrame(vertices, graph.edges.unionByName(own_votes))
        .pregel.setMaxIter(MAX_ROUNDS)
        .setUseLocalCheckpoints(True)
        .setCheckpointInterval(1)
        .withVertexColumn("label", F.col("id"), F.when(swings_back, label).otherwise(winner))
        .withVertexColumn("previous", F.col("id"), label)
        .sendMsgToDst(Pregel.src("label"))
        .aggMsgs(_smallest_mode(F.collect_list(Pregel.msg())))
        .setUpdateActiveVertexExpression(winner != label)
        .setStopIfAllNonActiveVertices(True)
        .run()
    )
    return detached(labelled).select("id", "label")


def _smallest_mode(votes: Column) -> Column:
    """The first longest run of the sorted votes. Spark 3.5's `mode` breaks ties by chance."""

    def state(vote: Column, run: Column, best: Column, longest: Column) -> Column:
        return F.struct(
            vote.alias("vote"), run.alias("run"), best.alias("best"), longest.alias("longest")
        )

    def count(so_far: Column, vote: Column) -> Column:
        run = F.when(vote == so_far["vote"], so_far["run"] + 1).otherwise(1)
        best = F.when(run > so_far["longest"], vote).otherwise(so_far["best"])
        return state(vote, run, best, F.greatest(run, so_far["longest"]))

    nobody = F.lit(-1).cast("long")
    start = state(nobody, F.lit(0), nobody, F.lit(0))
    return F.aggregate(F.sort_array(votes), start, count, lambda counted: counted["best"])
