-- claims: the subtasks that a worker holds, as a hash of "<ref> <index>" -> "<tries> <endpoint>".
-- One lease covers them all. Its epoch changes with each resume, so that commands sent before then do nothing.
local backlog = require("backlog")
local effort = require("effort")
local failing = require("failing")
local keys = require("keys")
local outcomes = require("outcomes")
local queues = require("queues")
local suspicion = require("suspicion")

local claims = {}

-- Puts a subtask that was claimed back in its queue: now, or at `due`.
function claims.requeue(ref, index, tries, endpoint, due)
    backlog.add(endpoint, 1) -- Even if it is no longer wanted: see backlog.lua.
    if not failing.is_wanted(ref) then
        return
    end
    local entry = queues.entry(ref, index, 1, tries)
    if due then
        redis.call("ZADD", keys.delayed, due, endpoint .. "\n" .. entry)
    else
        queues.restore(endpoint, entry)
    end
end

-- Takes claims from a worker, given as a flat list of fields and values. `died` counts a loss against each.
function claims.revoke(worker, flat, died)
    for i = 1, #flat, 2 do
        local ref, index = string.match(flat[i], "(%S+) (%d+)")
        local counts, losses, endpoint = string.match(flat[i + 1], "^(%d+ %d+) (%d+) (.*)")
        losses = losses + (died and 1 or 0)
        local tries = counts .. " " .. losses
        redis.call("HDEL", keys.claims .. worker, flat[i])
        if losses >= suspicion.LOSSES_TO_GIVE_UP and failing.is_wanted(ref) then
            local message = string.format("%d workers died while running this subtask", losses)
            failing.fail_entry(endpoint, queues.entry(ref, index, 1, tries), 1, outcomes.failure("lost", message))
        else
            claims.requeue(ref, index, tries, endpoint)
        end
        effort.spend(5)
    end
end

return claims
