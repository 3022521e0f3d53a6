-- describing: what a reader of rows needs to know of a task. store/snapshot.c reads it.
local keys = require("keys")

-- With the marks and routes of this many subtasks in the reply, a small task takes no further call.
local HEAD_BYTES = 1024 * 16

-- Appends to `reply`: state, token, and either
--   1, rows, bytes, the largest row's bytes, and 1 if `<id>:result` is whole, once this round's merge is written; or
--   0, total, plain, step, the last round whose successes in `step` became items, plan, names, and the first marks
--      and routes
return function(task, reply)
    local id, result = task.id, task.result
    local fields
    if result and result.round == task.round then
        local is_whole = result.rows == 0 or redis.pcall("LLEN", keys.prefix .. id .. ":result") == result.rows
        fields = { 1, result.rows, result.bytes, result.largest, is_whole and 1 or 0 }
    else
        local stored = redis.call("HMGET", keys.task .. id, "plan", "names")
        fields = {
            0, task.total, task.plain, task.step, task.expanded and task.expanded[task.step + 1] or 0,
            stored[1] or "", stored[2] or "", redis.call("GETRANGE", keys.marks .. id, 0, HEAD_BYTES - 1),
            task.plain < task.total and redis.call("GETRANGE", keys.routes .. id, 0, HEAD_BYTES - 1) or "",
        }
    end
    reply[#reply + 1] = task.state or "ongoing"
    reply[#reply + 1] = task.token or ""
    for _, field in ipairs(fields) do
        reply[#reply + 1] = field
    end
    return reply
end
