#!/bin/bash
# Lists a day's orders from a paged API, then fetches each one's details.
set -euo pipefail
cd "$(dirname "$0")/../../.."
source deploy/demo/stage.sh
export MUSTER_SECRET_SHOP=demo-shop-token
stage_open deploy/recipes/orders/muster.json "$@"

say "List the orders, three to a page, and fetch each one."
show cat deploy/recipes/orders/task.json
show muster submit deploy/recipes/orders/task.json --wait

say "Subtask 0 is the list. Each of its rows became another."
show muster status orders

say "The details, in the order of the list."
show muster result orders --format table

stage_end
