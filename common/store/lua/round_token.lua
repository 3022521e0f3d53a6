-- round_token: lets a reader check that what it has read belongs to the round it began with. Writes nothing.
-- Args:  id
-- Reply: the token of the task's round, or nil for no such task
local tasks = require("tasks")

local task = tasks.find(ARGV[2])
return task and (task.token or "") or false
