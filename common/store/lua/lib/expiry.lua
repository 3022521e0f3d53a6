-- expiry: the end of a round. It gives all the task's keys one expiry time, and last publishes the state.
local clock = require("clock")
local counters = require("counters")
local effort = require("effort")
local events = require("events")
local keys = require("keys")
local marks = require("marks")
local ownership = require("ownership")
local tasks = require("tasks")
local text = require("text")

local expiry = {
    -- Far more than a pass over a task's answers takes. A shorter `ttl` would run out before the state is published.
    PASS_MS_PER_SUBTASK = 0.02,
}

local ANSWERS_A_SLICE = 2500

-- The first reason for an `error` stands.
function expiry.fail(task, code, reason)
    if not task.code then
        task.code, task.reason = code, reason
    end
end

local function set_time(task)
    task.expires = clock.now() + math.max(task.ttl_ms, math.ceil(task.total * expiry.PASS_MS_PER_SUBTASK))
end

function expiry.begin(task)
    task.phase, task.cursor = "expiring", 0
    set_time(task)
end

-- The `ttl` runs from the first slice. So a slice is never cut short, and one that leaves more ends this call's work:
-- else other tasks would begin their passes too, and all would wait on each other.
local function start_slice(task)
    if task.cursor == 0 then
        set_time(task)
    elseif task.expires <= clock.now() then -- No daemon was alive to go on.
        expiry.fail(task, "lost", "some answers expired while the task was closing: give it a longer ttl")
        set_time(task)
    end
    local rest = task.total - task.cursor
    effort.spend(rest > ANSWERS_A_SLICE and math.huge or rest)
    return math.min(rest, ANSWERS_A_SLICE)
end

-- One slice of the answers. Returns true once all have their expiry.
function expiry.slice(task)
    if task.total > 0 and not effort.remains() then
        return false
    end
    local first, count = task.cursor, start_slice(task)
    local all_succeeded = task.ok == task.total and not task.merge
    local bytes = count > 0 and not all_succeeded and marks.read(task, first, count)
    local before_number, numeral = keys.prefix .. task.id .. "-", text.numeral
    local expires = numeral[task.expires]
    for index = first, first + count - 1 do
        local state = all_succeeded and marks.SUCCEEDED or marks.state(bytes, index - first)
        if state ~= marks.SKIPPED and state ~= marks.BLOCKED then
            local key = before_number .. numeral[index]
            if redis.call("PEXPIREAT", key, expires) == 0 and state ~= marks.FAILED then
                expiry.fail(task, "lost", string.format('the answer "%s" has been evicted or deleted', key))
            end
            if state == marks.SUCCEEDED_WITH_RUN then
                redis.call("UNLINK", keys.run .. numeral[index] .. ":" .. task.id)
            end
        end
    end
    task.cursor = first + count
    return task.cursor == task.total
end

-- The keys of a task that there is one of, but for `<id>` and the two that tasks.save writes.
function expiry.single_keys(task)
    local id, key = task.id, keys.prefix .. task.id
    local list = { key .. ":info", keys.marks .. id }
    list[#list + 1] = task.owns_errors and key .. "-error" or nil
    list[#list + 1] = task.owns_result and key .. ":result" or nil
    list[#list + 1] = task.owns_done and key .. ":done" or nil
    if task.plain < task.total or task.steps > 1 then -- A step that was cut short may have left some.
        list[#list + 1] = keys.routes .. id
        list[#list + 1] = keys.items .. id
    end
    return list
end

local function announce(task)
    counters.add("task\t" .. task.state, 1)
    events.emit("task." .. task.state, task, {
        "total", task.total, "ok", task.ok, "failed", task.failed, "duration_ms", task.ended - task.started,
        task.code and "code", task.code, task.code and "reason", task.reason,
    })
end

function expiry.publish(task)
    local key, expires = keys.prefix .. task.id, text.numeral[task.expires]
    task.owns_done = redis.call("EXISTS", key .. ":done") == 0
    if not task.owns_done then
        expiry.fail(task, "foreign_key", ownership.foreign_reason(key .. ":done"))
    end
    task.state, task.ended, task.phase, task.cursor = task.code and "error" or "end", clock.now(), nil, nil
    if task.code then
        redis.pcall("HSET", key .. ":info", "code", task.code, "reason", task.reason)
    end
    if task.owns_done then
        redis.call("RPUSH", key .. ":done", task.state)
    end
    redis.call("SET", key, task.state, "PXAT", expires)
    for _, single in ipairs(expiry.single_keys(task)) do
        redis.call("PEXPIREAT", single, expires)
    end
    ownership.release(task.id, task.expires)
    tasks.save(task)
    effort.spend(20)
    if not task.refused then
        announce(task)
    end
end

return expiry
