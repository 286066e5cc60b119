"""All of a user's friends in one cell."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from socrec_spark.data.frames import conformed
from socrec_spark.errors import InputError
from socrec_spark.schema import SOCIAL

FRIENDS = {"ann": ["bob", "cy"], "bob": ["ann", "dee"], "cy": ["ann"], "eve": []}
EDGES = [(user, friend) for user, friends in FRIENDS.items() for friend in friends]


def json_lines(write):
    return "\n".join(json.dumps({"user_id": u, "friends": write(f)}) for u, f in FRIENDS.items())


def delimited(row, write):
    return "".join(row.format(user, write(friends)) for user, friends in FRIENDS.items())


FORMS = {
    "yelp": json_lines(lambda friends: ", ".join(friends) or "None"),
    "json-arrays": json_lines(list),
    "adjacency": delimited("{}\t{}\n", ",".join),
    "pandas-lists": "user,friend\n" + delimited('{},"{}"\n', repr),
    "pandas-tuples": "user,friends\n"
    + delimited('{},"{}"\n', lambda friends: repr(tuple(friends))),
    "spaces": "user,friends\n" + delimited("{},{}\n", " ".join),
    "pipes": "user,friend_ids\n" + delimited("{},{}\n", "|".join),
}


@pytest.mark.parametrize(
    "form",
    [pytest.param(f, marks=pytest.mark.slow if n else []) for n, f in enumerate(FORMS)],
)
def test_lists_in_text(form, save, read):
    assert read(save(FORMS[form]), SOCIAL) == EDGES


@pytest.mark.slow
def test_lists_of_numbers(save, read):
    assert read(save("0\t11,12\n1\t13\n"), SOCIAL) == [("0", "11"), ("0", "12"), ("1", "13")]


@pytest.mark.slow
def test_array_columns(spark, read, tmp_path):
    pq.write_table(pa.table({"user": [1, 4, 5], "friends": [[2, 3], [], None]}), tmp_path / "t")
    assert read(tmp_path / "t", SOCIAL) == [(1, 2), (1, 3)]
    for cell in ("array('2', '3')", "'2, 3'"):
        frame = conformed(spark.sql(f"select 1 as user, {cell} as friends"), SOCIAL, "social")
        assert list(map(tuple, frame.collect())) == [(1, "2"), (1, "3")]


@pytest.mark.slow
def test_id_that_could_be_a_list(save, read):
    path = save('user,friend\nann,"Lee, Bo"\n')
    with pytest.raises(InputError, match=r"'Lee, Bo' could be one friend's id.*--exact-ids"):
        read(path, SOCIAL)
    assert read(path, SOCIAL, exact_ids=True) == [("ann", "Lee, Bo")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [
        "user,friend\nMary,Mary Ann\nAnn,Mary\n",
        "user,friends\nann,auth0|7\n",
        "user,friends\nJo Ann,bob cy\nbob,cy\ncy,bob\n",
        'user,friend\n"Lee, Bo","bob,cy"\nbob,cy\ncy,bob\n',
    ],
)
def test_cells_that_could_be_either_are_refused(content, save, read):
    with pytest.raises(InputError, match="could be one friend's id or a list"):
        read(save(content), SOCIAL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "row", [("Ray, Al", "Lee, Bo"), ("ann", "bo lee"), ("ann", "[deleted]"), ("ann", "None")]
)
def test_ids_that_only_look_like_lists(row, save, read):
    assert read(save("user\tfriend\n" + "\t".join(row)), SOCIAL) == [row]
