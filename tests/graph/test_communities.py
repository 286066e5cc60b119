from collections import Counter

import networkx as nx
import pytest
from pyspark.sql import functions as F

from socrec_spark.spark.analytics.communities import MAX_ROUNDS, communities
from tests.graph.networks import friendships_of, groups_of, named

pytestmark = pytest.mark.usefixtures("graphframes_jars")


def test_shapes_that_make_labels_oscillate_stay_whole_and_bridged_cliques_part(spark):
    whole = [nx.path_graph(2), nx.path_graph(3), nx.cycle_graph(4), nx.star_graph(7)]
    whole += [nx.complete_bipartite_graph(size, 4) for size in (3, 4, 5)]
    network = nx.disjoint_union_all([*whole, nx.complete_graph(6), nx.complete_graph(6)])
    expected = named(nx.connected_components(network))
    network.add_edge(len(network) - 1, len(network) - 7)
    found = communities(friendships_of(spark, network)).collect()
    assert groups_of(found, "community") == expected


@pytest.mark.slow
def test_any_partitioning_gives_the_labels_of_a_plain_loop(spark):
    network = nx.gnm_random_graph(150, 260, seed=0)
    network.remove_nodes_from(list(nx.isolates(network)))
    friendships = friendships_of(spark, network).repartition(5, "friend")
    hashes = friendships.select(F.col("user").cast("int"), F.xxhash64("user")).collect()
    labels = previous = dict(hashes)
    for _ in range(MAX_ROUNDS):
        chosen = {}
        for user in network:
            votes = Counter(labels[voter] for voter in [user, *network[user]])
            winner = max(sorted(votes), key=votes.get)
            chosen[user] = min(winner, labels[user]) if winner == previous[user] else winner
        previous, labels = labels, chosen
    expected = named(nx.utils.groups(labels).values())
    assert groups_of(communities(friendships).collect(), "community") == expected
