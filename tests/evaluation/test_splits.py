import random
from collections import Counter, defaultdict

import pytest
from pyspark.sql import functions as F

from socrec_spark.errors import InputError, SettingsError
from socrec_spark.evaluation.splits import hide_friendships, splits
from socrec_spark.settings.splits import SplitSettings

KINDS = ["random", "per-user", "k-fold", "leave-last-out", "by-time", "new-user"]
SCHEMA = "user long, item long, value double, time double"
chance = random.Random(0)
ROWS = [
    (user, chance.randrange(30), 1.0, 1e9 + chance.randrange(400) ** 3)
    for user in range(200)
    for _ in range(1 + user % 19)
]


@pytest.fixture(scope="module")
def events(spark):
    return spark.createDataFrame(ROWS, SCHEMA).localCheckpoint()


def rows(frame):
    return sorted((int(user), int(item), *rest) for user, item, *rest in frame.collect())


def pairs(listed):
    return {row[:2] for row in listed}


def first(events, kind, seed=0, salt=""):
    return next(splits(events, SplitSettings(split=kind), seed, salt))


@pytest.fixture(scope="module")
def parts(events):
    chosen = {kind: first(events, kind) for kind in KINDS}
    return {kind: (rows(split.train), rows(split.test)) for kind, split in chosen.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_parts_are_complete_and_only_time_parts_a_pair(parts, kind):
    train, test = parts[kind]
    assert train and test
    assert sorted(train + test) == sorted(ROWS)
    assert bool(pairs(train) & pairs(test)) == (kind == "by-time")


@pytest.mark.parametrize("kind", KINDS)
def test_partitioning_and_id_types_change_nothing(events, parts, kind):
    as_text = {name: F.col(name).cast("string") for name in ("user", "item")}
    shuffled = events.repartition(3, "time").withColumns(as_text)
    assert rows(first(shuffled, kind).test) == parts[kind][1]


@pytest.mark.parametrize("kind", ["random", "k-fold", "new-user"])
def test_a_salt_splits_the_training_part_again(events, parts, kind):
    validation = first(first(events, kind).train, kind, salt="validation").test
    assert validation.count() / len(parts[kind][0]) == pytest.approx(0.2, abs=0.08)


def test_per_user_holds_out_the_nearest_share_of_each_user(parts):
    held = Counter(user for user, _ in pairs(parts["per-user"][1]))
    for user, count in Counter(user for user, _ in pairs(ROWS)).items():
        assert held[user] == round(count * 0.2)


def test_per_user_leaves_everyone_a_training_pair(events):
    (split,) = splits(events, SplitSettings(split="per-user", test_share=0.99), 0)
    assert sorted(user for user, _ in pairs(rows(split.train))) == list(range(200))


def test_leave_last_out_holds_the_latest_pair_of_users_with_several(parts):
    train, test = parts["leave-last-out"]
    latest = defaultdict(float)
    for user, _, _, time in test:
        latest[user] = max(latest[user], time)
    several = [user for user, n in Counter(user for user, _ in pairs(ROWS)).items() if n > 1]
    assert sorted(user for user, _ in pairs(test)) == sorted(several)
    assert all(time <= latest[user] for user, _, _, time in train if user in latest)


def test_by_time_cuts_at_the_exact_quantile(parts):
    cutoff = sorted(row[3] for row in ROWS)[-round(len(ROWS) * 0.2)]
    assert parts["by-time"][1] == sorted(row for row in ROWS if row[3] >= cutoff)


def test_by_time_trains_on_a_crowded_first_instant_and_on_missing_times(spark):
    times = [None, *[1.0] * 9, 1.5, 1e12]
    events = spark.createDataFrame([(1, n, 1.0, time) for n, time in enumerate(times)], SCHEMA)
    (split,) = splits(events, SplitSettings(split="by-time", test_share=0.5), 0)
    assert [row[1] for row in rows(split.train)] == list(range(10))


def test_new_user_holds_out_whole_users(parts):
    train, test = parts["new-user"]
    assert not {row[0] for row in train} & {row[0] for row in test}


def test_folds_tile_the_data_and_repeats_differ(events):
    settings = SplitSettings(split="k-fold", folds=2, repeats=2)
    tests = {split.label: rows(split.test) for split in splits(events, settings, 0)}
    assert len(tests) == 4
    assert sorted(tests["k-fold 2, fold 1"] + tests["k-fold 2, fold 2"]) == sorted(ROWS)
    assert tests["k-fold 1, fold 1"] != tests["k-fold 2, fold 1"]


def test_the_seed_matters(events, parts):
    assert rows(first(events, "random", seed=1).test) != parts["random"][1]


@pytest.mark.parametrize("kind", ["by-time", "leave-last-out"])
def test_splits_by_time_need_times(events, kind):
    for timeless in events.drop("time"), events.withColumn("time", F.lit(None).cast("double")):
        with pytest.raises(InputError, match="needs times"):
            first(timeless, kind)


def test_one_instant_cannot_be_split_by_time(events):
    with pytest.raises(InputError, match="different times"):
        first(events.withColumn("time", F.lit(5.0)), "by-time")


@pytest.mark.parametrize(
    "given",
    [{"split": "by-time", "repeats": 2}, {"folds": 3}, {"split": "k-fold", "test_share": 0.1}],
)
def test_settings_that_a_split_would_ignore_are_refused(given):
    with pytest.raises(SettingsError, match=list(given)[-1]):
        SplitSettings.parse(given)


def test_both_directions_of_a_friendship_are_hidden_together(spark):
    everyone = [(a, b) for a in range(40) for b in range(40) if a != b]
    split = hide_friendships(spark.createDataFrame(everyone, "user long, friend long"), 0.3, 0)
    kept, hidden = rows(split.train), rows(split.test)
    assert sorted(kept + hidden) == everyone
    assert {(b, a) for a, b in hidden} == set(hidden)
    assert len(hidden) / len(everyone) == pytest.approx(0.3, abs=0.06)
