"""The package as others install it. Its dependencies are borrowed from this environment."""

import os
import sys
import sysconfig
import venv
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.refresh.drivers import ROOT, run_to_the_end
from tests.refresh.nightly import SMALL_MODEL, Nightly

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def wheel(folder):
    run_to_the_end(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (built,) = folder.glob("socrec_spark-*.whl")
    return built


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize(
    "source",
    [pytest.param(wheel, marks=pytest.mark.slow), pytest.param(git_url, marks=pytest.mark.heavy)],
)
def test_an_installed_package_runs_outside_the_checkout(source, tmp_path):
    home, nightly = tmp_path / "venv", Nightly(tmp_path / "work")
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    run_to_the_end(*PIP, "--python", python, "install", "--no-deps", source(tmp_path))
    # A folder named in a .pth file has its own ignored, so the editable checkout stays out.
    (packages,) = home.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        return run_to_the_end(*command, cwd=nightly.folder, env=environment)

    found = run(python, "-c", "import socrec_spark; print(socrec_spark.__file__)")
    assert Path(found.strip()).is_relative_to(home)
    run(home / "bin" / "socrec", "recommend", *nightly.inputs, *SMALL_MODEL, "--output", "lists")
    assert pq.read_table(nightly.folder / "lists" / "recommendations").num_rows == 240 * 20
    # The page's template, and the like.
    tracked = run_to_the_end("git", "ls-files", "socrec_spark").split()
    assert [name for name in tracked if not (packages / name).exists()] == []
