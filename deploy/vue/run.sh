#!/bin/bash
# Runs the depots recipe behind the Vue page, until Ctrl-C.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/demo/stage.sh
read_options "$@"
install_node_modules

page_port=$(free_port)
export MUSTER_CORS_ORIGIN=http://127.0.0.1:$page_port
stage_open deploy/recipes/depots/muster.json --stay
start page python3 -B deploy/vue/serve.py --port "$page_port" --api "http://$listen"

say "Open the page at $MUSTER_CORS_ORIGIN/"
stage_end
