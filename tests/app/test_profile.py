import subprocess
import sys

import networkx as nx
import pandas as pd
import pytest

from socrec_spark.reports import profile
from socrec_spark.spark.analytics.graphframes import network_graphframe
from socrec_spark.spark.analytics.jars import coordinate
from tests.evaluation.studies import HOSTILE, run_job, write_rows
from tests.oracles import from_rows

LINKS = [(1, 2), (2, 3), (3, 1), (3, 4), (4, 5), (10, 11)]


@pytest.mark.slow
def test_the_profile_equals_networkx_and_keeps_the_ids_type(graphframes_jars, spark, tmp_path):
    pd.DataFrame(LINKS, columns=["user", "friend"]).to_parquet(tmp_path / "social.parquet")
    report, printed = run_job(
        "profile",
        tmp_path / "out",
        social={HOSTILE: str(tmp_path / "social.parquet")},
        interactions=write_rows(tmp_path / "ratings.tsv", [(1, 7, 5), (2, 7, 4), (99, 7, 3)]),
        jars=graphframes_jars,
    )
    before = nx.Graph(LINKS)
    for stage, graph in {"before": before, "after": nx.power(before, 2)}.items():
        assert report["graph"]["relationships"][HOSTILE][stage] == pytest.approx(
            {
                "users": 7,
                "links": graph.size(),
                "density": nx.density(graph),
                "mean_degree": 2 * graph.size() / 7,
                "components": 2,
                "largest_component": 5,
                "triangles": sum(nx.triangles(graph).values()) / 3,
            }
        )
    assert report["graph"]["overlap"] == {"both": 2, "only_interactions": 1, "only_social": 5}
    assert report["graph"]["degrees"] == {"1": 3, "2-3": 4}
    assert "With friends only: 5" in printed
    users = pd.read_parquet(tmp_path / "out" / "users").set_index("user")
    assert users.degree.to_dict() == dict(before.degree)
    assert users.pagerank.to_dict() == pytest.approx(nx.pagerank(before), abs=1e-4)
    assert users.component[11] == users.community[11] == 10

    report["graph"]["central_users"][0]["user"] = HOSTILE
    page = profile.page(report).to_html()
    assert "<script" not in page
    assert page.count("&lt;script&gt;") >= 3


def test_raw_frames_give_the_cleaned_network_as_a_graphframe(graphframes_jars, spark):
    plays = from_rows(spark, [(1, "x", 2), (1, "x", 3)], "member song plays")
    friends = from_rows(spark, [(1, 2), (1, 1)], "user friend")
    columns = {"user": "member", "item": "song", "value": "plays"}
    graph = network_graphframe(plays, friends, columns=columns, values="count")
    assert sorted(graph.edges.collect()) == [
        ("user:1", "item:x", "interaction", 5.0),
        ("user:1", "user:2", "social", 1.0),
        ("user:2", "user:1", "social", 1.0),
    ]


@pytest.mark.slow
def test_a_jar_that_cannot_be_fetched_gives_the_coordinate_and_no_trace(tmp_path):
    (tmp_path / "ivy.xml").write_text(
        '<ivysettings><settings defaultResolver="empty"/><resolvers><filesystem name="empty">'
        f'<artifact pattern="{tmp_path}/[artifact].[ext]"/></filesystem></resolvers></ivysettings>'
    )
    options = [
        f"--social={write_rows(tmp_path / 'social.tsv', LINKS)}",
        f"--spark=spark.jars.ivySettings={tmp_path / 'ivy.xml'}",
        f"--spark=spark.jars.ivy={tmp_path / 'ivy'}",
        f"--output={tmp_path / 'out'}",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "socrec_spark", "profile", *options], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert coordinate() in done.stderr
    assert "--jars" in done.stderr
    assert "Traceback" not in done.stderr
    assert "Exception" not in done.stderr
