-- memory: over `maxmemory`, Redis refuses a script only if its first write is of a kind that can grow memory.
-- A script that writes calls one of these first, and so chooses. Neither changes anything.
local keys = require("keys")

return {
    -- For work that must go on in a full Redis: leases, failures, closing.
    proceed_when_full = function()
        redis.call("DEL", keys.nothing)
    end,
    -- For work that brings in new data: admitting, claiming, storing answers.
    stop_when_full = function()
        redis.call("SETRANGE", keys.nothing, "0", "")
    end,
    -- For a script that writes nothing, and only asks.
    is_full = function()
        local reply = redis.pcall("SETRANGE", keys.nothing, "0", "")
        return type(reply) == "table" and string.find(reply.err, "OOM", 1, true) ~= nil
    end,
}
