-- retry: starts a new round of a final task. Successes stay; failures run again. Safe to repeat.
-- Args:  id, the new round's token
-- Reply: "retried"; or with nothing written "unknown", "ongoing", "refused", "expiring" or "worn_out"
local batch = require("batch")
local clock = require("clock")
local counters = require("counters")
local events = require("events")
local expiry = require("expiry")
local keys = require("keys")
local memory = require("memory")
local reopening = require("reopening")
local rounds = require("rounds")
local tasks = require("tasks")

local id, token = ARGV[2], ARGV[3]
local MAX_ROUND = 65535 -- What a mark can hold.

local task = tasks.find(id)
if not task then
    return "unknown"
elseif task.token == token then
    return "retried"
elseif not task.state then
    return "ongoing"
elseif task.refused then
    return "refused"
elseif task.expires - clock.now() < task.total * expiry.PASS_MS_PER_SUBTASK then
    return "expiring"
elseif task.round == MAX_ROUND then
    return "worn_out"
end

memory.stop_when_full()
local key, rerun = keys.prefix .. id, task.failed
for flag, suffix in pairs({ owns_errors = "-error", owns_result = ":result", owns_done = ":done" }) do
    if task[flag] then
        redis.call("UNLINK", key .. suffix)
    end
    task[flag] = nil
end
for _, single in ipairs(expiry.single_keys(task)) do
    redis.call("PERSIST", single)
end
redis.call("PERSIST", keys.task .. id)
redis.call("SET", key, "ongoing")
redis.pcall("HDEL", key .. ":info", "code", "reason")

task.state, task.cause, task.code, task.reason, task.ended, task.expires = nil, nil, nil, nil, nil, nil
task.token, task.done, task.failed, task.phase, task.cursor = token, task.done - rerun, 0, "reopening", 0
if task.enough and task.last_ok >= task.enough then
    task.enough, task.had_enough = nil, true -- Else the round would end before the failures had run.
end
rounds.start(task)
counters.add("task\tretried", 1)
events.emit("task.retried", task, { "count", rerun })
reopening.proceed(task)
return batch.commit("retried")
