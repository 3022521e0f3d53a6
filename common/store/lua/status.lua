-- status: describes a task and a page of its subtasks. Writes nothing.
-- Args:  id, the first index, the most subtasks to give, "1" to give only those that failed
-- Reply: nil for no such task; or state, type, round, total, done, ok, failed, started, ended (or 0), now, code,
--        reason, the index to go on from, then for each subtask: index, endpoint, step, mark, 1 if claimed, its error
local batch = require("batch")
local clock = require("clock")
local keys = require("keys")
local marks = require("marks")
local routes = require("routes")
local tasks = require("tasks")

local id, first, most, only_failed = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5] == "1"
local MOST_SEARCHED = 20000

local task = tasks.find(id)
if not task then
    return false
end

local function choose_subtasks()
    local count = most > 0 and math.min(task.total - first, only_failed and MOST_SEARCHED or most) or 0
    local bytes, chosen = count > 0 and marks.read(task, first, count), {}
    for offset = 0, count - 1 do
        local state = marks.state(bytes, offset)
        local failed = state == marks.FAILED or state == marks.BLOCKED
        if failed or not only_failed then
            chosen[#chosen + 1] = { index = first + offset, mark = marks.at(bytes, offset), failed = failed }
            if #chosen == most then
                return chosen, first + offset + 1
            end
        end
    end
    return chosen, first + math.max(count, 0)
end

local function find_claims(subtasks)
    local unsettled, fields = {}, {}
    for _, subtask in ipairs(task.cause and {} or subtasks) do
        if marks.state(subtask.mark, 0) == marks.UNSETTLED then
            unsettled[#unsettled + 1] = subtask
            fields[#fields + 1] = tasks.ref(task) .. " " .. subtask.index
        end
    end
    for _, worker in ipairs(fields[1] and redis.call("ZRANGE", keys.workers, "0", "-1") or {}) do
        for i, held in ipairs(batch.read(keys.claims .. worker, fields)) do
            unsettled[i].claimed = unsettled[i].claimed or held
        end
    end
end

local subtasks, next_index = choose_subtasks()
find_claims(subtasks)
local reply = {
    task.state or "ongoing", task.type or "", task.round, task.total, task.done, task.ok, task.failed, task.started,
    task.ended or 0, clock.now(), task.state and task.code or false, task.state and task.reason or false, next_index,
}
for _, subtask in ipairs(subtasks) do
    local endpoint, step = routes.destination(task, tasks.names(task), subtask.index)
    local failure = subtask.failed and redis.pcall("HGET", keys.prefix .. id .. ":info", "error:" .. subtask.index)
    local at = #reply
    reply[at + 1], reply[at + 2], reply[at + 3], reply[at + 4] = subtask.index, endpoint, step, subtask.mark
    reply[at + 5], reply[at + 6] = subtask.claimed and 1 or 0, type(failure) == "string" and failure
end
return reply
