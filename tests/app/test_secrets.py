"""Jobs that are given secrets, all of which hold `hush`. The database is Derby, in Spark's JVM."""

import json
import uuid

import pytest

from tests.refresh.nightly import socrec

PROPERTIES = (
    *("--spark", "spark.executorEnv.DB_PASSWORD_PROD=hush-1"),
    *("--spark", "spark.hadoop.fs.azure.account.oauth2.refresh.token.ACCOUNT=hush-2"),
)
OPTIONS = ("--options", "dbtable=ratings", "--options", "OAuthPvtKey=hush-3")


@pytest.fixture(scope="module")
def database(spark, tmp_path_factory):
    """Its public address, and its URL. It refuses a wrong password."""
    jvm = spark.sparkContext._jvm
    jvm.System.setProperty("derby.stream.error.file", str(tmp_path_factory.mktemp("derby") / "log"))
    address = f"jdbc:derby:memory:{uuid.uuid4().hex}"
    url = f"{address};user=app;password=a&hush-4"
    connection = jvm.java.sql.DriverManager.getConnection(f"{url};create=true")
    statement = connection.createStatement()
    for sql in (
        'CREATE TABLE ratings ("user" VARCHAR(9), "item" VARCHAR(9), "rating" INT)',
        "INSERT INTO ratings VALUES ('ann', 'jug', 5), ('bob', 'jug', 4), ('bob', 'lamp', 5)",
        'CREATE TABLE friends ("user" VARCHAR(9), "friend" VARCHAR(9))',
        "INSERT INTO friends VALUES ('ann', 'bob')",
        "CALL SYSCS_UTIL.SYSCS_CREATE_USER('app', 'a&hush-4')",
    ):
        statement.execute(sql)
    # Derby asks for passwords from its next start.
    with pytest.raises(Exception, match="shutdown"):
        jvm.java.sql.DriverManager.getConnection(f"{url};shutdown=true")
    return address, url


@pytest.fixture
def run(spark, capsys, monkeypatch):
    monkeypatch.setattr("socrec_spark.app.job.start_session", lambda *_: spark)
    return lambda *words: (socrec(*words), "".join(capsys.readouterr()))


def leaks(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path for path in files if b"hush" in bytes(path) + path.read_bytes()]


def test_a_refresh_records_names_and_addresses_only(run, database, tmp_path):
    address, url = database
    status, printed = run(
        *("refresh", "--interactions", url, *OPTIONS, *PROPERTIES, "--model", "smd", "--no-gate"),
        *(
            "--social",
            url,
            "--social-options",
            "dbtable=friends",
            "--output",
            tmp_path,
            "--run-id",
            "a",
        ),
    )
    assert status == 0, printed
    assert "hush" not in printed and leaks(tmp_path) == []
    report = json.loads((tmp_path / "runs" / "a" / "report.json").read_text())
    assert report["settings"]["interactions"] == report["inputs"]["interactions"] == address
    assert report["settings"]["options"] == {"dbtable": "***", "OAuthPvtKey": "***"}
    assert report["settings"]["spark"]["spark.executorEnv.DB_PASSWORD_PROD"] == "***"


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_an_error_from_spark_repeats_no_value(run, database, tmp_path, log_format):
    status, printed = run(
        *("refresh", "--interactions", database[1], *OPTIONS, "--options", "fetchsize=hush-5"),
        *("--model", "md", "--output", tmp_path, "--run-id", "a", "--log-format", log_format),
    )
    assert status != 0 and "<fetchsize>" in printed
    assert "hush" not in printed and leaks(tmp_path) == []
    assert "<fetchsize>" in (tmp_path / "attempts" / "a" / "latest.json").read_text()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--options", "password:hush"], "--options number 1 has no ="),
        (["--options", "password", "hush"], "Word 3 after train belongs to no option"),
        (["--set", "spark=hush"], "spark: input should be"),
        (["--set", "model.password=hush"], "model: input should be"),
        (["--top-secret=hush"], "No such option"),
        (["--set", "rank=jdbc:db2://127.0.0.1/db:password=a hush;"], "'jdbc:db2://127.0.0.1/db'"),
        (["--social", "jdbc:h2:mem:a;PASSWORD=hush"] * 2, "two relationships are named"),
    ],
)
def test_a_mistake_in_the_settings_repeats_no_value(run, words, said):
    status, printed = run("train", *words)
    assert status == 2 and said in printed and "hush" not in printed


def test_show_connects_only_with_all_that_the_job_had(run, database, tmp_path):
    url = database[1]
    job = ("recommend", "--interactions", url, *OPTIONS, "--model", "md", "--output", tmp_path)
    assert run(*job)[0] == 0 and leaks(tmp_path) == []

    def show(*words):
        status, printed = run("show", tmp_path, "--user", "ann", *words)
        assert status == 0 and "lamp" in printed and "hush" not in printed, printed
        return printed

    assert "pass all of it as --interactions" in show()
    assert "pass --options dbtable=… --options OAuthPvtKey=…" in show("--interactions", url)
    assert "1 of 1 items" in show("--interactions", url, *OPTIONS)
    assert "authentication failure" in show("--interactions", url + "-wrong", *OPTIONS)

    # Earlier versions recorded every value whose name did not look secret.
    report = json.loads((tmp_path / "report.json").read_text())
    del report["shortened_inputs"]
    report["inputs"]["interactions"] = f"{database[0]};user=app;password=***"
    report["settings"]["options"] = {"dbtable": "ratings"}
    (tmp_path / "report.json").write_text(json.dumps(report))
    assert "pass all of it as --interactions" in show()
    assert "1 of 1 items" in show("--interactions", url)


def test_show_prints_the_list_though_the_input_has_gone(run, tmp_path):
    ratings, output = tmp_path / "ratings.csv", tmp_path / "out"
    ratings.write_text("user,item\nann,jug\nbob,jug\nbob,lamp\n")
    assert run("recommend", "--interactions", ratings, "--model", "md", "--output", output)[0] == 0
    moved = ratings.rename(tmp_path / "moved.csv")
    status, printed = run("show", output, "--user", "ann")
    assert status == 0 and "No history of user ann" in printed and "lamp" in printed
    assert "1 of 1 items" in run("show", output, "--user", "ann", "--interactions", moved)[1]
