-- queues: one list of entries for each endpoint.
--
-- An entry is "<ref> <index> <count> <tries>": `count` subtasks of one task, from `index` on along their routes.
-- A ref is "<round's token>:<id>", or "!<event id>" for a listener's delivery.
-- Tries are "<attempts> <retries spent> <workers lost>".
-- Closing a task leaves its entries where they are. Whoever meets one whose ref is no longer open discards it.
local backlog = require("backlog")
local batch = require("batch")
local keys = require("keys")
local notices = require("notices")

local queues = { UNTRIED = "0 0 0" }

local additions = {}

local function flush()
    local woken = {}
    for endpoint, entries in pairs(additions) do
        if batch.write("RPUSH", keys.queue .. endpoint, entries) == #entries then
            woken[#woken + 1] = endpoint
        end
    end
    additions = {}
    if woken[1] then
        batch.write("SADD", keys.ready, woken)
        notices.add("work", table.concat(woken, "\n"))
    end
end

function queues.entry(ref, index, count, tries)
    return ref .. " " .. index .. " " .. count .. " " .. tries
end

-- Returns ref, index, count and tries.
function queues.parse(entry)
    local ref, index, count, tries = string.match(entry, "^(%S+) (%d+) (%d+) (.*)")
    return ref, tonumber(index), tonumber(count), tries
end

local function append(endpoint, entry)
    local entries = additions[endpoint]
    if entries then
        entries[#entries + 1] = entry
    else
        additions[endpoint] = { entry }
        batch.defer(flush)
    end
end

-- Queues `count` subtasks that have not been tried.
function queues.push(endpoint, entry, count)
    append(endpoint, entry)
    backlog.add(endpoint, count)
end

function queues.weight(entry)
    return require("suspicion").weight(tonumber(string.match(entry, " (%d+)$")))
end

-- Queues a subtask that has been claimed before, and that the backlog already counts.
function queues.restore(endpoint, entry)
    if queues.weight(entry) == 0 then
        return append(endpoint, entry)
    end
    redis.call("RPUSH", keys.suspects .. endpoint, entry)
    redis.call("SADD", keys.suspected, endpoint)
    redis.call("SADD", keys.ready, endpoint)
    notices.add("work", endpoint)
end

-- After entries were taken out. Returns true if nothing is left.
function queues.forget_if_empty(endpoint)
    if redis.call("EXISTS", keys.suspects .. endpoint) == 1 then
        return false
    end
    redis.call("SREM", keys.suspected, endpoint)
    if redis.call("EXISTS", keys.queue .. endpoint) == 1 then
        return false
    end
    redis.call("SREM", keys.ready, endpoint)
    return true
end

return queues
