-- retiring: forgets the figures of endpoints that have left the config, so that changing names grows nothing.
local batch = require("batch")
local counters = require("counters")
local keys = require("keys")

local retiring = {}

-- `kept` is the set of endpoints that stay. The subtasks of the others still count in the fleet's totals.
function retiring.run(kept)
    local gone = {}
    for _, endpoint in ipairs(redis.call("HKEYS", keys.meters)) do
        gone[#gone + 1] = not kept[endpoint] and endpoint or nil
    end
    batch.write("HDEL", keys.meters, gone)

    local flat = redis.call("HGETALL", keys.counters)
    for i = 1, #flat, 2 do
        local nameless, endpoint = string.match(flat[i], "^(subtask\t[^\t]+\t)(.+)")
        if endpoint and not kept[endpoint] then
            counters.add(flat[i], -flat[i + 1])
            counters.add(nameless, flat[i + 1])
        end
    end
end

return retiring
