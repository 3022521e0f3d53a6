-- chore_renew: extends the lease on a chore, and the life of its holder's draft. Safe to repeat.
-- Args:  id, the holder's token, "1" to start the draft afresh
-- Reply: "held", or "lost" with nothing written
local chores = require("chores")
local memory = require("memory")

local id, token, starts_draft = ARGV[2], ARGV[3], ARGV[4] == "1"
local DRAFT_TTL_MS = 60000

local task = chores.find_held(id, token)
if not task then
    return "lost"
end
memory.proceed_when_full()
chores.free_after(task, chores.LEASE_MS)
if starts_draft then
    -- A placeholder lets rows follow by RPUSHX, which cannot bring back a draft that has expired or been deleted.
    redis.call("UNLINK", chores.draft(token))
    redis.call("RPUSH", chores.draft(token), "")
end
redis.call("PEXPIRE", chores.draft(token), DRAFT_TTL_MS)
return "held"
