import json

import pytest

from socrec_spark.data.reading import check_spelling, read_table
from socrec_spark.errors import InputError
from socrec_spark.schema import INTERACTIONS, SOCIAL
from tests.data.reading.forms import text

ODD = ["007", "7", str(2**53), str(2**53 + 1), "-1", "NA", "null", "1e3", "#7"]
ODD += ["123e4567-e89b-12d3-a456-426614174000"]
PAIRS = list(zip(ODD, reversed(ODD), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        text(PAIRS),
        text(PAIRS, ",\t"),
        "\n".join(json.dumps({"user": user, "item": item}) for user, item in PAIRS),
    ],
    ids=["plain", "padded", "json"],
)
def test_odd_ids_come_back_unchanged(content, save, read):
    assert read(save(content)) == sorted(PAIRS)


@pytest.mark.slow
def test_the_parsers_end_mark_is_a_character_like_any_other(save, read):
    assert read(save("a\uffffb,c\nd,e\n")) == [("a\uffffb", "c"), ("d", "e")]


def test_both_spellings_in_one_file(save, read):
    path = save("user,friend\n7,8\n9,7.0\n")
    with pytest.raises(InputError, match=r"7 and 7\.0.*--exact-ids"):
        read(path, SOCIAL)
    assert read(path, SOCIAL, exact_ids=True) == [("7", "8"), ("9", "7.0")]


def test_spellings_across_inputs(spark, save):
    ratings = read_table(spark, str(save("10000000,1\n", "a.csv")), INTERACTIONS).select("user")
    spark.sql("select 1e7 as user, 2d as friend").createOrReplaceTempView("reading_floats")
    floats = read_table(spark, "table:reading_floats", SOCIAL)
    with pytest.raises(InputError, match=r"user id.* only after dropping a \.0"):
        check_spelling([ratings, floats.where("user != friend").distinct()], "user")
    check_spelling([ratings, floats.select("friend")], "user")


def test_ordinary_ids_cost_no_job(spark, save):
    rows = read_table(spark, str(save("1,2\n")), SOCIAL)
    tracker = spark.sparkContext.statusTracker()
    before = set(tracker.getJobIdsForGroup())
    check_spelling([rows.select("user"), rows.select("friend")], "user")
    assert set(tracker.getJobIdsForGroup()) <= before
