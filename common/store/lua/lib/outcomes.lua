-- outcomes: records settled subtasks in the task's keys, marks and counts. The caller knows them to be unsettled.
--
-- An outcome is {index, endpoint, mark} and one of:
--   answer      the bytes
--   staged      the key that holds the bytes
--   failure     from outcomes.failure
local counters = require("counters")
local events = require("events")
local keys = require("keys")
local marks = require("marks")
local ownership = require("ownership")
local tasks = require("tasks")
local text = require("text")

local outcomes = {}

-- In a larger task, subtasks that fail together share one event an endpoint, or one cancel would flush the stream.
local LARGEST_TASK_REPORTED_SINGLY = 1000

local success_counter = text.memo(function(endpoint)
    return "subtask\tsucceeded\t" .. endpoint
end)

function outcomes.failure(code, message)
    return { code = code, message = message, json = text.json_object({ "code", code, "message", message }) }
end

function outcomes.make_failed(outcome, failure)
    outcome.failure, outcome.answer, outcome.staged = failure, nil, nil
    outcome.mark = marks.with_state(outcome.mark, marks.FAILED)
    return outcome
end

local function block(outcome, key)
    outcomes.make_failed(outcome, outcomes.failure("foreign_key", ownership.foreign_reason(key)))
    outcome.mark = marks.with_state(outcome.mark, marks.BLOCKED)
    return key
end

-- Writes each `<id>-<i>`. Returns a key that was someone else's, if any.
local function write_answers(task, list)
    local before_number, numeral = keys.prefix .. task.id .. "-", text.numeral
    local values, count, foreign = {}, 0, nil
    for i = 1, #list do
        local outcome = list[i]
        local key = before_number .. numeral[outcome.index]
        if not outcome.staged then
            values[count + 1], values[count + 2] = key, outcome.answer or "error"
            count = count + 2
        elseif redis.call("RENAMENX", outcome.staged, key) == 1 then
            redis.call("PERSIST", key)
        else
            foreign = block(outcome, key)
        end
    end
    if count == 0 or redis.call("MSETNX", unpack(values)) == 1 then
        return foreign
    end
    for _, outcome in ipairs(list) do
        local key = before_number .. numeral[outcome.index]
        if not outcome.staged and redis.call("SETNX", key, outcome.answer or "error") == 0 then
            foreign = block(outcome, key)
        end
    end
    return foreign
end

local function report_failures(task, failed)
    local groups, group_of = {}, {}
    for _, outcome in ipairs(failed) do
        local group = group_of[outcome.endpoint]
        if group and group.first.failure == outcome.failure and task.total > LARGEST_TASK_REPORTED_SINGLY then
            group.count = group.count + 1
        else
            group_of[outcome.endpoint] = { first = outcome, count = 1 }
            groups[#groups + 1] = group_of[outcome.endpoint]
        end
    end
    for _, group in ipairs(groups) do
        local outcome, failure = group.first, group.first.failure
        counters.add("subtask\t" .. failure.code .. "\t" .. outcome.endpoint, group.count)
        events.emit("subtask.failed", task, {
            "index", outcome.index, "count", group.count, "endpoint", outcome.endpoint, "started", task.started,
            "code", failure.code, "message", failure.message, failure.status and "status", failure.status,
        })
    end
end

-- Writes `<id>:info` and `<id>-error`. Returns the latter if it was someone else's.
-- They go through pcall, so that a user who overwrites one spoils only that key.
local function write_failures(task, failed)
    local key, details, names = keys.prefix .. task.id, {}, {}
    for i, outcome in ipairs(failed) do
        details[2 * i - 1], details[2 * i] = "error:" .. text.numeral[outcome.index], outcome.failure.json
        names[i] = outcome.endpoint
    end
    redis.pcall("HSET", key .. ":info", unpack(details))
    task.owns_errors = task.owns_errors or redis.call("EXISTS", key .. "-error") == 0
    if not task.owns_errors then
        return key .. "-error"
    end
    redis.pcall("RPUSH", key .. "-error", unpack(names))
end

-- Takes at most 2,000 outcomes, best in ascending order. Returns a foreign key if it met one.
function outcomes.record(task, list)
    local foreign = write_answers(task, list)
    marks.write(task, list)

    local failed = {}
    for i = 1, #list do
        local outcome = list[i]
        if outcome.failure then
            failed[#failed + 1] = outcome
        else
            counters.add(success_counter[outcome.endpoint], 1)
            if task.steps == 1 or require("routes").is_last_step(task, outcome.index) then
                task.last_ok = task.last_ok + 1
            end
        end
    end
    if failed[1] then
        foreign = write_failures(task, failed) or foreign
        report_failures(task, failed)
    end
    task.done, task.ok, task.failed = task.done + #list, task.ok + #list - #failed, task.failed + #failed
    tasks.save(task)
    return foreign
end

local keys_and_answers = {} -- Reused, because a table that grows costs more than the command does.

-- A quicker `record`, for successes in a task of one step. They are consecutive from `first`, with `its_marks` end to
-- end. Returns false, having written nothing, if a key is someone else's.
function outcomes.record_answers(task, first, its_marks, answers, endpoints)
    local before_number, numeral, count = keys.prefix .. task.id .. "-", text.numeral, #answers
    for i = 1, count do
        keys_and_answers[2 * i - 1], keys_and_answers[2 * i] = before_number .. numeral[first + i - 1], answers[i]
    end
    if redis.call("MSETNX", unpack(keys_and_answers, 1, 2 * count)) == 0 then
        return false
    end
    marks.write_stretch(task, first, its_marks)
    for i = 1, count do
        counters.add(success_counter[endpoints[i]], 1)
    end
    task.done, task.ok, task.last_ok = task.done + count, task.ok + count, task.last_ok + count
    tasks.save(task)
    return true
end

-- Takes a list of {index, endpoint, mark}.
function outcomes.skip(task, list)
    for _, subtask in ipairs(list) do
        subtask.mark = marks.with_state(subtask.mark, marks.SKIPPED)
        counters.add("subtask\tskipped\t" .. subtask.endpoint, 1)
    end
    marks.write(task, list)
    task.done = task.done + #list
    tasks.save(task)
end

return outcomes
