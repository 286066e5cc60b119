"""One file cannot be both the ratings and the friendships, unless it is read in two ways."""

import json

import pytest

from tests.refresh.nightly import socrec


@pytest.fixture
def recommend(spark, tmp_path, capsys):
    data = tmp_path / "data"
    (data / "_links").mkdir(parents=True)
    (data / "ratings.txt").write_text("1 10 4\n2 10 5\n2 11 3\n")
    (data / "_links" / "trust.txt").write_text("1 2 1\n")
    (tmp_path / "alias.txt").symlink_to(data / "ratings.txt")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "edges.txt").symlink_to(data / "ratings.txt")
    (tmp_path / "shares.csv").write_text("user,item,with\n1,10,2\n2,11,1\n")

    def run(line):
        words = [word.replace("@", f"{tmp_path}/") for word in line.split()]
        status = socrec("recommend", "--model", "md", "--output", tmp_path / "out", *words)
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    "line",
    [
        "--interactions @data --social @data/ratings.txt",
        "--interactions @data --columns user,item,value --social @data/ratings.txt",
        "--interactions @data/ratings.txt --social @data",
        "--interactions @data/ratings.txt --social file:@data/../data/ratings.txt",
        "--interactions @data/*.txt --social @data/r*",
        "--interactions @alias.txt --social a=@data/_links/trust.txt --social b=@data",
        "--interactions @linked --social @data/ratings.txt",
    ],
)
def test_one_file_in_two_inputs_is_refused(recommend, tmp_path, line):
    status, said = recommend(line)
    assert status == 2
    assert f"{tmp_path}/data/ratings.txt is in two inputs, --interactions and --social" in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ("--interactions @data --social @data/_links/trust.txt --exclude @data/ratings.txt", 3),
        ("--interactions @shares.csv --social @shares.csv --social-columns user=user,friend=with "
         "--users @shares.csv --allow-items @shares.csv", 2),
    ],
)  # fmt: skip
def test_a_file_may_serve_twice_where_it_cannot_be_mistaken(recommend, tmp_path, line, rows):
    status, said = recommend(line)
    assert status == 0, said
    counts = json.loads((tmp_path / "out" / "report.json").read_text())["counts"]
    assert counts["interactions"]["rows"] == rows


def test_a_test_file_among_the_interactions_is_refused(spark, tmp_path, capsys):
    (tmp_path / "split").mkdir()
    for name in ("train", "test"):
        (tmp_path / "split" / f"{name}.csv").write_text(f"user,item\n1,{name}\n")
    inputs = "--interactions", tmp_path / "split", "--test", tmp_path / "split" / "test.csv"
    assert socrec("evaluate", *inputs, "--output", tmp_path / "out") == 2
    assert "test.csv is in two inputs, --interactions and --test" in capsys.readouterr().err
