"""Serving in a process that can reach neither pyspark nor Java."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from socrec_spark.kernels.jit import cache_folder
from socrec_spark.models.registry import MODELS
from tests.runtime.shop import WORLD, by_user

SERVER = """
import json, shutil, sys
sys.modules["pyspark"] = sys.modules["py4j"] = None
assert shutil.which("java") is None
from socrec_spark import OnlineModel
paths, users = json.load(sys.stdin)
models = {name: OnlineModel.open(path) for name, path in paths.items()}
for model in models.values():
    first = model.recommend(users[5], history={"1": 5}, friends=users[:4])[0]
    model.explain(users[5], first.item), model.similar_items("1"), model.predict(users[5], "1")
lists = {name: {user: model.recommend(user, 7) for user in users} for name, model in models.items()}
json.dump(lists, sys.stdout)
"""
FORKING = """
import os, sys, psutil
from socrec_spark import OnlineModel
model = OnlineModel.open(sys.argv[1])
def serve():
    return [model.recommend(str(user), 5, history={"1": 4}, friends=["2"]) for user in range(60)]
expected = serve()
if os.fork() == 0:
    is_same = serve() == expected
    (pages,) = (one for one in psutil.Process().memory_maps() if one.path.endswith("arrays.bin"))
    is_shared = pages.anonymous == 0 and 0 < pages.pss < pages.rss
    os._exit(0 if is_same and is_shared else 1)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def python(script, *arguments, given=""):
    bare = {"PATH": "", "NUMBA_CACHE_DIR": str(cache_folder().parents[1])}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, input=given, env=bare, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_lists_equal_the_batch_jobs_for_every_model(shop):
    assert shutil.which("java")
    users, saved = [*WORLD.users, "stranger"], {name: shop.saved(name) for name in MODELS}
    paths = {name: str(path) for name, (_, path) in saved.items()}
    released = Path(__file__).parents[1] / "fixtures" / "format-1" / "auto"
    served = json.loads(python(SERVER, given=json.dumps([paths | {"old": str(released)}, users])))
    assert all(served["old"].values())
    for name, (model, _) in saved.items():
        lists = {user: list(map(tuple, rows)) for user, rows in served[name].items()}
        assert lists == by_user(model.recommend(7, users)), name


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which pages are shared")
def test_a_forked_worker_shares_the_models_pages(shop):
    python(FORKING, shop.saved("auto")[1])
