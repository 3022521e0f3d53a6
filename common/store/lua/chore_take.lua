-- chore_take: leases the chore that has been free the longest. If the reply is lost, the lease runs out.
-- Args:  a new token; "1" if the daemon has room for a large chore
-- Reply: 1 if it should call again; then, if it got one: id, phase, 1 if it is large, and as lib/describing.lua has it
local batch = require("batch")
local chores = require("chores")
local clock = require("clock")
local describing = require("describing")
local keys = require("keys")
local memory = require("memory")
local tasks = require("tasks")

local token, has_room = ARGV[2], ARGV[3] == "1"
local MOST_SEARCHED, MOST_LOST_HOLDERS = 200, 5
local LARGE_BYTES, BYTES_PER_SUBTASK = 4 * 1024 * 1024, 400 -- A subtask costs about as much time as these bytes.

local due = redis.call("ZRANGEBYSCORE", keys.chores, "-inf", clock.now(), "LIMIT", 0, has_room and 2 or MOST_SEARCHED)

local function is_large(task)
    return task.bytes + task.total * BYTES_PER_SUBTASK > LARGE_BYTES
end

local function take(task, others_are_due)
    if task.chore then
        redis.call("UNLINK", chores.draft(task.chore))
    end
    if (task.chore_tries or 0) >= MOST_LOST_HOLDERS then
        chores.fail(task, "lost", MOST_LOST_HOLDERS .. " daemons in a row died or stalled while at it")
        return { 1 }
    end
    task.chore, task.chore_tries = token, (task.chore_tries or 0) + 1
    chores.free_after(task, chores.LEASE_MS)
    tasks.save(task)
    return describing(task, { others_are_due and 1 or 0, task.id, task.phase, is_large(task) and 1 or 0 })
end

for i, id in ipairs(due) do
    memory.proceed_when_full()
    local task = tasks.find(id)
    if not task then -- Its record was evicted. Upkeep ends what is left of it.
        redis.call("ZREM", keys.chores, id)
        redis.call("ZADD", keys.sliced, clock.now(), id)
        return { 1 }
    elseif has_room or not is_large(task) then
        return batch.commit(take(task, due[i + 1]))
    end
end
return { 0 }
