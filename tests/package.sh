#!/bin/bash
# Builds the last commit from a git URL, as a user would, and then runs tests/package against what `cmake --install`
# and the .deb put in place. All of it happens in a temporary folder outside the checkout. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/packages.sh
install_packages "${BUILD_PACKAGES[@]}" "${RUN_PACKAGES[@]}" "${DEB_PACKAGES[@]}" "${TEST_PACKAGES[@]}" git:git

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git -c advice.detachedHead=false clone --quiet --depth 1 "file://$PWD" "$work/source"
cmake -S "$work/source" -B "$work/build" --log-level=WARNING -DMUSTER_WERROR="${WERROR:-OFF}" >/dev/null
cmake --build "$work/build" --parallel "$(nproc)" >/dev/null
cmake --install "$work/build" --prefix "$work/prefix" >/dev/null
(cd "$work/build" && cpack -B "$work" >/dev/null)
rm -rf "$work/source" "$work/build" # Nothing that was installed may need them.

MUSTER_TEST_INSTALLS=$work PYTHONPATH=tests/system /usr/bin/python3 -m pytest tests/package "$@"
