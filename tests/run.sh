#!/bin/bash
# Installs what is missing, builds with ASan and UBSan, and runs the unit and system tests.
# Arguments go to pytest: tests/run.sh -k cancel
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh

build='build-test'
install_packages "${BUILD_PACKAGES[@]}" "${RUN_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
install_node_modules

cmake -S . -B $build -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG="-g1 -Og" \
    -DMUSTER_SANITIZE=ON -DMUSTER_TESTS=ON -DMUSTER_WERROR="${WERROR:-OFF}"
cmake --build $build
(cd $build && ctest --parallel "$(nproc)" --output-on-failure --timeout 300)

# The system tests mostly wait, so more of them run at once than there are cores.
MUSTER_BIN_DIR=$build/bin PATH=$PATH:/usr/sbin \
    /usr/bin/python3 -m pytest --numprocesses $(($(nproc) + 2)) --dist loadfile --durations 10 "$@"
