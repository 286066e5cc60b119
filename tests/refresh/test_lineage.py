import json
from dataclasses import asdict, replace

import pytest

from socrec_spark.graph.social import Social
from socrec_spark.refresh.lineage import Lineage
from tests.oracles import random_world
from tests.plans import in_arrays, model

NETWORK = in_arrays(random_world(1, users=30, items=40))


def lineage(name="auto", network=NETWORK, **parameters):
    return Lineage.beginning(network, model(name, **parameters))


def test_a_lineage_outlives_its_manifest_and_a_change_of_engine_or_window():
    stored = Lineage(**json.loads(json.dumps(asdict(lineage()))))
    assert stored.why_cold(lineage(plan="join", max_iter=7, since="2024-01-01"), 30) is None


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (lineage("pmf"), "the model changed"),
        (lineage(rank=50), "rank changed"),
        # Another seed holds out other pairs, which the earlier twin has seen.
        (lineage(seed=1), "seed changed"),
        (lineage(network=replace(NETWORK, social=Social(NETWORK.plan, {}))), "social changed"),
        (replace(lineage(), cold_pairs=10**6), "interactions went from"),
        (replace(lineage(), cold_pairs=1), "interactions went from"),
    ],
)
def test_what_forces_a_cold_start(new, reason):
    assert lineage().why_cold(new, 30).startswith(reason)


def test_one_run_in_every_so_many_is_cold():
    due = [replace(lineage(), warm_runs=runs).why_cold(lineage(), 3) for runs in range(3)]
    assert [reason is not None for reason in due] == [False, False, True]
