import pytest

from socrec_spark.errors import InputError, SocrecError
from socrec_spark.storage.paths import Location


def test_spark_reads_back_what_it_wrote_under_an_awkward_name(spark, tmp_path):
    table = Location(spark, tmp_path) / "données 100% [1]" / "t"
    spark.range(3).write.parquet(str(table))
    assert (tmp_path / "données 100% [1]" / "t" / "_SUCCESS").exists()
    assert spark.read.parquet(table.escaped).count() == 3
    assert table.glob("_S*") == [table / "_SUCCESS"]
    assert table.size() == sum(table.files().values()) > 0


def test_text_files_leave_no_checksums_and_may_be_edited(spark, tmp_path):
    note = Location(spark, tmp_path) / "a" / "CURRENT"
    note.write_text("é\n")
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["CURRENT"]
    (tmp_path / "a" / "CURRENT").write_text("edited")
    assert note.read_text() == "edited"


def test_listing_and_matching(spark, tmp_path):
    root = Location(spark, tmp_path)
    for name in ("b.csv", "a.csv", "sub/c.txt"):
        (root / name).write_text("xy")
    assert [child.name for child in root.children()] == ["a.csv", "b.csv", "sub"]
    assert (root / "*.csv").glob() == root.glob("*.csv") == [root / "a.csv", root / "b.csv"]
    assert root.files() == {"a.csv": 2, "b.csv": 2, "sub/c.txt": 2}
    assert (root / "absent").glob() == (root / "absent").children() == []
    assert (root / "sub").parent == root


def test_rename_never_nests_or_replaces(spark, tmp_path):
    root = Location(spark, tmp_path)
    (root / "a").mkdir()
    (root / "b").mkdir()
    with pytest.raises(SocrecError, match="exists"):
        (root / "a").rename(root / "b")
    (root / "a").rename(root / "c")
    assert [child.name for child in root.children()] == ["b", "c"]


def test_contains_follows_links_and_whole_names(spark, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "out")
    root = Location(spark, tmp_path)
    assert (root / "out").contains(root / "link" / "x")
    assert (root / "link").contains(root / "out")
    assert not (root / "out").contains(root / "output")


@pytest.mark.parametrize("uri", ["", "nosuch://place/x"])
def test_an_unusable_uri_is_an_input_error(spark, uri):
    with pytest.raises(InputError):
        Location(spark, uri)


def test_colons_in_names(spark, tmp_path):
    root = Location(spark, tmp_path)
    night = root / "2024-01-01T02:30:00"
    spark.range(3).write.parquet(str(night / "t"))
    assert spark.read.parquet((night / "t").escaped).count() == 3
    (night / "a:1.txt").write_text("x")
    (night / "a:1.txt").rename(night / "a:2.txt")
    assert root.glob("*/a*") == (root / "{none,2*/a:2.txt}").glob() == [night / "a:2.txt"]
    for name in ("a:2.txt", "never:there", "t"):
        (night / name).delete()
    assert night.children() == []


def test_relative_name_with_a_colon_is_no_scheme(spark):
    assert Location(spark, "run-02:30/x") == Location(spark, ".") / "run-02:30" / "x"
