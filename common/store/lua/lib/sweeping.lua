-- sweeping: the tidying that no change sets off, done once a second for the whole fleet.
local batch = require("batch")
local clock = require("clock")
local dropping = require("dropping")
local effort = require("effort")
local keys = require("keys")

local sweeping = {}

local PERIOD_MS, ENDPOINTS_AT_ONCE = 800, 100

-- Eviction can take a task away with its subtasks still counted. With nothing under way, nothing waits.
local function reset_backlog_if_idle()
    if redis.call("EXISTS", keys.deadlines, keys.sliced, keys.deliveries) > 0 then
        return
    end
    for _, worker in ipairs(redis.call("ZRANGE", keys.workers, "0", "-1")) do
        if redis.call("EXISTS", keys.claims .. worker) == 1 then
            return
        end
    end
    redis.call("DEL", keys.waiting, keys.pool_waiting)
end

-- Returns true if it left work undone.
local function sweep_queues(cursor)
    local page = redis.call("SSCAN", keys.ready, cursor, "COUNT", ENDPOINTS_AT_ONCE)
    for _, endpoint in ipairs(page[2]) do
        if not dropping.sweep_endpoint(endpoint) then
            return true
        end
    end
    redis.call("HSET", keys.upkeep, "cursor", page[1], "swept", clock.now())
    return false
end

-- Returns true if it should run again at once.
function sweeping.run()
    batch.commit()
    local again = false
    for _, endpoint in ipairs(redis.call("SRANDMEMBER", keys.removed, ENDPOINTS_AT_ONCE)) do
        again = true
        if effort.remains() and dropping.sweep_endpoint(endpoint) then
            redis.call("SREM", keys.removed, endpoint)
        end
    end
    local pools = redis.call("HKEYS", keys.pool_waiting)
    for _, pool in ipairs(pools) do
        again = dropping.trim_pool(pool) or again
    end

    local stored = redis.call("HMGET", keys.upkeep, "swept", "cursor")
    if math.abs(clock.now() - (stored[1] or 0)) >= PERIOD_MS then
        again = sweep_queues(stored[2] or "0") or again
        redis.call("ZREMRANGEBYSCORE", keys.dispatchers, "-inf", clock.now())
        batch.commit()
        if pools[1] then
            reset_backlog_if_idle()
        end
    end
    return again
end

return sweeping
