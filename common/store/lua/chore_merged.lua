-- chore_merged: publishes a merge as `<id>:result`, and lets the task end. Safe to repeat.
-- Args:  id, the holder's token, the result's rows, its bytes, its largest row's bytes; then all the rows, if they are
--        few, or else none, as they are in the holder's draft
-- Reply: "held"; or with nothing written "lost", or "draft_gone" if the draft is not whole
local batch = require("batch")
local chores = require("chores")
local closing = require("closing")
local keys = require("keys")
local memory = require("memory")
local ownership = require("ownership")

local id, token, rows = ARGV[2], ARGV[3], tonumber(ARGV[4])
local FIRST_ROW = 7

local task = chores.find_held(id, token)
local key, draft, is_drafted = keys.prefix .. id .. ":result", chores.draft(token), rows > 0 and not ARGV[FIRST_ROW]
if not task then
    return "lost"
elseif is_drafted and redis.call("LLEN", draft) ~= rows + 1 then
    return "draft_gone"
elseif ARGV[FIRST_ROW] then
    memory.stop_when_full()
else
    memory.proceed_when_full()
end

if redis.call("EXISTS", key) == 1 then
    redis.call("UNLINK", draft)
    closing.merged(task, "foreign_key", ownership.foreign_reason(key))
    return batch.commit("held")
end
if is_drafted then
    redis.call("LPOP", draft) -- The placeholder.
    redis.call("RENAME", draft, key)
    redis.call("PERSIST", key)
elseif rows > 0 then
    redis.call("RPUSH", key, unpack(ARGV, FIRST_ROW))
end
task.owns_result = rows > 0 or nil
task.result = { round = task.round, rows = rows, bytes = tonumber(ARGV[5]), largest = tonumber(ARGV[6]) }
closing.merged(task)
return batch.commit("held")
