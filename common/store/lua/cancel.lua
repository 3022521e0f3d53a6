-- cancel: closes a task, unless it is closing or final already. Safe to repeat.
-- Args:  id
-- Reply: "found"; "awaited" if it may be among the submissions that wait, and will be cancelled then; or "unknown"
local batch = require("batch")
local cancelling = require("cancelling")
local memory = require("memory")

memory.proceed_when_full()
local task, may_arrive = cancelling.cancel(ARGV[2])
return batch.commit(task and "found" or may_arrive and "awaited" or "unknown")
