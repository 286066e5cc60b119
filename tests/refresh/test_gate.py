import pytest

from socrec_spark.errors import GateError, NotFiniteError
from socrec_spark.job_settings.refresh import GateSettings
from socrec_spark.refresh.gate import LIST_ROWS, USERS_SERVED, Gate, list_sizes
from socrec_spark.refresh.validation import Quality
from tests.oracles import from_rows


def gate(baseline, **settings):
    """Against a run that passed this gate, and had the figures in `baseline`."""
    facts = {}
    Gate(GateSettings(), {}, facts)
    return Gate(GateSettings.parse(settings), facts | baseline, {})


def test_a_size_may_fall_by_the_stated_share_and_no_further():
    baseline = {"sizes": {"interactions": 1000}}
    gate(baseline).check_inputs({"interactions": 800, "edges in new": 0})
    gate(baseline, max_fall=0.5).check_inputs({"interactions": 500})
    gate(baseline, gate=False).check_inputs({"interactions": 1})
    with pytest.raises(GateError, match="interactions fell from 1,000 to 799"):
        gate(baseline).check_inputs({"interactions": 799})


def test_lists_that_were_asked_to_be_shorter_have_not_fallen():
    baseline = {"sizes": {LIST_ROWS: 2000, USERS_SERVED: 100}, "top": 20}
    gate(baseline).check_lists({LIST_ROWS: 500, USERS_SERVED: 100}, top=5)
    with pytest.raises(GateError, match="list rows fell"):
        gate(baseline).check_lists({LIST_ROWS: 500, USERS_SERVED: 100}, top=20)
    with pytest.raises(GateError, match="users served fell"):
        gate(baseline).check_lists({LIST_ROWS: 2000, USERS_SERVED: 50}, top=40)


def test_a_run_under_earlier_data_rules_is_compared_by_its_inputs_alone():
    sizes = {"interactions": 1000, LIST_ROWS: 2000}
    released = {"sizes": sizes, "top": 20, "quality": {"ndcg": 0.3, "users": 20_000}}
    upgraded = Gate(GateSettings(), released, {})
    upgraded.check_lists({LIST_ROWS: 1000}, top=20)
    upgraded.check_quality(Quality(0.2, 20_000))
    with pytest.raises(GateError, match="interactions fell"):
        upgraded.check_inputs({"interactions": 500})


def test_even_a_first_run_must_serve_somebody():
    with pytest.raises(GateError, match="no user has a list"):
        gate({}).check_lists({LIST_ROWS: 0}, top=20)


def test_a_fall_in_quality_must_be_both_large_and_beyond_chance():
    gate({"quality": {"ndcg": 0.3, "users": 50}}).check_quality(Quality(0.2, 50))
    many = {"quality": {"ndcg": 0.3, "users": 20_000}}
    gate(many).check_quality(Quality(0.28, 20_000))
    with pytest.raises(GateError, match=r"fell from 0\.3000 to 0\.2600"):
        gate(many).check_quality(Quality(0.26, 20_000))


@pytest.mark.parametrize("score", [float("nan"), float("inf"), float("-inf"), None])
def test_a_score_that_is_not_finite_is_found(spark, score):
    lists = from_rows(spark, [(1, 0.5, "model"), (2, score, "model")], "rank score source")
    with pytest.raises(NotFiniteError, match="1 of 2"):
        list_sizes(lists)
