"""Quotes that hold line breaks or other quotes, and quotes that are only characters."""

import csv
import io
import random

import pytest

from socrec_spark.data.reading import read_table
from socrec_spark.errors import InputError
from socrec_spark.schema import INTERACTIONS, NAMES

# Longer than the head.
BULK = [(str(n), f"Title {n}") for n in range(6000)]
BROKEN = [("a", 'Zoë said:\n\n"fine, 7"\n'), ("b", "\nx, y")]


def written(rows, **dialect):
    file = io.StringIO(newline="")
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "cp1250", "utf-16"])
@pytest.mark.slow
def test_line_breaks_below_the_head(encoding, save, read):
    content = '# a 12" list\r\n"item","name"\r\n' + written([*BULK, *BROKEN])
    assert read(save(content.encode(encoding)), NAMES, encoding=encoding) == sorted(BULK + BROKEN)


@pytest.mark.slow
def test_bad_rows_among_line_breaks(spark, save, read):
    path = save('user,item,"my\nnote",rating\n1,2,"a\nb",4\n3,4,"c\nd",5,6\n5,6,e,1\n')
    with pytest.raises(InputError, match=r"(?s)1 of 3 rows.*3,4,.*4 fields expected, found 5"):
        read(path)


@pytest.mark.slow
@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_whole_rows_between_stray_quotes_stay_rows(delimiter, save, read, caplog):
    content = 'user,item\n1,"Heroes\n2,Up\n3,Mix 12"\n4\n'.replace(",", delimiter)
    rows = [("1", '"Heroes'), ("2", "Up"), ("3", 'Mix 12"')]
    assert read(save(content), max_bad_rows=1) == rows
    assert "each of those lines is a whole row" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("strays", ['2,"Heroes,4,x\n3,Mix 12",5,x', '2,b,4,"Heroes\n3,c,5,Mix 12"'])
def test_stray_quotes_among_line_breaks_are_refused(strays, save, read):
    path = save(f'user,item,rating,note\n1,a,3,"good,\nreally"\n{strays}\n')
    with pytest.raises(InputError, match="or several with a stray quote"):
        read(path, max_bad_rows=9)


@pytest.mark.slow
@pytest.mark.parametrize(("first", "later"), [("\r\n", "\n"), ("\n", "\r\n"), ("\r", "\r")])
def test_line_breaks_under_any_line_ends(first, later, save, read):
    rows = ['2,b,a 12"', '3,c,"two\nlines"', "4,d,x", ""]
    content = f'user,item,note{first}1,a,"so\r\nso"{first}' + later.join(rows)
    assert read(save(content.encode())) == list(zip("1234", "abcd", strict=True))


@pytest.mark.slow
def test_stray_quotes_swallow_no_rows(save, read):
    names = ['"Heat', "Up", 'The 12"', '"Weird Al" Yankovic', 'say \\"hi\\"']
    rows = [(str(n), name) for n, name in enumerate(names)]
    assert read(save("".join(f"{n}\t{name}\tx\n" for n, name in rows) + "\n"), NAMES) == rows


@pytest.mark.slow
@pytest.mark.parametrize("delimiter", ["\t", "::"])
def test_stray_quotes_beside_quoted_cells(delimiter, save, read):
    content = 'item|note|name\n1|"a|b"|"Up" close\n2|"So" good|"Heat"\n'.replace("|", delimiter)
    assert read(save(content), NAMES) == [("1", '"Up" close'), ("2", "Heat")]


@pytest.mark.slow
def test_file_cut_off_inside_quotes(save, read):
    with pytest.raises(InputError, match="not closed"):
        read(save('"user","item"\n"1","20"\n"1","2'))


@pytest.mark.slow
def test_backslashes_before_quotes(save, read):
    path = save(
        '"ISBN";"Book-Title";"Book-Author"\n'
        '"1";"The \\"Blue\\" Door; a tale";"B"\n'
        '"2";"C:\\";"A"\n"3";"12\\"";"A"\n"4";"a ""b""";"A"\n'
    )
    names = ['The "Blue" Door; a tale', "C:\\", '12"', 'a "b"']
    assert read(path, NAMES, columns="item,name") == list(zip("1234", names, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_random_reviews(seed, save, read):
    draw = random.Random(seed)
    words = ["good", "bad", " ", ",", ";", "\t", '"so" ', "\n", "\r\n", "é", "#", "4", ":\\ "]
    rows = [
        (f"u{n}", "".join(draw.choices(words, k=draw.randrange(200))), f"i{n}", draw.randrange(5))
        for n in range(5000)
    ]
    escapes = {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}
    content = written(
        [("user", "review", "item", "rating"), *rows, ("u", "x\ny", "i", 1, 2), ("u", "x\ny")],
        delimiter=",;\t|"[seed // 2],
        **(escapes if seed % 2 else {}),
    )
    assert read(save(content), max_bad_rows=2) == sorted((u, i, r) for u, _, i, r in rows)


@pytest.mark.slow
def test_quoted_files_without_line_breaks_stay_splittable(spark, save):
    path = save("user,item,note\n" + '1,2,"a, ""b"""\n' * 4000)
    spark.conf.set("spark.sql.files.maxPartitionBytes", 2**15)
    try:
        rows = read_table(spark, str(path), INTERACTIONS)
        assert (rows.rdd.getNumPartitions(), rows.count()) == (2, 4000)
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
