-- gate_pause: pauses or resumes an endpoint by hand. Safe to repeat.
-- Args:  endpoint, "pause" or "resume"
-- Reply: 1 if it was paused before, else 0
local batch = require("batch")
local clock = require("clock")
local controller = require("controller")
local gates = require("gates")
local memory = require("memory")
local notices = require("notices")

local endpoint, paused = ARGV[2], ARGV[3] == "pause"

local gate, was_listed = gates.load(endpoint)
local was_paused = gate.paused
controller.set_paused(gate, paused, clock.now())
memory.proceed_when_full()
gates.save(endpoint, gate, {}, was_listed)
notices.add("gate", endpoint)
return batch.commit(was_paused and 1 or 0)
