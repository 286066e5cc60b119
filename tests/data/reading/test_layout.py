"""What is decided from a file's head, without Spark."""

import gzip
import io
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from socrec_spark import schema
from socrec_spark.data.reading.head import MAX_LINE_BYTES, Head
from socrec_spark.data.reading.layout import find_layout
from socrec_spark.data.reading.notation import find_notation
from socrec_spark.errors import InputError, LimitError, SocrecError
from socrec_spark.schema import INTERACTIONS, NAMES, PAIRS, SOCIAL, USERS
from socrec_spark.settings.sources import Source
from tests.data.reading.forms import FRIEND_FORMS, FRIENDS, RATING_FORMS, RATINGS


def sniff(content, contract=INTERACTIONS, **given):
    source = Source("f", "social" if contract is SOCIAL else "interactions", **given)
    data = content if isinstance(content, bytes) else content.encode()
    layout = find_layout(Head("f", data).lines(source), source, contract, "f")
    if layout:
        find_notation(layout.samples, source)
    return layout


def rows_of(layout):
    return list(zip(*layout.samples.values(), strict=True))


@pytest.mark.parametrize("form", RATING_FORMS)
def test_saved_forms_of_ratings(form):
    layout = sniff(RATING_FORMS[form])
    assert list(layout.samples) == ["user", "item", "value", "time"]
    assert [row[:2] for row in rows_of(layout)] == [row[:2] for row in RATINGS]


@pytest.mark.parametrize("form", FRIEND_FORMS)
def test_saved_forms_of_friends(form):
    assert rows_of(sniff(FRIEND_FORMS[form], SOCIAL)) == FRIENDS


@pytest.mark.parametrize(
    ("content", "contract", "given", "first"),
    [
        ("auth0|1,a,5\nauth0|2,b,4\n", INTERACTIONS, {}, ("auth0|1", "a", "5")),
        ("ann lee,the matrix\nbob ray,toy story\n", INTERACTIONS, {}, ("ann lee", "the matrix")),
        ("ann lee\ttoy story\nbob ray\tthe wall\n", INTERACTIONS, {}, ("ann lee", "toy story")),
        ("1\t2 3\n4\t5 1\n", INTERACTIONS, {}, ("1", "2", "3")),
        ("NA,null,5\n1,2,3\n4,5,1\n", INTERACTIONS, {}, ("NA", "null", "5")),
        ("ann,up,n/a\nbob,up,3\n", INTERACTIONS, {}, ("ann", "up", "n/a")),
        ("ann,bob\nbob,cid\n", SOCIAL, {}, ("ann", "bob")),
        ("user,friend\n#tag,bob\n", SOCIAL, {}, ("#tag", "bob")),
        ("#1,2\n3,4\n", SOCIAL, {}, ("3", "4")),
        ("#tag,bob\nann,bob\n", SOCIAL, {"header": False}, ("#tag", "bob")),
        ("ann,bob\n1,2\n", SOCIAL, {"header": False}, ("ann", "bob")),
        ("ann,bob\n1,2\n", SOCIAL, {"header": True}, ("1", "2")),
        ("1,2,x,4,y\n", INTERACTIONS, {"columns": "item,user,_,value"}, ("2", "1", "4")),
        ("a,b,c\n1,2,3\n", INTERACTIONS, {"columns": "user=c,item=A"}, ("3", "1")),
        ("user,item,date\n1,2,May\n", INTERACTIONS, {"columns": "time=_"}, ("1", "2")),
        ("user_name,user_id,item\nann,1,2\n", INTERACTIONS, {}, ("1", "2")),
        ("user,item,score,rating\n1,2,3,4\n", INTERACTIONS, {}, ("1", "2", "4")),
        ("0,1,2\nann,lamp,4\nbob,jug,3\n", INTERACTIONS, {}, ("ann", "lamp", "4")),
        (",0,1,2\n0,7,8,4\n1,9,8,3\n", INTERACTIONS, {}, ("7", "8", "4")),
        ("0,1\n0,2\n1,2\n", SOCIAL, {}, ("0", "1")),
        ("FromNodeId\tToNodeId\tSign\n1\t4\t-1\n", SOCIAL, {}, ("1", "4", "-1")),
        ("SOURCE,TARGET,RATING,TIME\n1,4,-10,1289243140\n", SOCIAL, {}, ("1", "4", "-10")),
        ("0\t1,2,3\n1\t0,2,3\n", SOCIAL, {}, ("0", "1,2,3")),
        ('1;"The \\"Blue\\" Door; a tale"\n', NAMES, {}, ("1", 'The "Blue" Door; a tale')),
        ("1~2\n3~4\n", SOCIAL, {"delimiter": "~"}, ("1", "2")),
        ("1,2,3,4,5\n", PAIRS, {}, ("1", "2")),
        ("User ID\n1\n2\n", USERS, {}, ("1",)),
        ("ann lee\nbob\n", USERS, {}, ("ann lee",)),
        ("1 2 3\n4 5 6\n", USERS, {}, ("1",)),
        ("1::Up (2009)::Comedy|Drama\n2::Heat::War|Crime\n", NAMES, {}, ("1", "Up (2009)")),
        ('id\tname\n1\t"Weird Al" Yankovic\n', NAMES, {}, ("1", '"Weird Al" Yankovic')),
    ],
)
def test_first_row(content, contract, given, first):
    assert rows_of(sniff(content, contract, **given))[0] == first


