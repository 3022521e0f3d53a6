#!/bin/bash
# Runs each libFuzzer target in turn, under ASan and UBSan: tests/fuzz/run.sh [SECONDS_EACH [NAME...]]
# The corpus grows in build-fuzz/corpus/. An input that fails is kept in build-fuzz/findings/.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/packages.sh

seconds=${1:-60}
names=("${@:2}")
if ((${#names[@]} == 0)); then
    mapfile -t names < <(basename --suffix .txt tests/fuzz/seeds/*.txt)
fi

build='build-fuzz'
install_packages "${BUILD_PACKAGES[@]}" clang libclang-rt-dev ninja-build
cmake -S . -B $build -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_C_FLAGS_DEBUG="-g1 -O1" -DMUSTER_SANITIZE=ON -DMUSTER_FUZZ=ON
cmake --build $build --target "${names[@]/#/fuzz_}"

mkdir -p $build/findings
status=0
for name in "${names[@]}"; do
    corpus=$build/corpus/$name
    mkdir -p "$corpus"
    number=0
    while IFS= read -r seed; do
        number=$((number + 1))
        printf '%s' "$seed" >"$corpus/seed-$number"
    done <"tests/fuzz/seeds/$name.txt"

    log=$build/$name.log
    if "$build/bin/fuzz_$name" -max_total_time="$seconds" -timeout=10 -artifact_prefix="$build/findings/$name-" \
        "$corpus" 2>"$log"; then
        echo "$name: $(tail -n 1 "$log")"
    else
        tail -n 40 "$log"
        echo "$name: FAILED; see $log"
        status=1
    fi
done
exit $status
