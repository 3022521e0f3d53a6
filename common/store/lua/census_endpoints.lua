-- census_endpoints: the backlog and the meter of some endpoints. Writes nothing.
-- Args:  the endpoints
-- Reply: for each: subtasks waiting, the oldest wait in ms, the three numbers of meters.flow, and three lists:
--        the total tally and the recent one, as cells and counts, and the latest errors
local batch = require("batch")
local clock = require("clock")
local deliveries = require("deliveries")
local keys = require("keys")
local meters = require("meters")
local queues = require("queues")
local tasks = require("tasks")

-- Claims rotate a queue, so its oldest task need not be at the head.
local ENTRIES_COMPARED = 8

local function waiting_since(ref)
    if deliveries.owns(ref) then
        return tonumber(string.match(ref, "%d+")) -- An event's id starts with its time.
    end
    local task = tasks.find_open(ref)
    return task and task.started
end

local function oldest_wait(endpoint)
    local oldest = clock.now()
    for _, entry in ipairs(redis.call("LRANGE", keys.queue .. endpoint, 0, ENTRIES_COMPARED - 1)) do
        oldest = math.min(oldest, waiting_since((queues.parse(entry))) or oldest)
    end
    return clock.now() - oldest
end

local function flatten(tally)
    local flat = {}
    for cell, count in pairs(tally) do
        flat[#flat + 1] = cell
        flat[#flat + 1] = count
    end
    return flat
end

local endpoints, reply = { unpack(ARGV, 2) }, {}
local backlogs = batch.read(keys.waiting, endpoints)
for i, packed in ipairs(batch.read(keys.meters, endpoints)) do
    local meter, waiting = meters.unpack(packed), math.max(backlogs[i] or 0, 0)
    local span_ms, arrivals, claims = meters.flow(meter, endpoints[i], waiting)
    for _, field in ipairs({
        waiting, waiting > 0 and oldest_wait(endpoints[i]) or 0, span_ms, arrivals, claims,
        flatten(meter.total), flatten(meters.recent(meter)), meter.errors,
    }) do
        reply[#reply + 1] = field
    end
end
return reply
