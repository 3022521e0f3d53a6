-- upkeep: does one slice of whatever is due: cancels, deadlines, delayed retries, reaping, closing and tidying.
-- Every daemon runs it, so there is no leader. Safe to repeat.
-- Args:  "<id>/<release>" from a dispatcher, or "" from a worker
-- Reply: ms until it is next due, 1 if a chore is free to take, the config's digest or ""
local batch = require("batch")
local cancelling = require("cancelling")
local clock = require("clock")
local closing = require("closing")
local effort = require("effort")
local keys = require("keys")
local leases = require("leases")
local memory = require("memory")
local ownership = require("ownership")
local queues = require("queues")
local reaping = require("reaping")
local reopening = require("reopening")
local sweeping = require("sweeping")
local tasks = require("tasks")

local dispatcher = ARGV[2]
-- A tick is under a second, so that a cancel is met within one even when no dispatcher is there to see it come.
local FORMAT, TICK_MS, AT_ONCE, ORPHAN_TTL_MS = 1, 900, 100, 600000

local now = clock.now()
local next_due = now + TICK_MS

-- Calls `handle` for the members of a zset whose time has come, and takes them out of it first.
local function for_each_due(key, handle)
    local first = redis.call("ZRANGE", key, "0", "0", "WITHSCORES")
    local due = tonumber(first[2]) or math.huge
    next_due = math.min(next_due, due)
    for _, member in ipairs(due <= now and redis.call("ZRANGEBYSCORE", key, "-inf", now, "LIMIT", 0, AT_ONCE) or {}) do
        if effort.remains() and redis.call("ZREM", key, member) == 1 then
            effort.spend(5)
            handle(member)
        end
    end
end

-- The task's record was evicted or deleted. End what can still be seen of it, so that nobody waits for ever.
local function end_orphan(id)
    local key, expires = keys.prefix .. id, now + ORPHAN_TTL_MS
    if redis.pcall("GET", key) == "ongoing" then
        redis.call("SET", key, "error")
        redis.pcall("HSET", key .. ":info", "code", "lost", "reason", "Redis evicted or lost this task's record")
        redis.pcall("RPUSH", key .. ":done", "error")
        for _, suffix in ipairs({ "", "-num", "-error", ":info", ":done" }) do
            redis.call("PEXPIREAT", key .. suffix, expires)
        end
    end
    redis.call("UNLINK", keys.marks .. id, keys.routes .. id, keys.items .. id)
    ownership.release(id, expires)
end

local function with_task(handle)
    return function(id)
        local task = tasks.find(id)
        if task then
            handle(task)
        else
            end_orphan(id)
        end
    end
end

-- Through pcall: a user may have left a key of another type there.
local function take_cancels()
    while type(redis.pcall("LINDEX", keys.cancel, "-1")) == "string" and cancelling.has_room() do
        if not effort.remains() then
            next_due = now
            return
        end
        cancelling.cancel(string.match(redis.call("RPOP", keys.cancel), "^%s*(%S*)"))
        effort.spend(10)
    end
end

local format = tonumber(redis.call("HGET", keys.format, "format")) or FORMAT
if format > FORMAT then
    return redis.error_reply(string.format(
        "INCOMPATIBLE the data in Redis has format %d, and this release knows only format %d: upgrade Muster",
        format, FORMAT))
end
memory.proceed_when_full()
closing.in_upkeep = true
if dispatcher ~= "" then
    redis.call("ZADD", keys.dispatchers, now + leases.DURATION_MS, dispatcher)
end

next_due = math.min(next_due, reaping.run())
take_cancels()
for_each_due(keys.deadlines, with_task(function(task)
    closing.begin(task, "deadline")
end))
for_each_due(keys.delayed, function(member)
    queues.restore(string.match(member, "^([^\n]*)\n(.*)"))
end)
for_each_due(keys.sliced, with_task(function(task)
    (task.phase == "reopening" and reopening or closing).proceed(task)
end))
if sweeping.run() or not effort.remains() then
    next_due = now
end

local chore_is_free = redis.call("ZRANGEBYSCORE", keys.chores, "-inf", now, "LIMIT", 0, 1)[1] and 1 or 0
return batch.commit({ math.max(0, next_due - now), chore_is_free, redis.call("HGET", keys.config, "digest") or "" })
