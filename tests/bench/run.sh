#!/bin/bash
# Installs what is missing, builds Muster for release, and runs the benchmark. --help lists workloads and options.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh

build='build-bench'
install_packages "${BUILD_PACKAGES[@]}" "${RUN_PACKAGES[@]}" "${BENCH_PACKAGES[@]}"
cmake -S . -B $build --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DMUSTER_BENCH=ON >/dev/null
echo "Building into $build" >&2
cmake --build $build --parallel "$(nproc)" >/dev/null

MUSTER_BIN_DIR=$build/bin PYTHONPATH=tests/system exec /usr/bin/python3 tests/bench/main.py "$@"
