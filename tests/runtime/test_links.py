"""PFNF for a user who brings friends with a request."""

import numpy as np
import pytest

from socrec_spark.models.fitted import fit
from socrec_spark.runtime.artefact import Artefact
from socrec_spark.runtime.profile import UserProfile
from socrec_spark.runtime.rows import Row
from socrec_spark.runtime.scanners import Scanners
from tests import oracles
from tests.plans import in_arrays, model


# A new friendship changes no other pair's cn, and under a threshold no pair displaces another.
@pytest.mark.parametrize(
    ("measure", "rule"),
    [("cn", {"top": 2}), *((measure, {"threshold": 0.0}) for measure in ("rai", "aa", "jc", "pa"))],
)
def test_a_new_user_has_the_implicit_friends_that_a_fit_would_find(measure, rule):
    for seed in range(6):
        world = oracles.random_world(seed, users=40)
        friends = np.sort(world.friendships.sum(axis=1).argsort()[-3:]).astype(np.int32)
        given = {f"pfnf_{name}": value for name, value in rule.items()}
        parameters = model("smd", pfnf_measure=measure, **given)
        artefact = Artefact.of(fit(in_arrays(world), parameters))
        user = UserProfile(artefact, Scanners(), -1, friends={"social": Row(friends, np.ones(3))})
        found = user.implicit_friends(parameters.link_rule).weights_at(np.arange(40))
        # The new user comes first, and so wins every tie.
        grown = np.pad(world.friendships, (1, 0))
        grown[0, friends + 1] = grown[friends + 1, 0] = 1
        expected = oracles.implicit_friendships(grown, measure, top=rule.get("top", 40))[0, 1:]
        assert expected.any()
        np.testing.assert_allclose(found, expected, rtol=1e-6)
