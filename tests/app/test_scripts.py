import os
import shutil
import subprocess
import sys
import tarfile
from importlib import metadata
from pathlib import Path

import pytest

from socrec_spark.app import packing
from socrec_spark.app.submit import Submission, plan
from socrec_spark.errors import SettingsError

ROOT = Path(__file__).parents[2]
# Stands in for Python and for all that it would install, and notes how it was called.
RECORDING_PYTHON = """#!/bin/sh
echo "$*" >> "$CALLS"
if [ "$2" = venv ]; then mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; cp "$0" "$3/bin/socrec"; fi
"""


class Checkout:
    def __init__(self, folder):
        self.root, self.tools, self.calls = folder / "a project", folder / "bin", folder / "calls"
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        for name in (
            "demo.sh",
            "test.sh",
            "spark-submit.sh",
            "requirements.lock",
            "pyproject.toml",
        ):
            shutil.copy(ROOT / name, self.root)
        self.tools.mkdir()
        for tool in ("bash", "cat", "cksum", "cp", "dirname", "mkdir"):
            (self.tools / tool).symlink_to(shutil.which(tool))

    def install(self, name, script):
        (self.tools / name).write_text(script)
        (self.tools / name).chmod(0o755)

    def install_java(self, version):
        self.install("java", f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")

    def run(self, script, *arguments, **variables):
        self.calls.write_text("")
        environment = {"PATH": str(self.tools), "CALLS": str(self.calls), **variables}
        command = [self.root / script, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("script", ["demo.sh", "test.sh", "spark-submit.sh"])
@pytest.mark.parametrize(
    ("java", "complaint"),
    [
        (None, "No Java"),
        ("1.8.0", "Java 8 is too old"),
        ("11.0.2", "too old for Spark 4.1"),
        ("25", "too new"),
        ("17.0.2", "No Python"),
    ],
)
def test_a_missing_tool_gets_one_line_before_any_set_up(tmp_path, script, java, complaint):
    checkout = Checkout(tmp_path)
    checkout.install("python3", "#!/bin/sh\nexit 1\n")
    if java:
        checkout.install_java(java)
    done = checkout.run(script)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and complaint in line and "install" in line
    assert not (checkout.root / ".venv").exists()


def test_java_11_is_left_to_the_spark_in_spark_home(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.install_java("11.0.2")
    checkout.install("python3", RECORDING_PYTHON)
    assert checkout.run("spark-submit.sh", "links", SPARK_HOME="/opt/spark").returncode == 0
    assert "socrec_spark.app.submit" in checkout.calls.read_text()


def test_ci_fails_without_the_data_sets(tmp_path):
    checkout = Checkout(tmp_path)
    shutil.copytree(ROOT / ".ci", checkout.root / ".ci")
    done = checkout.run(".ci/run")
    assert done.returncode == 1 and "SOCREC_DATA" in done.stderr


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--no-skips"], 1)])
def test_a_skipped_real_data_test_fails_only_on_request(options, status):
    environment = {name: value for name, value in os.environ.items() if name != "SOCREC_DATA"}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *options]
    command += ["tests/refresh/test_job_files.py"]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == status and "SOCREC_DATA does not name" in done.stdout


def test_the_environment_is_reused_until_the_lock_changes(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.install_java("21")
    checkout.install("python3", RECORDING_PYTHON)
    checkout.run("test.sh", "-k", "x")
    assert "pip install" in checkout.calls.read_text()
    assert checkout.calls.read_text().endswith("-m pytest -k x\n")
    checkout.run("demo.sh", "--seed", "2")
    assert checkout.calls.read_text() == "demo --seed 2\n"
    (checkout.root / "requirements.lock").write_text("changed")
    checkout.run("demo.sh")
    assert "pip install" in checkout.calls.read_text()


@pytest.fixture
def submit(tmp_path, monkeypatch):
    """Returns the values that the planned command gives to an option, or all its words."""
    (tmp_path / "links.py").touch()
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    monkeypatch.setattr(packing, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(packing, "pack_libraries", lambda: tmp_path / "libraries.tar.gz")
    return lambda *arguments: plan(Submission.parse(arguments, tmp_path))[0][1:]


def archives_in(command):
    archives = command[command.index("--archives") + 1].split(",")
    return [archive.rpartition("#")[2] for archive in archives]


def test_a_local_master_packs_nothing_and_options_pass_through(submit, tmp_path):
    command = submit("--verbose", "--name", "links", "--py-files=a.py", "links", "--top", "$x y")
    assert command[:5] == ["--verbose", "--name", "links", "--py-files", "a.py"]
    assert command[-3:] == [str(tmp_path / "links.py"), "--top", "$x y"]
    assert "--archives" not in command and "--master" not in command
    assert not (tmp_path / "cache").exists()


def test_a_cluster_gets_our_archives_beside_the_users_and_no_sizes(submit):
    command = submit("--master", "yarn", "--archives", "mine.zip#mine", "links")
    assert archives_in(command) == ["mine", "socrec-libraries", "socrec"]
    assert f"spark.pyspark.driver.python={sys.executable}" in command
    assert not any("memory" in word for word in command if word.startswith("spark."))


@pytest.mark.parametrize(
    "options", [["yarn.properties"], ["kubernetes.properties", "--master", "k8s://cluster"]]
)
def test_in_cluster_mode_the_driver_uses_the_shipped_python(submit, options):
    file, *rest = options
    command = submit("--properties-file", str(ROOT / "conf" / "spark" / file), *rest, "links")
    assert [word for word in command if word.startswith("spark.pyspark")] == [
        "spark.pyspark.python=./socrec/python"
    ]


def test_the_clusters_defaults_count_and_libraries_may_stay_home(submit, tmp_path):
    (tmp_path / "spark-defaults.conf").write_text(
        "spark.master = yarn\nspark.pyspark.python /opt/ml/python\n"
        "spark.yarn.dist.archives a.zip#a,\\\n  b.zip#b\n"
    )
    assert archives_in(submit("--no-libraries", "links")) == ["a", "b", "socrec"]
    with tarfile.open(*(tmp_path / "cache").iterdir()) as code:
        assert "socrec_spark/app/submit.py" in code.getnames()
        assert b'exec /opt/ml/python "$@"' in code.extractfile("python").read()


def test_packed_libraries_supply_distutils_where_python_has_none(tmp_path, monkeypatch):
    setuptools = {"setuptools": metadata.distribution("setuptools")}
    monkeypatch.setattr(packing, "CACHE", tmp_path)
    monkeypatch.setattr(packing, "_requirements_of", lambda _: setuptools)
    subprocess.run(["tar", "xf", packing.pack_libraries()], cwd=tmp_path, check=True)
    script = "import distutils.version as v; print(v.LooseVersion('15.0') > '4.0', v.__file__)"
    found = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=tmp_path, text=True)
    assert found.split() == ["True", str(tmp_path / "distutils" / "version.py")]


def test_code_is_packed_again_only_when_it_changes(tmp_path, monkeypatch):
    source = tmp_path / "socrec_spark" / "__init__.py"
    source.parent.mkdir()
    source.write_text("")
    monkeypatch.setattr(packing, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(packing.socrec_spark, "__file__", str(source))
    first = packing.pack_code("python3")
    inode = first.stat().st_ino
    assert packing.pack_code("python3").stat().st_ino == inode
    source.write_text("changed = True")
    assert packing.pack_code("python3") != first


@pytest.mark.parametrize("arguments", [[], ["--help"], ["--master", "local", "lynx"]])
def test_without_a_known_job_the_usage_lists_them(submit, arguments):
    with pytest.raises(SettingsError, match="JOB is one of links"):
        submit(*arguments)


def test_no_job_script_hides_a_standard_module(submit, tmp_path):
    assert not {script.stem for script in ROOT.glob("jobs/*.py")} & sys.stdlib_module_names
    (tmp_path / "profile_job.py").touch()
    assert submit("profile")[-1] == str(tmp_path / "profile_job.py")
