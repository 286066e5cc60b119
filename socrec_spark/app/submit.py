"""Turns the arguments of `./spark-submit.sh` into a call of Spark's own spark-submit."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from socrec_spark.app import packing
from socrec_spark.app.jvm import launch_defaults, spark_conf_folder, spark_home
from socrec_spark.app.session import LOOPBACK
from socrec_spark.compat import CONNECT_UNSUPPORTED, is_local_master
from socrec_spark.errors import SettingsError, SocrecError
from socrec_spark.secrets import redact

USAGE = """usage: ./spark-submit.sh [spark-submit options] [--no-libraries] JOB [job options]
JOB is one of {jobs}, or the path of a Python script.
--no-libraries ships only this package, to nodes that already have what it imports."""

_SWITCHES = {"--verbose", "-v", "--supervise", "--load-spark-defaults", "--version"}
_PROPERTY_OF_OPTION = {
    "--archives": "spark.archives",
    "--deploy-mode": "spark.submit.deployMode",
    "--driver-java-options": "spark.driver.extraJavaOptions",
    "--driver-memory": "spark.driver.memory",
    "--master": "spark.master",
    "--remote": "spark.remote",
}


@dataclass
class Submission:
    """The command line, split at the job's name."""

    options: list[tuple[str, ...]] = field(default_factory=list)
    ship_libraries: bool = True
    job: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, arguments: Sequence[str], jobs: Path) -> "Submission":
        request, rest = cls(), list(arguments)
        while rest and rest[0].startswith("-"):
            option = rest.pop(0)
            if option == "--no-libraries":
                request.ship_libraries = False
            elif option in _SWITCHES:
                request.options.append((option,))
            elif "=" in option:
                request.options.append(tuple(option.split("=", 1)))
            elif rest:
                request.options.append((option, rest.pop(0)))
        # jobs/profile.py would hide the standard library's `profile`, which PySpark imports.
        scripts = {script.stem.removesuffix("_job"): script for script in jobs.glob("[!_]*.py")}
        if rest and rest[0] in scripts:
            request.job = [str(scripts[rest[0]]), *rest[1:]]
        elif rest and rest[0].endswith(".py"):
            request.job = rest
        else:
            problem = f"no job is named {rest[0]}\n" if rest else ""
            raise SettingsError(problem + USAGE.format(jobs=", ".join(sorted(scripts))))
        return request

    def values(self, *names: str) -> list[str]:
        return [option[-1] for option in self.options if option[0] in names]

    def properties(self) -> dict[str, str]:
        """What the user has set, in spark-submit's order of precedence."""
        files = [Path(name) for name in self.values("--properties-file")[-1:]]
        if not files or self.values("--load-spark-defaults"):
            files.insert(0, spark_conf_folder() / "spark-defaults.conf")
        properties = {"spark.master": os.environ.get("MASTER", "local[*]")}
        for file in filter(Path.exists, files):
            text = re.sub(r"\\\n\s*", "", file.read_text(encoding="utf-8"))
            properties.update(re.findall(r"(?m)^\s*(spark[^\s=:]+)[ \t=:]*(.*?)\s*$", text))
        for setting in self.values("--conf", "-c"):
            name, _, value = setting.partition("=")
            properties[name] = value
        for option, name in _PROPERTY_OF_OPTION.items():
            properties.update((name, value) for value in self.values(option))
        return properties


def plan(request: Submission) -> tuple[list[str], dict[str, str]]:
    """The spark-submit command, and its environment."""
    properties = request.properties()
    if "spark.remote" in properties or "SPARK_REMOTE" in os.environ:
        raise SettingsError(CONNECT_UNSUPPORTED)
    environment = {**os.environ, "SPARK_HOME": str(spark_home())}
    options = [word for option in request.options if option[0] != "--archives" for word in option]
    archives = [properties.get("spark.archives", "")]
    defaults = {"spark.pyspark.driver.python": sys.executable}
    ours = {}
    if is_local_master(properties["spark.master"]):
        environment.setdefault("SPARK_LOCAL_IP", LOOPBACK)
        defaults |= launch_defaults(properties)
    else:
        ours["spark.pyspark.python"] = f"./{packing.CODE_FOLDER}/python"
        archives += _shipped_archives(request, properties)
        if properties.get("spark.submit.deployMode") == "cluster":
            # The driver runs on a node too, where this machine's paths mean nothing.
            defaults.clear()
            environment.pop("PYSPARK_DRIVER_PYTHON", None)
    ours |= {name: value for name, value in defaults.items() if name not in properties}
    if any(archives):
        options += ["--archives", ",".join(filter(None, archives))]
    for name, value in ours.items():
        options += ["--conf", f"{name}={value}"]
    return [str(spark_home() / "bin" / "spark-submit"), *options, *request.job], environment


def _shipped_archives(request: Submission, properties: dict[str, str]) -> list[str]:
    archives = []
    if properties["spark.master"] == "yarn":
        # On YARN, --archives would displace these.
        archives.append(properties.get("spark.yarn.dist.archives", ""))
    interpreter = "python3"
    if request.ship_libraries:
        # Compiled libraries load only in the Python version that they were built for.
        interpreter += f".{sys.version_info.minor}"
        archives.append(f"{packing.pack_libraries().as_uri()}#{packing.LIBRARIES_FOLDER}")
    code = packing.pack_code(properties.get("spark.pyspark.python", interpreter))
    return [*archives, f"{code.as_uri()}#{packing.CODE_FOLDER}"]


def main(jobs: str, *arguments: str) -> None:
    try:
        command, environment = plan(Submission.parse(arguments, Path(jobs)))
    except SocrecError as error:
        print(redact(str(error)), file=sys.stderr)
        sys.exit(error.exit_status)
    os.execve(command[0], command, environment)


if __name__ == "__main__":
    main(*sys.argv[1:])
