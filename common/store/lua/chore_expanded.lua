-- chore_expanded: queues the next step's subtasks, whose items and routes are written. Safe to repeat.
-- Args:  id, the holder's token, how many successes the items came from, the task's names as lines if there are new
--        ones or else ""; then for each endpoint with subtasks: its name, its first subtask, how many it has
-- Reply: "held"; or with nothing written "lost", or "draft_gone" if Redis lacks some of the routes, which come last
local batch = require("batch")
local chores = require("chores")
local closing = require("closing")
local keys = require("keys")
local memory = require("memory")
local queues = require("queues")
local routes = require("routes")
local tasks = require("tasks")

local id, token, sources, names = ARGV[2], ARGV[3], tonumber(ARGV[4]), ARGV[5]
local FIRST_CHAIN, ARGS_EACH = 6, 3

local task, added = chores.find_held(id, token), 0
for at = FIRST_CHAIN, #ARGV, ARGS_EACH do
    added = added + ARGV[at + 2]
end
if not task then
    return "lost"
elseif added > 0 and redis.call("STRLEN", keys.routes .. id) < (task.total + added) * routes.SIZE then
    return "draft_gone"
end
memory.proceed_when_full()
if names ~= "" then
    redis.call("HSET", keys.task .. id, "names", names)
end
for at = FIRST_CHAIN, #ARGV, ARGS_EACH do
    local endpoint, first, count = ARGV[at], ARGV[at + 1], tonumber(ARGV[at + 2])
    queues.push(endpoint, queues.entry(tasks.ref(task), first, count, queues.UNTRIED), count)
end
closing.expanded(task, sources, added)
return batch.commit("held")