@pytest.mark.parametrize(
    ("content", "contract", "message"),
    [
        ("1,2,3,4,5\n", INTERACTIONS, "5 columns.*--columns"),
        ("1,2,3,4\n", SOCIAL, "4 columns.*--social-columns"),
        ("0,1,2\n7,8,4\n9,8,3\n", INTERACTIONS, "--header or --no-header"),
        ("1,2,4,1289241911\n1,4,-10,1289243140\n", SOCIAL, "columns user,friend,weight,_$"),
        ("% asym\n1 2 1 1289241911\n2 3 1 1289243140\n", SOCIAL, "columns user,friend,weight,_$"),
        ("1,2,1289241911,4\n1,4,1289243140,2\n", SOCIAL, "columns user,friend,_,weight$"),
        (
            "".join(f"{n},{n},1,{n},{n % 2},2000-07-12\n" for n in range(5, 12)),
            INTERACTIONS,
            "--columns user,item,_,_,value,time$",
        ),
        ("1,2,1700000000\n", INTERACTIONS, "--columns user,item,time"),
        ("1,2,2024-01-15\n", SOCIAL, "--social-columns user,friend,_"),
        ("1,2,4,5\n3,4,2,5\n", INTERACTIONS, "does not look like a time"),
        ("ann,bob\n1,2\n3,4\n", SOCIAL, "--social-header or --no-social-header"),
        ("left,right\nu1,u2\nu2,u3\n", SOCIAL, "header or data"),
        ("user,buddy\nann,bob\n", SOCIAL, "header or data"),
        ("#tag,bob\nann,bob\n", SOCIAL, "comment or data"),
        ("a|b,c\nd|e,f\n", SOCIAL, "--social-delimiter"),
        ("auth0|a\nauth0|b\n", USERS, "one id or several columns"),
        ("1\n2\n", INTERACTIONS, "one column"),
        ("thing,user,rating\n1,2,3\n", INTERACTIONS, "no item column.*--columns item="),
        ("user,artist,track\n1,2,3\n", INTERACTIONS, "artist or track"),
        ("user,item,date\n1,2,01/02/2024\n", INTERACTIONS, "swapped.*--date-format 'd/M/yyyy'"),
        ("user,item,date\n1,2,45306\n", INTERACTIONS, "--date-format spreadsheet"),
        ("1,2\nZoë,3\n".encode("cp1252"), SOCIAL, "line 2.*--encoding"),
        ("1,2\n".encode("utf-16"), SOCIAL, "--encoding"),
        ("1,2\n".encode("utf-16-le"), SOCIAL, "--encoding"),
        (gzip.compress(b"1,2\n", mtime=0), SOCIAL, r"ends in \.gz"),
        (b"PK\x03\x04", SOCIAL, "Excel"),
        ('[{"user": 1}]', SOCIAL, "JSON Lines"),
        ("<!DOCTYPE html>", SOCIAL, "web page"),
    ],
)
def test_doubt_names_cause_and_remedy(content, contract, message):
    with pytest.raises(InputError, match=message):
        sniff(content, contract)


def test_times_are_never_weights():
    with pytest.raises(InputError, match=r"not look like a weight.*user,friend,weight,_$"):
        sniff("1,2,4,1289241911\n1,4,-10,1289243140\n", SOCIAL, columns="user,friend,_,weight")


def test_tar_archive_is_refused():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("ratings.txt"))
    with pytest.raises(InputError, match="tar archive"):
        sniff(archive.getvalue())


def test_line_limit():
    with pytest.raises(LimitError, match="1 MiB"):
        sniff("1," + "2" * MAX_LINE_BYTES)


def test_head_may_end_inside_a_character():
    assert Head("f", "1,2\n3,é".encode()[:-1], is_whole=False).lines(Source("f")) == ["1,2"]


PIECES = [
    *',;|\t "#%\n\n\r.-:1x\ufeff\0é',
    "::",
    "user",
    "item",
    "id",
    "4,5",
    "2024-01-15",
    "sep=;",
]


@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(
    st.binary(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join),
    st.sampled_from([INTERACTIONS, SOCIAL, PAIRS, USERS, NAMES]),
    st.sampled_from([None, True, False]),
    st.sampled_from([None, "positions", "names"]),
)
def test_fuzz_ends_in_a_layout_or_our_error(content, contract: schema.Contract, header, columns):
    specs = {"positions": ",".join(("_", *contract.columns)), "names": f"{contract.ids[0]}=x"}
    try:
        layout = sniff(content, contract, header=header, columns=specs.get(columns))
    except SocrecError as error:
        assert str(error).startswith("f")
        return
    if layout:
        places = dict(layout.shape.places)
        assert set(contract.ids) <= places.keys()
        assert len(set(places.values())) == len(places)
        assert max(places.values()) < layout.shape.width
