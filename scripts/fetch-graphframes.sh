#!/usr/bin/env bash
# Fetch the GraphFrames jars that fit the installed Spark, and print them as --jars takes them.
# Needs Maven. PYTHON names the interpreter that has socrec-spark; the default is .venv's.
set -euo pipefail

root="$(cd "$(dirname "$0")/.." && pwd)"
repository="${MAVEN_REPOSITORY:-$HOME/.m2/repository}"
coordinates="$("${PYTHON:-$root/.venv/bin/python}" -c \
    'from socrec_spark.spark.analytics.jars import offline_coordinates; print(*offline_coordinates())')"

jars=()
for coordinate in $coordinates; do
    IFS=: read -r group artifact version <<<"$coordinate"
    jar="$repository/${group//.//}/$artifact/$version/$artifact-$version.jar"
    if [[ ! -f "$jar" ]]; then
        mvn --quiet --batch-mode dependency:get -Dtransitive=false \
            -Dartifact="$coordinate" -Dmaven.repo.local="$repository" >&2
    fi
    jars+=("$jar")
done
(IFS=,; echo "${jars[*]}")
