"""A small world cut in two, and the jobs run on it as the command line would."""

import importlib
import json
from dataclasses import replace

import numpy as np

from socrec_spark.job_settings import studies
from tests.oracles import random_world

HOSTILE = "<script>alert(1)</script>"


def cut_world():
    """The training world, and the test ratings. Users 0 and 1 have test rows only."""
    world = random_world(3, users=30, items=24)
    chance = np.random.default_rng(0)
    held = chance.random(world.ratings.shape) < np.linspace(0.05, 0.5, 24)
    held[:2], held[2] = False, True
    test = (chance.random(held.shape) < 0.15) & ~held
    values = chance.integers(1, 6, held.shape).astype(float)
    return replace(world, ratings=values * held), values * test


def write_rows(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return str(path)


def write_world(folder):
    world, test = cut_world()
    names = {user: f"u{number}" for number, user in enumerate(world.users)}
    world = replace(world, users=list(names.values()), items=[f"i{n}" for n in range(24)])
    return {
        "interactions": write_rows(folder / "train.tsv", world.interaction_rows()),
        "test": write_rows(folder / "test.tsv", replace(world, ratings=test).interaction_rows()),
        "social": write_rows(folder / "social.tsv", world.social_rows("social")),
    }


def run_job(name, output, **given):
    """The report, and what was printed."""
    settings = getattr(studies, f"{name.title()}Job").parse({"output": str(output), **given})
    printed = importlib.import_module(f"socrec_spark.app.jobs.{name}").run(settings)
    return json.loads((output / "report.json").read_text()), printed
