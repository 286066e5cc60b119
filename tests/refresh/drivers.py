"""Jobs in processes of their own, to watch and to kill."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
# Tiny jobs never repay the optimising compiler's time.
QUICK_JVM = "-XX:TieredStopAtLevel=1"


def run_to_the_end(*command, cwd=ROOT, env=None):
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


class Driver:
    """A job with `--log-format json`, in a process group of its own."""

    def __init__(self, command, env):
        self.lines = []
        self.process = subprocess.Popen(
            [*map(str, command), "--log-format", "json"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=env,
            start_new_session=True,
        )

    def wait_for(self, matches):
        for line in self.process.stdout:
            self.lines.append(line)
            if line.startswith('{"time"') and matches(json.loads(line)):
                return
        raise AssertionError("the job ended first:\n" + "".join(self.lines[-40:]))

    def finish(self):
        """All that it printed, once it has succeeded."""
        self.lines += self.process.stdout
        assert self.process.wait() == 0, "".join(self.lines[-60:])
        return "".join(self.lines)

    def signal(self, number):
        """Signal the whole group, as a terminal or a scheduler does. Returns the exit status."""
        os.killpg(self.process.pid, number)
        self.lines += self.process.stdout
        return self.process.wait()

    def kill(self):
        """As a power cut: neither the job nor its JVM gets to tidy up."""
        job = psutil.Process(self.process.pid)
        # The job is stopped first, so that it cannot answer its JVM's death.
        job.suspend()
        for member in [*job.children(recursive=True), job]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        return self.process.wait()


@contextmanager
def driver(command, env=None):
    started = Driver(command, env)
    try:
        yield started
    finally:
        if started.process.returncode is None:
            started.kill()
        started.process.stdout.close()
