"""Delimited text, read by Spark."""

import bz2
import csv
import gzip
import io
import random
from datetime import UTC, datetime

import pytest
from pyspark.sql import functions as F

from socrec_spark import compat
from socrec_spark.data.reading import delimited, read_table, validation
from socrec_spark.data.reading.head import MAX_LINE_BYTES
from socrec_spark.errors import InputError, LimitError
from socrec_spark.recorder import Recorder
from socrec_spark.schema import INTERACTIONS, NAMES, SOCIAL
from socrec_spark.settings.sources import Source
from tests.data.reading.forms import (
    FRIEND_FORMS,
    FRIENDS,
    RATING_FORMS,
    RATINGS,
    ratings,
    text,
)

# Longer than the head, so that only the pass over all rows sees what follows.
BULK = "user,item,rating\n" + "".join(f"{n},{n},4\n" for n in range(9000))
EVERYDAY = ("bare-aligned", "extra-column", "bare-decimal-commas", "iso-mixed", "month-first")


@pytest.mark.parametrize(
    "form",
    [pytest.param(f, marks=[] if f in EVERYDAY else pytest.mark.slow) for f in RATING_FORMS],
)
def test_saved_forms_of_ratings(form, save, read, unusual_session):
    assert read(save(RATING_FORMS[form])) == sorted(RATINGS)


def test_saved_forms_of_friends(save, read, tmp_path):
    # Files without a header may only join those with one in the usual order.
    unusual = {"reversed", "commented-header", "extra-column", "pandas-index"}
    for form, content in FRIEND_FORMS.items():
        save(content, f"{form in unusual}/{form}.csv")
    assert read(tmp_path / "True", SOCIAL) == sorted(FRIENDS * len(unusual))
    assert read(tmp_path / "False", SOCIAL) == sorted(FRIENDS * (len(FRIEND_FORMS) - len(unusual)))


def random_table(seed):
    draw = random.Random(seed)
    delimiter = draw.choice(",;\t| ")
    letters = draw.choice(["ab07", "abé兼0-_.", "ab0 ,;|\"'#\\"])
    mark = draw.choice(".,")
    spell_time = draw.choice(
        [
            str,
            lambda time: f"{time}000",
            lambda time: datetime.fromtimestamp(time, UTC).isoformat(),
            lambda time: datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M:%S"),
        ]
    )

    def some_id():
        return "x" + "".join(draw.choices(letters, k=draw.randrange(6))) + "y"

    rows = [
        (some_id(), some_id(), draw.randrange(-999, 9999) / 4, draw.randrange(10**9, 2 * 10**9))
        for _ in range(draw.randrange(20, 400))
    ]
    cells = [[u, i, str(value).replace(".", mark), spell_time(time)] for u, i, value, time in rows]
    if draw.random() < 0.6:
        order = draw.sample(range(4), 4)
        cells = [[row[n] for n in order] for row in [["User_ID", "item", "Rating", "ts"], *cells]]
    file = io.StringIO(newline="")
    file.write(draw.choice(["", "\ufeff"]) + draw.choice(["", "# an export\n"]))
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    end = draw.choice(["\n", "\r\n"])
    csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=end).writerows(cells)
    return file.getvalue(), sorted(rows)


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=pytest.mark.slow if n >= 4 else []) for n in range(24)]
)
def test_random_table_in_random_dialect(seed, save, read):
    content, rows = random_table(seed)
    assert read(save(content)) == rows


@pytest.mark.parametrize("form", ["header-quoted-and-padded", "milliseconds", "iso-offsets"])
def test_plain_files_take_the_fast_way_to_the_same_rows(form, save, read, monkeypatch):
    path = save(RATING_FORMS[form])
    with monkeypatch.context() as patch:
        patch.setattr(validation, "_survey", None)
        assert read(path) == sorted(RATINGS)
    monkeypatch.setattr(delimited, "count_if_plain", lambda *_: None)
    assert read(path) == sorted(RATINGS)


def test_parts_with_headers_and_codecs_of_their_own(save, read):
    header, *rows = ratings()
    folder = "Données [2] 100%"
    save(gzip.compress(text([header, rows[0]]).encode()), f"{folder}/a.csv.gz")
    reverse = text([row[::-1] for row in (header, *rows[1:3])], ";")
    save(bz2.compress(reverse.encode()), f"{folder}/day=2/b.csv.bz2")
    save(text([header]), f"{folder}/empty.csv")
    save("{}", f"{folder}/_SUCCESS")
    last = save(text([header, rows[3]]), f"{folder}/c.csv")
    assert read(last.parent) == sorted(RATINGS)
    assert read(last.parent.parent / "*" / "c.*") == RATINGS[3:]


