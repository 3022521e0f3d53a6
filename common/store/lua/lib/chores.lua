-- chores: the lease on a task's merge or next step. Its end is the task's score in `keys.chores`.
--
-- A holder is known by a token that is new for each taking. It keeps the chore until someone else takes it, and only
-- scripts that check the token write to the task. So a holder that wakes from a pause can spoil nothing.
local clock = require("clock")
local closing = require("closing")
local keys = require("keys")
local tasks = require("tasks")
local text = require("text")

local chores = { LEASE_MS = 3000 }

-- The task, if `token` still holds its chore. Else nil.
function chores.find_held(id, token)
    local task = tasks.find(id)
    return task and task.chore == token and task or nil
end

function chores.free_after(task, delay_ms)
    redis.call("ZADD", keys.chores, text.numeral[clock.now() + delay_ms], task.id)
end

-- The private list in which a holder gathers the result.
function chores.draft(token)
    return keys.stage .. token
end

-- Ends the chore, and the task with it, as an `error`.
function chores.fail(task, code, reason)
    if task.phase == "merging" then
        -- The missing result matters more than whatever else went wrong, which the reason still tells.
        reason = "the rows could not be merged: " .. reason .. (task.reason and "; also, " .. task.reason or "")
        task.code, task.reason = task.code or code, reason
        closing.merged(task)
    else
        closing.fail(task, code, "the next step could not begin: " .. reason)
    end
end

return chores
