-- backlog: how many subtasks wait, for each endpoint and each pool. Delayed retries count; claimed subtasks do not.
-- Closing a task subtracts all that are unsettled, without looking for which are claimed. Each such claim adds its 1
-- back when it is given up, so a count can be too low, even negative, for that moment.
local batch = require("batch")
local keys = require("keys")

local backlog = {}

local changes = {}

local function add_to_pools(counts, endpoints)
    local by_pool = {}
    for i, pool in ipairs(batch.read(keys.endpoints, endpoints)) do
        if pool then
            by_pool[pool] = (by_pool[pool] or 0) + counts[endpoints[i]]
        end
    end
    batch.add_counts(keys.pool_waiting, by_pool)
end

local function flush()
    add_to_pools(changes, batch.add_counts(keys.waiting, changes))
    changes = {}
end

function backlog.add(endpoint, count)
    local before = changes[endpoint]
    if not before then
        batch.defer(flush)
    end
    changes[endpoint] = (before or 0) + count
end

function backlog.of_endpoint(endpoint)
    return (redis.call("HGET", keys.waiting, endpoint) or 0) + (changes[endpoint] or 0)
end

-- As of the last commit.
function backlog.of_pool(pool)
    return tonumber(redis.call("HGET", keys.pool_waiting, pool) or 0)
end

-- The pool's `queue` and `on_full`.
function backlog.bound_of_pool(pool)
    local queue, on_full = string.match(redis.call("HGET", keys.pools, pool) or "", "(%d+) (.+)")
    return tonumber(queue) or math.huge, on_full
end

-- For when endpoints may have changed pools.
function backlog.recount_pools()
    local flat, counts = redis.call("HGETALL", keys.waiting), {}
    for i = 1, #flat, 2 do
        counts[flat[i]] = flat[i + 1]
    end
    redis.call("DEL", keys.pool_waiting)
    add_to_pools(counts, batch.fields_of(counts))
end

return backlog
