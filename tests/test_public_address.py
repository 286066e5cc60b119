import pytest

from socrec_spark.secrets import public_address, redact_message, withholding


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("jdbc:sqlserver://host:1433;user=u;password=a&b", "jdbc:sqlserver://host:1433"),
        ("jdbc:sqlserver://host\\one;user=u@corp;password={a;b@c}", "jdbc:sqlserver://host\\one"),
        ("jdbc:teradata://host/USER=u,PASSWORD=p", "jdbc:teradata://host"),
        ("jdbc:db2://host:50000/db:user=u;password=p;", "jdbc:db2://host:50000/db"),
        ("jdbc:oracle:thin:u/p@host", "jdbc:oracle:thin:@host"),
        ('jdbc:oracle:thin:u/"p@q"@//host:1521/db?a=b', "jdbc:oracle:thin:@//host:1521/db"),
        ("jdbc:oracle:thin:u/p;q@host", "jdbc:oracle:thin:"),
        ("jdbc:oracle:thin:u/p@(DESCRIPTION=(HOST=h))", "jdbc:oracle:thin:@"),
        ("jdbc:postgresql://[::1]:5432/db?password=a@b/c", "jdbc:postgresql://[::1]:5432/db"),
        ("jdbc:mysql:replication://u:p@host/db", "jdbc:mysql:replication://host/db"),
        ("jdbc:mysql://u:p?q@host/db", "jdbc:mysql://"),
        ("jdbc:mysql://u:p@q;r@host/db", "jdbc:mysql://"),
        ("jdbc:mysql://(host=h,password=p)/db", "jdbc:mysql://"),
        ("jdbc:bigquery://https://host:443;OAuthPvtKey=k", "jdbc:bigquery://"),
        ("jdbc:derby:/data/db;bootPassword=p", "jdbc:derby:/data/db"),
        ("jdbc:vendor:Key=k;Other=o", "jdbc:vendor:"),
        ("s3a://key:sec/ret@bucket/x", "s3a://bucket/x"),
        ("s3a://key:12/ret=@bucket/day=1", "s3a://bucket/day=1"),
        ("postgresql://me:p@ss@db:5432/x", "postgresql://db:5432/x"),
        ("https://token@host/x?token", "https://host/x"),
        ("https://host/x?sv=1&sig=a/b%3D", "https://host/x"),
        ("wasbs://data@account.example/x?sv=1&sig=a", "wasbs://data@account.example/x"),
        ("abfss://u:p@account.example/x", "abfss://account.example/x"),
    ],
)
def test_a_url_keeps_only_scheme_host_and_path(url, expected):
    assert public_address(url) == expected
    assert public_address(expected) == expected


@pytest.mark.parametrize(
    "path",
    [
        "data/part-?.csv",
        "/data/what?/a=b;c@d/2024-01-01T02:30:00",
        "file:/data/a?.csv",
        "file:///data/a@b/day=1",
        "table:shop.ratings",
        "hdfs://host:8020/a@b",
        "s3a://bucket/2024-0?/day=1/part-?.csv",
        "abfss://data@account.example/x",
    ],
)
def test_a_path_without_secrets_is_left_alone(path):
    assert public_address(path) == path


def test_a_named_url_is_withheld_as_a_bare_one_is():
    named = "pals=jdbc:derby:/data/db;create=my s3cret"
    assert public_address(named) == "pals=jdbc:derby:/data/db"
    with withholding({"social": (named,)}):
        assert redact_message("invalid value 'my s3cret'") == "invalid value '***'"
