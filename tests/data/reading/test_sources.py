import pytest

from socrec_spark.errors import SettingsError
from socrec_spark.settings.data import DataSettings
from socrec_spark.settings.sources import InputSettings, Source, reads


@reads("interactions", "social")
class Inputs(InputSettings):
    interactions: str
    """The ratings."""


def test_each_input_has_its_own_options_and_shares_the_rest():
    given = {"interactions": "a", "header": True, "social_delimiter": "tab", "encoding": "cp1252"}
    inputs = Inputs.parse(given)
    assert inputs.source("interactions") == Source("a", header=True, encoding="cp1252")
    assert inputs.source("social", "b") == Source("b", "social", delimiter="tab", encoding="cp1252")
    assert all(field.description for field in Inputs.model_fields.values())


def test_a_source_knows_what_its_values_are():
    class Training(Inputs, DataSettings):
        pass

    assert Training.parse({"interactions": "a"}).source("interactions").values == "rating"
    assert Inputs.parse({"interactions": "a"}).source("interactions").values is None


def test_all_problems_are_reported_at_once():
    given = {"columns": "user,items,user", "social_columns": "user=a,friend", "encoding": "utf-9"}
    with pytest.raises(SettingsError) as caught:
        Inputs.parse({"interactions": "a", **given})
    for part in ("did you mean item", "given twice", "item is needed", "--social-columns", "utf-9"):
        assert part in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:postgresql://db/shop?user=a&password=secret",
        "jdbc:mysql://a:secret@db/shop",
        "jdbc:oracle:thin:a/secret@db",
        "jdbc:sqlserver://db;password=secret",
        "jdbc:sqlserver://db;user=a;password=x&secret",
        "jdbc:teradata://db/USER=a,PASSWORD=secret",
        "jdbc:db2://db:50000/shop:user=a;password=secret;",
        "s3a://key:secret@db/ratings.csv",
    ],
)
def test_messages_hold_no_password(url):
    assert "secret" not in Source(url).label
    assert "db" in Source(url).label.removeprefix("jdbc")
