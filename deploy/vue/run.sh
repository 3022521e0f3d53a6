#!/bin/bash
# Runs the depots recipe behind the Vue page, until Ctrl-C.
set -euo pipefail
cd "$(dirname "$0")/../.."
source deploy/demo/stage.sh
read_options "$@"
install_node_modules

page_port=$(free_port)
page=http://127.0.0.1:$page_port
dispatcher_flags+=(--cors-origin "$page")
stage_open deploy/recipes/depots/muster.json --stay
start page python3 -B deploy/vue/serve.py --port "$page_port" --api "http://$listen"

say "Open the page at $page/"
stage_end
