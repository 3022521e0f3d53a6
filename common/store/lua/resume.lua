-- resume: starts a worker's lease under a new epoch, and makes Redis and the worker agree on its claims, since a
-- reply may have been lost. Claims that the worker lacks go back to their queues. Safe to repeat.
-- Args:  worker, epoch, its load as JSON, the claims that it holds (lines)
-- Reply: "superseded" if a later epoch got here first; or "resumed" and a digit for each claim: 1 if it stands
local batch = require("batch")
local claims = require("claims")
local events = require("events")
local failing = require("failing")
local keys = require("keys")
local leases = require("leases")
local memory = require("memory")
local text = require("text")

local worker, epoch, load, held = ARGV[2], ARGV[3], ARGV[4], text.lines(ARGV[5])

local earlier_epoch = redis.call("HGET", keys.worker .. worker, "epoch")
if earlier_epoch and tonumber(earlier_epoch) > tonumber(epoch) then
    return { "superseded" }
end
memory.proceed_when_full()
redis.call("HSET", keys.worker .. worker, "epoch", epoch, "load", load)
leases.renew(worker)
if not earlier_epoch then
    events.emit("worker.joined", nil, { "worker", worker })
end

local position_of, stands, revoked = {}, {}, {}
for position, claim in ipairs(held) do
    position_of[claim], stands[position] = position, "0"
end
local stored = redis.call("HGETALL", keys.claims .. worker)
for i = 1, #stored, 2 do
    local position = position_of[stored[i]]
    if position and failing.is_wanted(string.match(stored[i], "%S+")) then
        stands[position] = "1"
    else
        revoked[#revoked + 1] = stored[i]
        revoked[#revoked + 1] = stored[i + 1]
    end
end
claims.revoke(worker, revoked, false)
return batch.commit({ "resumed", table.concat(stands) })
