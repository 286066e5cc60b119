"""What the default settings do on public data for someone who tries to read or steer a list."""

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F

from socrec_spark import Recommender, schema
from socrec_spark.data.reading import read_table
from socrec_spark.evaluation.holdout import Holdout
from socrec_spark.models.fitted import fit
from socrec_spark.recorder import Recorder
from socrec_spark.settings.model import Parameters
from socrec_spark.settings.sources import Source
from tests.oracles import from_rows
from tests.plans import model

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lastfm(spark, real_data):
    folder = real_data / "lastfm"
    plays = Source(str(folder / "user_artists.dat"))
    return (
        read_table(spark, plays, schema.INTERACTIONS).localCheckpoint(),
        read_table(spark, str(folder / "user_friends.dat"), schema.SOCIAL).localCheckpoint(),
    )


@pytest.fixture(scope="module")
def choice(lastfm):
    """What auto chooses on Last.fm, so that each test fits once and does not search."""
    plays, friends = lastfm
    with Recommender(friends, values="count").fit(plays) as model:
        return model.report["model"]["choice"]


@pytest.fixture(scope="module")
def ciaodvd(spark, real_data):
    folder = real_data / "ciaodvd"
    ratings = Source(str(folder / "movie-ratings.txt"), columns="user,item,_,_,value")
    return (
        read_table(spark, ratings, schema.INTERACTIONS).localCheckpoint(),
        read_table(spark, str(folder / "trusts.txt"), schema.SOCIAL).localCheckpoint(),
    )


def items_by_user(rows):
    return rows.toPandas().groupby("user")["item"].agg(set)


@pytest.mark.parametrize("name", ["auto", "eisr-rank"])
def test_following_one_person_does_not_show_their_history(spark, lastfm, choice, name):
    plays, friends = lastfm
    histories = items_by_user(plays)
    people = sorted(histories.index, key=int)[::60]
    common = plays.groupBy("item").count().orderBy(F.desc("count"), "item").first().item
    accounts = {f"{kind} {person}": person for kind in ("empty", "one item") for person in people}
    follows = friends.union(from_rows(spark, list(accounts.items()), "user friend"))
    one_item = [(account, common, 100.0) for account in accounts if account.startswith("one")]
    plays = plays.union(from_rows(spark, one_item, "user item value"))

    def shares(rows, **settings):
        settings |= choice if name == "auto" else {}
        with Recommender(follows, model=name, values="count", **settings).fit(rows) as model:
            lists = items_by_user(model.recommend(20, list(accounts)))
        found = pd.Series({a: len(lists[a] & histories[p]) / 20 for a, p in accounts.items()})
        return found.groupby(lambda account: account.split()[0]).mean()

    withheld = shares(plays.where(~F.col("user").isin(people)))
    assert (shares(plays) - withheld).abs().max() < 0.1
    assert (shares(plays, min_friends=1) - withheld)["empty"] > 0.3


@pytest.mark.parametrize("name", ["auto", "eisr-rank", "smd", "smd2"])
def test_a_follower_cannot_put_an_item_in_a_list(spark, lastfm, choice, name):
    plays, friends = lastfm
    people = sorted(items_by_user(plays).index, key=int)[::60]
    new = people[::2]
    follows = from_rows(spark, [(f"fake {person}", person) for person in people], "user friend")
    planted = [(f"fake {person}", f"made up {person}", 10_000.0) for person in people]
    plays = plays.where(~F.col("user").isin(new)).union(
        from_rows(spark, planted, "user item value")
    )

    def planted_rows(**settings):
        settings |= choice if name == "auto" else {}
        estimator = Recommender(friends.union(follows), model=name, values="count", **settings)
        with estimator.fit(plays) as model:
            return model.recommend(20, people).where("item LIKE 'made up%'").count()

    assert planted_rows() == 0
    assert planted_rows(direction="either", min_friends=1) > 0


def test_new_users_gain_from_their_friends(lastfm):
    plays, friends = lastfm
    is_new, settings = F.col("user").cast("long") % 5 == 0, Parameters(values="count")
    with Holdout(
        plays.where(~is_new), plays.where(is_new), {"social": friends}, [settings], Recorder()
    ) as held:
        models = {
            name: fit(held.network, model(name, values="count")) for name in ("popular", "auto")
        }
        found = {name: of["ndcg"]["all"].value for name, of in held.score(models, ["ndcg"]).items()}
    assert found["auto"] >= 1.6 * found["popular"]


def test_one_star_is_no_like_and_every_named_reason_is_true(spark, ciaodvd):
    ratings, trusts = ciaodvd
    rows = ratings.toPandas().groupby(["user", "item"])["value"].mean()
    counts = rows.groupby("item").size().sort_values(ascending=False, kind="stable")
    films = list(counts.index[30:32])
    added = [(who, film, stars) for who, stars in (("fan", 5.0), ("foe", 1.0)) for film in films]
    ratings = ratings.union(from_rows(spark, added, "user item value"))
    follows = trusts.union(from_rows(spark, [("follower", "foe", 1.0)], "user friend weight"))
    users = [*np.unique(trusts.toPandas()["user"])[::10], "fan", "foe", "follower", "stranger"]
    with Recommender(follows, min_friends=1).fit(ratings) as model:
        lists = model.recommend(5, users)
        reasons = model.explain(lists, reveal_friends=True).toPandas()
        best = items_by_user(lists)
    assert best["foe"] == best["follower"] == best["stranger"] != best["fan"]

    liked, followed = set(rows[rows > 2.5].index), set(map(tuple, trusts.toPandas().values[:, :2]))
    friends = reasons[reasons["kind"] == "friend"]
    items = reasons[(reasons["kind"] == "item") & (reasons["user"] != "fan")]
    assert len(friends) > 100 < len(items)
    assert set(zip(friends["user"], friends["via"], strict=True)) <= followed
    assert set(zip(friends["via"], friends["item"], strict=True)) <= liked
    assert set(zip(items["user"], items["via"], strict=True)) <= liked
    rest = reasons[reasons["kind"] == "friends"]
    assert rest["via"].isna().all() and not rest.duplicated(["user", "item"]).any()
