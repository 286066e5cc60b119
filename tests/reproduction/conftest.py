import numpy as np
import pytest

from socrec_spark.algebra.arrays.runners import Threads
from socrec_spark.recorder import Recorder
from socrec_spark.reproduction.bench import Bench
from tests.oracles import World
from tests.plans import in_arrays


@pytest.fixture(scope="session")
def world():
    """Some people have under five friends, and some only a few items."""
    random = np.random.default_rng(0)
    users, items = (sorted(map(str, range(count))) for count in (70, 60))
    held = random.random((70, 60)) < random.uniform(0.05, 0.4, (70, 1))
    linked = np.triu(random.random((70, 70)) < 0.09, 1)
    ratings = held * random.integers(1, 6, held.shape).astype(float)
    return World(users, items, ratings, {"social": linked.astype(float)})


@pytest.fixture
def network(world):
    return in_arrays(world)


@pytest.fixture
def bench():
    return Bench("made up", Threads(2), {}, Recorder())
