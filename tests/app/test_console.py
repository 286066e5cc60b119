import json
import sys

import pytest

from socrec_spark.app.console import console
from socrec_spark.recorder import Recorder, log
from socrec_spark.secrets import redact, redact_message, withholding


def work():
    recorder = Recorder()
    with recorder.phase("fit [/bold]"):
        for done in range(1, 101):
            recorder.progress("sweep", done, 100)
    log.warning("cannot read %s", "s3a://key:hunter2@bucket/[red]\x1b[2J")


def test_piped_text_is_plain_and_sparse(capsys):
    with console("text", quiet=False):
        work()
    assert capsys.readouterr() == (
        "",
        "fit [/bold]\nsweep 25/100\nsweep 50/100\nsweep 75/100\nsweep 100/100\n"
        "warning: cannot read s3a://bucket/[red]\\x1b[2J\n",
    )
    assert not log.handlers


def test_json_lines_carry_phase_and_progress(capsys):
    with console("json", quiet=False):
        work()
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert lines[0]["phase"] == "fit [/bold]"
    assert lines[-2]["progress"] == {"what": "sweep", "done": 100, "total": 100}
    assert lines[-1]["level"] == "warning" and "hunter2" not in lines[-1]["message"]


def test_quiet_leaves_only_warnings(capsys):
    with console("text", quiet=True):
        work()
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()] == ["warning"]


def test_a_terminal_shows_users_text_as_it_is(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with console("text", quiet=False):
        work()
        print("result")
    shown = capsys.readouterr()
    assert shown.out == "result\n"
    assert "fit [/bold]" in shown.err and "s3a://bucket/[red]" in shown.err


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("s3a://AKIA:ab/c+d@bucket/x", "s3a://bucket/x"),
        ("at https://tok3n@host/x now", "at https://host/x now"),
        ("(see 'https://h/x?sv=1&sig=abc%3D&se=2').", "(see 'https://h/x')."),
        (
            "no driver for jdbc:teradata://h/USER=u,PASSWORD=p: sorry",
            "no driver for jdbc:teradata://h: sorry",
        ),
        (
            "jdbc:sqlserver://h:1433;password={x;y}, ftp://me:pw@h",
            "jdbc:sqlserver://h:1433, ftp://h",
        ),
        ("url=jdbc:oracle:thin:me/pw@h:1521/x", "url=jdbc:oracle:thin:@h:1521/x"),
    ],
)
def test_a_url_in_a_text_loses_its_secrets(given, expected):
    assert redact(given) == expected


@pytest.mark.parametrize(
    "text", ["hdfs://host:8020/a@b", "abfss://data@account.example/x", "a@b.example", "tokens=5"]
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_secrets_leave_nested_data():
    given = {"social": ("ftp://me:pw@h/x", 3, None), "ftp://me:pw@h/x": {"rank": 5}}
    assert redact(given) == {"social": ["ftp://h/x", 3, None], "ftp://h/x": {"rank": 5}}


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("bad key 'two words'", "bad key '<OAuthPvtKey>'"),
        ("at jdbc:db2://h/db:password=open sesame;ssl=true; now", "at jdbc:db2://h/db now"),
        ("open sesame is wrong for db", "*** is wrong for db"),
        ("login as key:s3cr3t failed", "login as key:*** failed"),
        ("it is true of 1 row in two wordsmiths", "it is true of 1 row in two wordsmiths"),
    ],
)
def test_a_message_repeats_no_value_that_the_job_was_given(said, shown):
    settings = {
        "social": ("jdbc:db2://h/db:password=open sesame;ssl=true;", "s3a://key:s3cr3t@bucket"),
        "social_options": {"OAuthPvtKey": "two words", "header": "true", "partitions": "1"},
    }
    with withholding(settings):
        assert redact_message(said) == shown
    assert redact_message("two words") == "two words"
