-- leases: a worker is alive in a shard for as long as it renews its lease there.
local clock = require("clock")
local keys = require("keys")

local leases = { DURATION_MS = 3000 }

function leases.is_held(worker, epoch)
    return redis.call("HGET", keys.worker .. worker, "epoch") == epoch
end

function leases.renew(worker)
    redis.call("ZADD", keys.workers, clock.now() + leases.DURATION_MS, worker)
end

return leases
