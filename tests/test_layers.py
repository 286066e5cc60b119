"""Each layer imports only those before it."""

import ast
import subprocess
import sys
from pathlib import Path

import socrec_spark

PACKAGE = Path(socrec_spark.__file__).parent
LAYERS = [
    *("errors", "schema", "secrets", "settings", "compat", "machine", "recorder", "kernels"),
    *("runtime", "storage", "data", "algebra", "graph", "metrics", "models", "job_settings"),
    *("spark", "evaluation", "refresh"),
    *("reports", "reproduction", "app", "__main__"),
]


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_layer_imports_a_later_one():
    wrong = []
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        layer = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for name in imports(file):
            root, _, rest = name.partition(".")
            if (
                root == "socrec_spark"
                and rest
                and LAYERS.index(rest.partition(".")[0]) > LAYERS.index(layer)
            ):
                wrong.append((str(file), name))
            if root == "pyspark" and layer in ("settings", "kernels"):
                wrong.append((str(file), name))
    assert not wrong


def test_help_and_wrong_settings_need_no_spark():
    script = """
import sys
from socrec_spark.app.cli import JOBS, main
for arguments in (["--help"], ["train", "--set", "rnak=3"], *([job, "--help"] for job in JOBS)):
    try:
        main(arguments)
    except SystemExit as stop:
        assert stop.code == (0 if "--help" in arguments else 2), arguments
assert not {"pyspark", "numba", "numpy"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--interactions" in done.stdout
