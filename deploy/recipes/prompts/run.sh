#!/bin/bash
# Sends a file of prompts to a slow model, four at a time, and checks each answer.
set -euo pipefail
cd "$(dirname "$0")/../../.."
source deploy/demo/stage.sh
export MUSTER_SECRET_LLM=demo-llm-token
stage_open deploy/recipes/prompts/muster.json "$@"

say "One prompt for each line of the file."
show cat deploy/recipes/prompts/task.json
show muster submit deploy/recipes/prompts/task.json --wait --items deploy/recipes/prompts/reviews.txt

say "The long review's first answer was cut short, so it took two attempts."
show muster status moods

say "The model's JSON, in the order of the file."
show muster result moods --format table

stage_end
