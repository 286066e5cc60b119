"""Ratings far outside the scale of the others."""

import pytest
from pyspark.sql import functions as F

from socrec_spark.data.reading import read_table
from socrec_spark.data.reading.strays import stray_bound, stray_measure
from socrec_spark.errors import InputError
from socrec_spark.schema import INTERACTIONS
from socrec_spark.settings.sources import Source

STARS = [1, 2, 3, 4, 5] * 2
BOUNDS = [
    ([*STARS, -999], 10),
    ([*STARS, 45, 9999], 10),
    ([*range(-10, 11), 99], 10),
    ([*range(0, 101, 5), -999], 100),
    ([*STARS, -6], None),
    ([*STARS, float("nan")], None),
    ([-1, 1, 1], None),
    ([*range(0, 101, 5)], None),
    ([*STARS * 20, 12, 30, 70, 150, 900, 350_000], None),
    ([1, 2, 500, 900], None),
]


@pytest.mark.slow
def test_which_values_are_strays(spark):
    rows = [(case, float(value)) for case, (values, _) in enumerate(BOUNDS) for value in values]
    cases = spark.createDataFrame(rows, "case int, value double").groupBy("case")
    measured = sorted(cases.agg(stray_measure(F.col("value"))).collect())
    assert [stray_bound(row[1]) for row in measured] == [bound for _, bound in BOUNDS]


def test_a_stray_rating_is_a_bad_row(save, read):
    path = save("".join(f"{n},1,{value}\n" for n, value in enumerate([*STARS * 40, -999])))
    with pytest.raises(InputError, match=r"(?s)1 of 401 rows.*'400,1,-999'.*--values count"):
        read(path, values="rating")
    assert len(read(path, values="count")) == 401


@pytest.mark.slow
def test_strays_can_be_set_aside(save, read):
    path = save("".join(f"{n},1,{value}\n" for n, value in enumerate([*STARS, -999])))
    assert [row[2] for row in read(path, values="rating", max_bad_rows=1)] == STARS


@pytest.mark.slow
def test_play_counts_taken_for_ratings_have_no_strays(spark, real_data):
    plays = Source(str(real_data / "lastfm" / "user_artists.dat"), values="rating")
    assert read_table(spark, plays, INTERACTIONS).count() == 92_834
