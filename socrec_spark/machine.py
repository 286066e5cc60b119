"""What this machine offers: cores, memory and Java."""

import math
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import psutil

from socrec_spark.errors import SocrecError

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [line.split() for line in _limits("", "cpu.max")]
    quotas += map(
        list,
        zip(_limits("cpu", "cpu.cfs_quota_us"), _limits("cpu", "cpu.cfs_period_us"), strict=True),
    )
    shares = [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdigit()]
    return min([cores or 1, *shares])


def usable_memory() -> int:
    """Bytes of memory, or a container's or batch scheduler's limit if that is less."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(int(text) for text in limits if text.isdigit())])


def oldest_java(spark_version: tuple[int, ...]) -> int:
    return 17 if spark_version >= (4, 0) else 11


def newest_java(spark_version: tuple[int, ...]) -> int | None:
    """The newest Java that this Spark runs on, where we know it."""
    return {(3, 5): 17, (4, 0): 21, (4, 1): 21}.get((spark_version[0], spark_version[1]))


def check_java(spark_version: tuple[int, ...]) -> str:
    """Refuse a Java that this Spark cannot use. Returns its description of itself."""
    home = os.environ.get("JAVA_HOME")
    java = str(Path(home, "bin", "java")) if home else "java"
    oldest, newest = oldest_java(spark_version), newest_java(spark_version)
    spark = ".".join(map(str, spark_version))
    remedy = f"install Java {newest or oldest} (OpenJDK or Temurin) and point JAVA_HOME at it"
    try:
        description = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    except OSError:
        description = ""
    found = re.search(r'version "(?:1\.)?(\d+)', description)
    if not found:
        raise SocrecError(f"no Java found {f'at {java}' if home else 'on PATH'}: {remedy}")
    version = int(found[1])
    if version < oldest:
        raise SocrecError(f"Java {version} is too old for Spark {spark}: {remedy}")
    if newest and version > newest:
        raise SocrecError(f"Java {version} is too new for Spark {spark}: {remedy}")
    return description[found.start() :]


def _limits(controller: str, name: str) -> Iterator[str]:
    """A setting of our cgroup and of those above it. Version 2's controller has no name."""
    memberships = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in memberships):
        if controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                if (setting := _CGROUPS / controller / group / name).exists():
                    yield setting.read_text().strip()
