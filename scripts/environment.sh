# Sourced by the scripts at the top of the project. Checks Java and Python, makes the virtual
# environment or brings it up to date with the lock file, and sets $root and $venv.
# shellcheck shell=bash

root="$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
venv="${SOCREC_VENV:-$root/.venv}"

fail() {
    echo "$1" >&2
    exit 1
}

check_java() {
    local remedy="install Java 21 or 17 (OpenJDK or Temurin) and point JAVA_HOME at it"
    local pattern='version "(1\.)?([0-9]+)' description
    description="$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1)" || true
    [[ "$description" =~ $pattern ]] || fail "No Java found${JAVA_HOME:+ in $JAVA_HOME}: $remedy."
    local version="${BASH_REMATCH[2]}"
    ((version >= 11)) || fail "Java $version is too old: $remedy."
    # The locked Spark's limits. Another Spark, named by SPARK_HOME, is checked when a job starts.
    [[ -z "${SPARK_HOME:-}" ]] || return 0
    ((version >= 17)) || fail "Java $version is too old for Spark 4.1: $remedy."
    ((version <= 21)) || fail "Java $version is too new for Spark 4.1: $remedy."
}

create_environment() {
    local python
    for python in "${PYTHON:-python3}" python3.11 python3.12 python3.13 python3.14; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
        "$python" -c 'import ensurepip' 2>/dev/null ||
            fail "$python cannot make environments: install its venv package (python3-venv)."
        "$python" -m venv "$venv"
        return
    done
    fail "No Python 3.11 or newer found: install one, or point PYTHON at it."
}

update_environment() {
    local stamp="$venv/socrec-installed" wanted
    wanted="$root $(cat "$root/requirements.lock" "$root/pyproject.toml" | cksum)"
    [[ -f "$stamp" && "$(<"$stamp")" == "$wanted" ]] && return
    echo "Setting up $venv; this takes a few minutes, once." >&2
    local install=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
    "${install[@]}" --requirement "$root/requirements.lock" >&2
    "${install[@]}" --no-deps --editable "$root" >&2
    # Jobs only start later without it.
    "$venv/bin/python" -m socrec_spark.app.prepare >/dev/null 2>&1 || true
    echo "$wanted" >"$stamp"
}

check_java
[[ -x "$venv/bin/python" ]] || create_environment
update_environment
