import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
WORKER = """
import os, sys, time
from pathlib import Path
from socrec_spark.kernels.jit import kernel

@kernel
def half(number):
    return number / 2

def replace_together(source, target, replace=os.replace):
    # Each has looked at the cache before either changes it.
    Path(f"ready-{sys.argv[1]}").touch()
    while len(list(Path().glob("ready-*"))) < 2:
        time.sleep(0.01)
    replace(source, target)

os.replace = replace_together
print(*(half(eval(number)) for number in sys.argv[1:]), half.stats.cache_hits.total())
"""


def test_workers_that_compile_at_once_both_leave_their_own_code(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(ROOT)}

    def start(*numbers):
        command = [sys.executable, "worker.py", *numbers]
        return subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        )

    def printed(worker):
        try:
            return worker.communicate(timeout=120)[0].split()
        finally:
            worker.kill()

    assert list(map(printed, [start("3"), start("5.0")])) == [["1.5", "0"], ["2.5", "0"]]
    assert printed(start("3", "5.0")) == ["1.5", "2.5", "2"]
