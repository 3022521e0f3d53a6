#!/bin/sh
# man-pages.sh OUTPUT_FOLDER PROGRAM…: writes a man page for each program and each of its subcommands, from --help.
set -eu
here=$(dirname "$0")
output=$1
shift

# page PROGRAM [SUBCOMMAND…]
page() {
    help=$("$@" --help)
    title=$(shift && echo "$name" "$@" | tr ' ' -)
    printf '%s\n' "$help" | awk -v title="$title" -v version="$version" -f "$here/man-page.awk" >"$output/$title.1"
    for command in $(printf '%s\n' "$help" | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p'); do
        page "$@" "$command"
    done
}

mkdir -p "$output"
for program in "$@"; do
    name=$(basename "$program")
    version=$("$program" --version | cut -d' ' -f2)
    page "$program"
done