@pytest.mark.parametrize(
    ("second", "message"),
    [("user,item\n1,2\n", "narrow the path"), ("1,2,3\n", "not in the usual order")],
)
def test_parts_that_disagree(second, message, save, read):
    save("item,user,rating\n1,2,3\n", "a.csv")
    with pytest.raises(InputError, match=message):
        read(save(second, "b.csv").parent)


def test_paths_that_cannot_be_read(save, read, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "missing*")
    with pytest.raises(InputError, match="rename it"):
        read(save("1,2\n", "_ratings.csv"))
    with pytest.raises(InputError, match="only comments"):
        read(save("# a note\n" * 9000 + "1,2\n"))
    with pytest.raises(InputError, match=r"cannot read .*cut\.gz") as caught:
        read(save(gzip.compress(BULK.encode())[:-50], "cut.gz"))
    assert "\n" not in str(caught.value)


def test_empty_file_has_no_rows(save, read):
    assert read(save("")) == []


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_named_encoding(encoding, save, read):
    path = save("user,friend\r\nZoë,€5\r\n\r\nZoé,b\r\n".encode(encoding))
    assert read(path, SOCIAL, encoding=encoding) == [("Zoé", "b"), ("Zoë", "€5")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_no_allowance_covers_undecodable_bytes(encoding, save, read):
    with pytest.raises(InputError, match=r"table\.csv is not .*--encoding"):
        read(save(BULK.encode() + b"Zo\x81,1,4\n"), max_bad_rows=9, encoding=encoding)


def test_utf8_check_for_spark_3(spark, save, monkeypatch):
    monkeypatch.setattr(compat, "SPARK_VERSION", (3, 5))
    lines = spark.read.text(str(save("é\ufffd\n".encode() + b"\xe9a\n")))
    assert [row[0] for row in lines.select(compat.is_utf8(F.col("value"))).collect()] == [
        True,
        False,
    ]


def test_long_line_below_the_head(save, read):
    with pytest.raises(LimitError, match="1 MiB"):
        read(save(BULK + "x" * MAX_LINE_BYTES + ",1,4\n"), max_bad_rows=9)


BAD = {
    ",1,4": "user id is missing",
    '1,"",4': "item id is missing",
    "1,2,": "not a finite number",
    "1,2,NaN": "not a finite number",
    "1,2,-Infinity": "not a finite number",
    "1,2,1e999": "not a finite number",
    "1,2,4d": "not a finite number",
    '1,2,"1,234"': "--decimal",
    "1,2": "3 fields expected, found 2",
    '"1,2",4': "3 fields expected, found 2",
    "1,2,4,5": "3 fields expected, found 4",
    '"1,2': "not closed",
    "1.23457E+11,2,4": "--exact-ids",
}


def test_bad_rows_stop_the_job(save, read):
    with pytest.raises(InputError) as caught:
        read(save(BULK + "\n".join(BAD)), max_bad_rows=len(BAD) - 1)
    for part in (f"{len(BAD)} of 9,013 rows", "table.csv: ',1,4'", "--max-bad-rows"):
        assert part in str(caught.value)


def test_allowed_bad_rows_are_set_aside(spark, save, unusual_session):
    source = Source(str(save(BULK + "\n".join(BAD))), "test", max_bad_rows=len(BAD))
    recorder, aside = Recorder(), []
    rows = read_table(
        spark, source, INTERACTIONS, recorder, lambda bad: aside.extend(bad.collect())
    )
    assert rows.count() == 9000
    assert recorder.report["counts"] == {"test": {"rows": 9000, "bad_rows": len(BAD)}}
    assert [row.text for row in aside] == list(BAD)
    for row in aside:
        assert row.file.endswith("table.csv")
        assert BAD[row.text].replace("--decimal", "--test-decimal") in row.reason


def test_impossible_times_are_bad_rows(save, read):
    times = ["2024-02-29", "2023-02-29", "2024-01-15 25:00:00", "12:30", "", "soon"]
    path = save("user,item,time\n" + "".join(f"1,2,{time}\n" for time in times))
    assert read(path, max_bad_rows=5) == [("1", "2", 1709164800.0)]


def test_options_settle_numbers_and_dates(save, read):
    path = save("user;item;plays;date\n1;2;1.234;01/02/1970\n")
    with pytest.raises(InputError, match="--decimal"):
        read(path, date_format="d/M/yyyy")
    assert read(path, decimal="comma", date_format="M/d/yyyy") == [("1", "2", 1234.0, 86400.0)]
    serial = save("user,item,date\n1,2,45306\n", "sheet.csv")
    assert read(serial, date_format="spreadsheet") == [("1", "2", RATINGS[0][3])]


def test_line_breaks_in_cells(save, read):
    path = save('user,review,item\n1,"good\n""fun""",2\n3,ok,4\n5,ok,6\n')
    rows = read(path, format="csv", options={"multiLine": "true"})
    assert read(path) == rows == [("1", "2"), ("3", "4"), ("5", "6")]


def test_headers_that_name_different_things(save, read):
    save("user item rating\n1 10 4\n", "ratings.txt")
    folder = save("truster trustee trust\n1 2 1\n", "trust.txt").parent
    with pytest.raises(InputError, match=r"ratings\.txt has user, .*trust\.txt has truster, "):
        read(folder)


@pytest.mark.slow
def test_numbered_header_is_dropped_once(save, read):
    assert read(save("0,1,2\nann,lamp,4\n")) == [("ann", "lamp", 4.0)]
    rows = read(save("0,1,2\n7,8,4\n0,1,2\n"), header=True)
    assert rows == [("0", "1", 2.0), ("7", "8", 4.0)]


@pytest.mark.slow
def test_signs_are_weights(save, read):
    path = save("# FromNodeId\tToNodeId\tSign\n1\t2\t1\n1\t4\t-1\n")
    assert read(path, SOCIAL) == [("1", "2", 1.0), ("1", "4", -1.0)]


@pytest.mark.slow
def test_wholly_blank_column_is_ignored(save, read):
    assert read(save("user,item,rating,time\n1,2,,5\n3,4, ,6\n")) == [("1", "2", 5), ("3", "4", 6)]


@pytest.mark.slow
def test_colons_in_names(save, read, tmp_path, monkeypatch):
    save("1,2\n", "2024-01-01T02:30:00/a 02:30.csv")
    save('user,item,note\n3,4,"a\nb"\n', "2024-01-01T02:30:00/b 02:31.csv")
    assert read(tmp_path / "2024*" / "*.csv") == [("1", "2"), ("3", "4")]
    assert read(save("5,6\n", "[1]/02:30.csv")) == [("5", "6")]


@pytest.mark.slow
def test_sparks_own_csv_reader_reads_subfolders(save, read, tmp_path):
    save("user,item\n1,2\n", "a.csv")
    save("user,item\nZoë,4\n".encode("latin-1"), "new/02:30.csv")
    rows = read(tmp_path, format="csv", options={"comment": "#"}, encoding="latin-1")
    assert rows == [("1", "2"), ("Zoë", "4")]


def test_rewritten_file_is_read_afresh(save, read):
    assert read(save("1,2\n")) == [("1", "2")]
    assert read(save("3,4\n")) == [("3", "4")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "contract", "rows"),
    [
        ("epinions/ratings_data.txt", INTERACTIONS, 664_824),
        ("epinions/trust_data.txt", SOCIAL, 487_183),
        ("lastfm/user_artists.dat", INTERACTIONS, 92_834),
        ("lastfm/user_friends.dat", SOCIAL, 25_434),
        ("lastfm/artists.dat", NAMES, 17_632),
        ("filmtrust/ratings.txt", INTERACTIONS, 35_497),
        ("filmtrust/trust.txt", SOCIAL, 1_853),
        ("douban/ratings.txt", INTERACTIONS, 894_887),
        ("douban/trusts.txt", SOCIAL, 35_770),
        ("graphs/facebook_combined.txt.gz", SOCIAL, 88_234),
        ("graphs/git_edges.csv", SOCIAL, 289_003),
    ],
)
def test_public_data_as_published(name, contract, rows, spark, real_data):
    assert read_table(spark, str(real_data / name), contract).count() == rows


def test_value_under_an_unknown_name_is_pointed_out(save, read, caplog):
    assert read(save("user,item,grade\n1,2,3\n")) == [("1", "2")]
    assert "among grade, name it with --columns value=NAME" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("line", BAD)
def test_one_bad_row_is_not_taken_for_plain(line, save, read):
    with pytest.raises(InputError, match="1 of 9,002 rows"):
        read(save(f'"user",item,rating\n"0",0,4\n{BULK.partition("rating")[2]}{line}\n'))
