import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from socrec_spark.evaluation.hidden_links import HiddenLinks
from socrec_spark.evaluation.splits import hide_friendships
from socrec_spark.evaluation.summary import values_of
from socrec_spark.job_settings.studies import EvaluateJob
from tests import oracles
from tests.evaluation.studies import cut_world
from tests.plans import in_spark


def test_auc_and_precision_equal_the_dense_formulas(spark):
    world, _ = cut_world()
    given = {"measure": "cn,jc,pa,rai", "top": 3, "social": "s", "output": "o"}
    rules = EvaluateJob.parse(given).link_rules
    links = HiddenLinks(in_spark(spark, world, "threads").social, 0.4, seed=1)
    found = values_of(links.score(rules, ["auc", "precision"], 3))

    rows = hide_friendships(world.frames(spark)[1]["social"], 0.4, seed=1).test.collect()
    hidden = ~np.isnan(world.matrix(rows, world.users))
    hidden |= hidden.T
    visible = (world.friendships > 0) & ~hidden
    for measure in rules:
        scores = np.nan_to_num(oracles.link_scores(visible.astype(float), measure)).round(6)
        aucs, hits = [], []
        for user in np.flatnonzero(hidden.any(axis=1)):
            others = np.flatnonzero(~visible[user] & (np.arange(len(visible)) != user))
            own = scores[user, others]
            aucs.append(roc_auc_score(hidden[user, others], own))
            best = others[np.argsort(-own, kind="stable")[: min(3, (own > 0).sum())]]
            hits.append(hidden[user, best].sum() / 3)
        assert found[measure] == pytest.approx({"auc": np.mean(aucs), "precision": np.mean(hits)})
