-- gates: where each endpoint's controller is kept between calls.
local clock = require("clock")
local controller = require("controller")
local keys = require("keys")

local gates = {}

local IDLE_MS = 3600 * 1000
local BUSY_MS = 24 * IDLE_MS -- Longer than any request, since a worker is silent while it waits for one.

local membership = {}

function gates.is_member(worker)
    if membership[worker] == nil then
        membership[worker] = redis.call("ZSCORE", keys.workers, worker) ~= false
    end
    return membership[worker]
end

-- Gives the gate, and whether it is in the set of holds.
function gates.load(endpoint)
    local stored = redis.call("GET", keys.gate .. endpoint)
    local gate = stored and cjson.decode(stored) or controller.new_gate()
    return gate, controller.has_dynamic_hold(gate)
end

function gates.forget_dead_workers(gate)
    for worker in pairs(gate.holders) do
        if not gates.is_member(worker) then controller.forget_worker(gate, worker) end
    end
end

-- A gate lasts at least until its Retry-After has passed and its bucket is full again.
local function lifetime_ms(gate, settings)
    local held_ms = gate.retry_at_ms and gate.retry_at_ms - clock.now() or 0
    local refill_ms = settings.rate and math.ceil(1000 / settings.rate) or 0
    return (next(gate.holders) and BUSY_MS or IDLE_MS) + math.max(held_ms, refill_ms)
end

-- Gives whether the gate is in the set of holds now.
function gates.save(endpoint, gate, settings, was_listed)
    if gate.paused then
        redis.call("SET", keys.gate .. endpoint, cjson.encode(gate))
    else
        local lifetime = string.format("%.0f", lifetime_ms(gate, settings))
        redis.call("SET", keys.gate .. endpoint, cjson.encode(gate), "PX", lifetime)
    end
    local listed = controller.has_dynamic_hold(gate)
    if listed or was_listed then redis.call(listed and "SADD" or "SREM", keys.holds, endpoint) end
    return listed
end

return gates
