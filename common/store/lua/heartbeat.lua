-- heartbeat: extends a worker's lease, and with it all its claims. Safe to repeat.
-- It ignores the epoch, because it travels on a connection of its own and may cross a resume.
-- Args:  worker, its load as JSON
-- Reply: "lease_lost", with nothing written; or "renewed" and the endpoints that have work, as lines
local keys = require("keys")
local leases = require("leases")
local memory = require("memory")

local worker, load = ARGV[2], ARGV[3]

if redis.call("EXISTS", keys.worker .. worker) == 0 then
    return { "lease_lost" }
end
memory.proceed_when_full()
leases.renew(worker)
redis.call("HSET", keys.worker .. worker, "load", load)
return { "renewed", table.concat(redis.call("SMEMBERS", keys.ready), "\n") }
