#!/bin/bash
# Asks six depots that disagree on everything, and shows one table, newest first.
set -euo pipefail
cd "$(dirname "$0")/../../.."
source deploy/demo/stage.sh
stage_open deploy/recipes/depots/muster.json "$@"

say "Ask every depot, and wait for the slow one."
show cat deploy/recipes/depots/task.json
show muster submit deploy/recipes/depots/task.json --wait

say "How each of them did."
show muster status depots

say "One table, with one way to write a time."
show muster result depots --format table

stage_end
