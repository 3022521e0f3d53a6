-- gate_read: the present state of some endpoints' controllers. Writes nothing.
-- Args:  for each endpoint: name, settings (JSON, see controller.lua)
-- Reply: for each endpoint, the fields of struct gate_status (gates.h)
local clock = require("clock")
local controller = require("controller")
local gates = require("gates")

local reply = {}
for at = 2, #ARGV, 2 do
    local gate = gates.load(ARGV[at])
    gates.forget_dead_workers(gate)
    local status = controller.status(gate, cjson.decode(ARGV[at + 1]), clock.now())
    local fields = {
        status.limit or 0, status.permits_out, status.breaker, status.probe_in_ms, status.paused and 1 or 0,
        status.held_for_ms, status.hold or "none",
    }
    for _, field in ipairs(fields) do reply[#reply + 1] = field end
end
return reply
