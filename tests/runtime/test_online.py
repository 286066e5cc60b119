"""`OnlineModel` against the batch jobs, which other tests hold to the oracles."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from socrec_spark import (
    MD,
    InputError,
    LimitError,
    OnlineModel,
    Recommender,
    RecommenderModel,
    SettingsError,
)
from socrec_spark.kernels import scoring, solving
from tests.oracles import from_rows
from tests.plans import ENGINES
from tests.runtime.shop import WORLD, by_user

BUSY = WORLD.users[int(WORLD.adjacency.sum(axis=1).argsort()[-5])]
OWN = [item for user, item, value in WORLD.interaction_rows() if user == BUSY and value > 2.5]
UNSEEN = sorted(set(WORLD.items) - {row[1] for row in WORLD.interaction_rows() if row[0] == BUSY})
# New likes, a like that becomes a dislike, and an item that the model has never met.
HISTORY = {UNSEEN[0]: 5.0, UNSEEN[3]: 4.0, OWN[0]: 1.0, "novel": 5.0}
FRIENDS = [WORLD.users[user] for user in WORLD.adjacency.sum(axis=1).argsort()[-4:]]
slow = pytest.mark.slow


def case(name, *marks, **settings):
    return pytest.param(
        name, settings, marks=marks, id="-".join(map(str, [name, *settings.values()]))
    )


def assert_close(found, expected, tolerance=1e-4):
    assert len(found) == len(expected) > 0
    assert [(item, source) for item, _, source in found] == [(row[0], row[2]) for row in expected]
    assert [row[1] for row in found] == pytest.approx([row[1] for row in expected], rel=tolerance)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        case("hybrid"),
        case("smd"),
        case("eisr"),
        case("auto"),
        case("eisr-rank", slow, similarity="cosine"),
        case("eisr-paper", slow),
        case("bias", slow),
        case("eisr", slow, values="count"),
    ],
)
def test_a_history_gives_the_list_of_a_batch_fold_in(spark, shop, name, settings):
    batch, path = shop.saved(name, **settings)
    online, before = OnlineModel.open(path), OnlineModel.open(path).recommend(BUSY, 5)
    # In the batch job, one more user makes every item's share of the users smaller.
    for user, replaces, tolerance in [
        (BUSY, False, 1e-4),
        (BUSY, True, 1e-4),
        ("new", False, 5e-3),
    ]:
        rows = from_rows(spark, [(user, *pair) for pair in HISTORY.items()], "user item value")
        folded = batch.fold_in(rows, replace_history=replaces)
        request = {"history": HISTORY, "replace_history": replaces}
        hidden = {"deny_items": OWN} if replaces else {}
        lists = folded.recommend(5, user, **hidden)
        assert_close(
            online.recommend(user, 5, **request, **hidden), by_user(lists)[user], tolerance
        )
        pairs = folded.transform(lists.select("user", "item")).collect()
        predicted = online.predict(user, [row.item for row in pairs], **request)
        assert predicted == pytest.approx([row.prediction for row in pairs], rel=tolerance)
    assert online.recommend(BUSY, 5) == before != online.recommend(BUSY, 5, history=HISTORY)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        case("smd"),
        case("smd", slow, direction="directed", pfnf_measure="jc"),
        case("smd", slow, direction="either", pfnf_measure="pa", normalize=True),
        case("smd", slow, direction="either", pfnf_measure="aa", pfnf_top=None, pfnf_threshold=0.5),
    ],
)
def test_a_new_users_friends_give_the_list_of_a_batch_fold_in(spark, shop, name, settings):
    batch, path = shop.saved(name, **settings)
    # The id that wins every tie, as a user whom the model does not know does.
    links = from_rows(spark, [("!new", friend) for friend in FRIENDS], "user friend")
    expected = by_user(batch.fold_in(social=links).recommend(5, "!new"))["!new"]
    assert {source for _, _, source in expected} == {"friends"}
    found = OnlineModel.open(path).recommend(None, 5, friends=[*FRIENDS, "nobody"])
    # The new friendships also shift other people's links, which stay as fitted online.
    assert_close(found, expected, tolerance=0.05)


def test_new_friends_pull_on_a_users_factors(spark, shop):
    batch, path = shop.saved("eisr", beta_implicit=0)
    links = from_rows(spark, [(BUSY, friend) for friend in FRIENDS], "user friend")
    expected = by_user(batch.fold_in(social=links).recommend(5, BUSY))[BUSY]
    online = OnlineModel.open(path)
    assert_close(online.recommend(BUSY, 5, friends=FRIENDS), expected)
    assert online.recommend(BUSY, 5) != online.recommend(BUSY, 5, friends=FRIENDS)


def test_one_new_friends_history_stays_theirs(spark, tmp_path):
    rows = [("a", "secret"), *((user, item) for user in "bcd" for item in "xy")]
    friends = from_rows(spark, [("b", "c"), ("a", "idle")], "user friend")
    events = from_rows(spark, rows, "user item")
    Recommender(friends, model="smd", shrinkage=0.1).fit(events).save(str(tmp_path / "model"))
    online = OnlineModel.open(tmp_path / "model")
    assert [row[::2] for row in online.recommend(None, 1, friends=["a"])] == [("x", "popular")]
    assert online.recommend(None, 1, friends=["a", "b", "d"])[0].source == "friends"


def test_filters_are_those_of_the_batch_job(spark, shop):
    batch, path = shop.saved("smd")
    online = OnlineModel.open(path)
    first = [row.item for row in online.recommend(BUSY, 3)]
    pairs = [(BUSY, first[1]), ("other", first[2])]
    for filters in (
        {"deny_items": [first[0], "unknown"]},
        {"allow_items": WORLD.items[:20], "deny_items": first, "include_seen": True},
        {"exclude": pairs, "fill": False},
    ):
        framed = filters | (
            {"exclude": from_rows(spark, pairs, "user item")} if "exclude" in filters else {}
        )
        expected = by_user(batch.recommend(50, [BUSY, "stranger"], **framed))
        for user in (BUSY, "stranger"):
            assert online.recommend(user, 50, **filters) == expected.get(user, [])
    assert online.recommend(BUSY, exclude=first[:1]) == online.recommend(BUSY, deny_items=first[0])
    assert online.recommend(BUSY, exclude=np.array(pairs)) == online.recommend(BUSY, exclude=pairs)
    assert online.recommend(BUSY, allow_items=[]) == []
    assert online.recommend("07", exact_ids=True) == online.recommend(None)


@pytest.mark.parametrize("name", ["smd", "auto"])
def test_similar_items_and_reasons_are_the_batch_jobs(shop, name):
    batch, path = shop.saved(name)
    online = OnlineModel.open(path)
    similar = sorted(batch.similar_items(3).collect(), key=lambda row: row.rank)
    for item in [*WORLD.items, "unknown"]:
        assert online.similar_items(item, 3) == [row[1:3] for row in similar if row.item == item]
    lists = batch.recommend(2)
    reasons = batch.explain(lists, reveal_friends=True).collect()
    assert {row.kind for row in reasons} == {"item", "friend", "friends"}
    for user, item, *_ in lists.collect():
        found = online.explain(user, item, reveal_friends=True)
        expected = {row[2:4]: row.contribution for row in reasons if row[:2] == (user, item)}
        assert {row[:2]: row.contribution for row in found} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("name", "kinds"), [("smd", {"item"}), ("eisr-rank", {"item", "friends"})])
def test_the_reasons_for_a_requests_rows_add_up_to_the_score(shop, name, kinds):
    online = OnlineModel.open(shop.saved(name)[1])
    request = {"history": {UNSEEN[0]: 5, UNSEEN[3]: 4, "novel": 5}, "friends": FRIENDS}
    for item, score, _ in online.recommend(None, 5, **request):
        reasons = online.explain(None, item, 10, **request)
        assert {row.via for row in reasons} <= {None, *request["history"]}
        total = sum(row.contribution for row in reasons if row.kind in kinds)
        assert total == pytest.approx(score, rel=1e-3)


def test_threads_get_what_one_thread_gets(shop):
    online = OnlineModel.open(shop.saved("auto")[1])

    def ask(number):
        user, item = WORLD.users[number % 60], WORLD.items[number % 50]
        more = {"history": {item: 5}, "friends": FRIENDS[: number % 5]} if number % 3 else {}
        return online.recommend(user, 5, **more), online.similar_items(item)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(600))) == list(map(ask, range(600)))


def test_loading_derives_nothing(shop, monkeypatch):
    batch, path = shop.saved("auto")
    expected = by_user(batch.recommend(3))
    monkeypatch.setattr("socrec_spark.algebra.arrays.compiling.slice_of", None)
    monkeypatch.setattr("socrec_spark.algebra.arrays.tables.ArrayTable.map", None)
    monkeypatch.setattr(solving, "add_gram", None)
    with monkeypatch.context() as opening:
        opening.setattr(scoring.Scanner, "walk", None)
        loaded, online = RecommenderModel.load(str(path)), OnlineModel.open(path)
    assert by_user(loaded.recommend(3)) == expected
    assert online.recommend(BUSY, 3, history=HISTORY, friends=FRIENDS)
    assert loaded.report["model"] == batch.report["model"]


def test_a_model_whose_lists_are_past_a_limit_still_saves_and_predicts(shop, tmp_path):
    model = Recommender(shop.friends, model="sr", rank=2, max_steps=1).fit(shop.ratings)
    model.save(str(tmp_path / "model"))
    assert not (tmp_path / "model" / "arrays.bin").exists()
    row = model.transform(shop.ratings).first()
    online = OnlineModel.open(tmp_path / "model")
    assert online.predict(row.user, row.item) == pytest.approx(row.prediction)
    with pytest.raises(LimitError):
        OnlineModel.open(tmp_path / "model", max_steps=1)


def test_ids_come_back_in_the_models_type_and_earlier_rows_stay_hidden(spark, tmp_path):
    rows = [(1, 10, 9), (2, 10, 9), (2, 2**53 + 1, 9), (2, 12, 9), (1, 12, 1), (3, 10, 1)]
    MD(since=5).fit(from_rows(spark, rows, "user item time")).save(str(tmp_path / "model"))
    online = OnlineModel.open(f"file://{tmp_path}/model")
    assert [row.item for row in online.recommend(np.int64(1))] == [2**53 + 1]
    assert [row.item for row in online.recommend("3")] == [12, 2**53 + 1]
    assert [row.item for row in online.recommend(None, history=[12, 12])] == [10, 2**53 + 1]


@pytest.mark.parametrize(
    ("request_", "error", "message"),
    [
        ({"top": 0}, SettingsError, "top = 0"),
        ({"user": 5.0}, InputError, "5.0 is no id"),
        ({"history": ["1"]}, InputError, "fitted on ratings"),
        ({"history": {"1": float("nan")}}, InputError, "not a finite number"),
        ({"history": {"1": "5"}}, InputError, "not a finite number"),
        ({"history": {"1": -999}}, InputError, "far outside the scale"),
        ({"friends": {"rivals": ["1"]}}, SettingsError, "no relationship named rivals"),
        ({"deny_items": ["007"]}, InputError, "such as 007 for 7"),
        ({"user": "07"}, InputError, "such as 07 for 7"),
        ({"history": {"07": 5}}, InputError, "such as 07 for 7"),
        ({"exclude": [("07", "1")]}, InputError, "such as 07 for 7"),
        ({"exclude": [("7", "1", 3)]}, InputError, "pairs of user and item"),
        ({"deny_items": pd.DataFrame({"item": [7]})}, InputError, "not as a data frame"),
        ({"deny_items": [Decimal("7.0")]}, InputError, "is no id"),
        ({"allow_items": ["other"]}, InputError, "none of its 1 item"),
    ],
)
def test_a_bad_request_is_refused(shop, request_, error, message):
    with pytest.raises(error, match=message):
        OnlineModel.open(shop.saved("smd")[1]).recommend(**{"user": BUSY} | request_)


def test_what_is_no_local_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no saved model"):
        OnlineModel.open(tmp_path)
    with pytest.raises(InputError, match="socrec fetch"):
        OnlineModel.open("hdfs://127.0.0.1:1/store")


@pytest.mark.parametrize("engine", ["threads", pytest.param("join", marks=slow)])
def test_an_item_without_factors_alone_gives_no_list_from_the_model(spark, shop, engine, tmp_path):
    batch, path = shop.saved("auto")
    rows = from_rows(spark, [("new", "novel", 5.0)], "user item value")
    RecommenderModel.load(str(path), **ENGINES[engine]).fold_in(rows).save(str(tmp_path / "folded"))
    expected = [row[::2] for row in by_user(batch.recommend(3, "new"))["new"]]
    assert {source for _, source in expected} == {"popular"}
    for found in (
        by_user(RecommenderModel.load(str(tmp_path / "folded")).recommend(3, "new"))["new"],
        OnlineModel.open(tmp_path / "folded").recommend("new", 3),
        OnlineModel.open(path).recommend("new", 3, history={"novel": 5}),
    ):
        assert [row[::2] for row in found] == expected
