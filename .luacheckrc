-- Scripts run in Redis's Lua 5.1. `require` is resolved at build time.
std = "lua51"
read_globals = {"redis", "KEYS", "ARGV", "struct", "bit", "cjson", "cmsgpack"}
max_line_length = 120
