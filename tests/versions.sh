#!/bin/bash
# Runs the tests against other servers than the distribution's: the oldest Redis that conda-forge has from 6.2 on, its
# newest, and its newest Valkey. Needs micromamba. Arguments go to pytest: tests/versions.sh -k cluster
set -euo pipefail
cd "$(dirname "$0")/.."

servers=${MUSTER_TEST_SERVERS:-$PWD/build-servers}
report=()
status=0

if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba: https://mamba.readthedocs.io" >&2
    exit 2
fi

oldest_redis() {
    micromamba search --channel conda-forge --json 'redis-server>=6.2' | python3 -c '
import json, sys
versions = {package["version"] for package in json.load(sys.stdin)["result"]["pkgs"]}
print(min(versions, key=lambda version: [int(part) for part in version.split(".")]))'
}

# test_against FOLDER PACKAGE PYTEST_ARGUMENT…
test_against() {
    local prefix=$servers/$1 server verdict=passed
    server=$prefix/bin/${2%=*}
    [[ -x $server ]] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$2"
    MUSTER_TEST_REDIS_SERVER=$server tests/run.sh "${@:3}" || { verdict=FAILED status=1; }
    report+=("$verdict: $("$server" --version | cut -d' ' -f1-3)")
}

test_against oldest "redis-server=$(oldest_redis)" "$@"
test_against newest redis-server "$@"
test_against valkey valkey-server "$@"

printf '%s\n' "${report[@]}"
exit $status
