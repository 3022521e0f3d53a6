-- progress: a task's bare state. Pages poll it, so it does less than status. Writes nothing.
-- Args:  id
-- Reply: "ongoing", "end" or "error"; nil for no such task
local tasks = require("tasks")

local task = tasks.find(ARGV[2])
return task and (task.state or "ongoing") or false
