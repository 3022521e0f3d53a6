-- heartbeat: extends a worker's lease, and with it all its claims. Safe to repeat.
-- Args:  worker, epoch, its load as JSON
-- Reply: "lease_lost", with nothing written; or "renewed" and the endpoints that have work, as lines
local keys = require("keys")
local leases = require("leases")
local memory = require("memory")

local worker, epoch, load = ARGV[2], ARGV[3], ARGV[4]

if not leases.is_held(worker, epoch) then
    return { "lease_lost" }
end
memory.proceed_when_full()
leases.renew(worker)
redis.call("HSET", keys.worker .. worker, "load", load)
return { "renewed", table.concat(redis.call("SMEMBERS", keys.ready), "\n") }
