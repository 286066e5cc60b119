"""/proc/self/cwd is one path that leads each process to a folder of its own, as on two hosts."""

import json

import pytest

pytestmark = pytest.mark.cluster

JOB = """
import contextlib, io, json, os
from socrec_spark import MD, SocrecError
from socrec_spark.app.cli import main
from socrec_spark.app.session import start_session
from socrec_spark.storage.output import write_table
from socrec_spark.storage.paths import Location

spark = start_session("unshared", None, {})
shared, unshared = os.getcwd(), "/proc/self/cwd"

def command(line):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            main(line.split())
        except SystemExit as stop:
            return [stop.code, said.getvalue()]

def call(function):
    try:
        function()
    except SocrecError as error:
        return [error.exit_status, str(error)]

links = f"links --social {shared}/edges.txt"
ratings = spark.range(6).selectExpr("id % 3 user", "id % 4 item")
seen = {
    "shared": command(f"{links} --output {shared}/links --output-format csv"),
    "output": command(f"{links} --output {unshared}/links --overwrite"),
    "work-dir": command(f"{links} --output {shared}/other --work-dir {unshared}/work"),
    "refresh": command(
        f"refresh --interactions {shared}/edges.txt --model md --output {unshared}/store"
    ),
    "save": call(lambda: MD().fit(ratings).save(f"{unshared}/model")),
    "work_dir": call(lambda: MD(plan="join", work_dir=f"{unshared}/work").fit(ratings)),
    "rows": call(lambda: write_table(ratings, Location(spark, f"{unshared}/rows"))),
}
print(json.dumps(seen))
"""


def test_a_folder_that_executors_do_not_share_is_refused_before_any_work(cluster, tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    (tmp_path / "edges.txt").write_text("1 2\n2 3\n")
    done = cluster.submit("job.py", cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen.pop("shared")[0] == 0
    status, said = seen.pop("rows")
    assert status == 1 and "6 rows were written" in said and "finds 0" in said
    for name, (status, said) in seen.items():
        assert status == 2 and "cannot read it" in said and "read" not in said.splitlines(), name
    parts = (tmp_path / "links" / "links").glob("part-*")
    assert sum(len(part.read_text().splitlines()[1:]) for part in parts) == 2
    assert not (tmp_path / "other").exists() and not (tmp_path / "model").exists()
    assert not (tmp_path / "store" / "CURRENT").exists()
