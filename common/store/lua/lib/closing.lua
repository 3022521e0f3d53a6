-- closing: the one way that a round ends, whatever the cause. `task.phase` goes:
--
--   nil ........ open: workers settle its subtasks
--   expanding .. open, with all settled: a chore turns a step's rows into items, then calls closing.expanded
--   reopening .. open: a retry is queueing the failures again, in slices (reopening.lua)
--   settling ... closing: the rest fail or are skipped, in slices
--   merging .... closing: a chore writes `<id>:result`, then calls closing.merged
--   expiring ... closing: the keys get their expiry, in slices, and the state is published (expiry.lua)
--
-- A small task goes through all its slices in the call that closes it. Upkeep finishes a large one.
local clock = require("clock")
local effort = require("effort")
local expiry = require("expiry")
local keys = require("keys")
local marks = require("marks")
local notices = require("notices")
local outcomes = require("outcomes")
local ownership = require("ownership")
local tasks = require("tasks")
local verdict = require("verdict")

local closing = {}

local SETTLING_COST = 8

local function failure_of_the_rest(task)
    if task.cause == "deadline" then
        return outcomes.failure("deadline", "the task's deadline passed before this subtask had an answer")
    end
    return outcomes.failure("cancelled", task.reason and "the task failed: " .. task.reason or "the task was cancelled")
end

local function note_foreign(task, key)
    if key then
        expiry.fail(task, "foreign_key", ownership.foreign_reason(key))
    end
end

-- Returns true once every subtask is settled.
local function settle_slice(task)
    local first = task.cursor
    local count = task.done < task.total and effort.allow(task.total - first, SETTLING_COST) or 0
    if count > 0 then
        local backlog, routes = require("backlog"), require("routes")
        local bytes, names, rest = marks.read(task, first, count), tasks.names(task), {}
        local failure = task.cause ~= "enough" and failure_of_the_rest(task)
        for offset = 0, count - 1 do
            if marks.state(bytes, offset) == marks.UNSETTLED then
                local endpoint = routes.destination(task, names, first + offset)
                local subtask = { index = first + offset, endpoint = endpoint, mark = marks.at(bytes, offset) }
                rest[#rest + 1] = failure and outcomes.make_failed(subtask, failure) or subtask
                backlog.add(endpoint, -1)
            end
        end
        note_foreign(task, (failure and outcomes.record or outcomes.skip)(task, rest))
        task.cursor = first + count
    end
    return task.done >= task.total or task.cursor == task.total
end

local function offer_chore(task, phase)
    task.phase, task.cursor, task.chore, task.chore_tries = phase, nil, nil, nil
    redis.call("ZADD", keys.chores, clock.now(), task.id)
    notices.add("chore", "")
end

local function withdraw_chore(task)
    task.phase, task.chore, task.chore_tries, task.chore_waits = nil, nil, nil, nil
    redis.call("ZREM", keys.chores, task.id)
end

-- Leaves the task's next slice to upkeep. Tasks take turns, but one whose answers have begun to expire goes first.
function closing.postpone(task)
    local turn = task.phase == "expiring" and task.cursor > 0 and 0 or clock.now()
    if redis.call("ZADD", keys.sliced, turn, task.id) == 1 and not closing.in_upkeep then
        notices.add("upkeep", "")
    end
end

-- Does as much of the phases that run in slices as this call has effort for.
function closing.proceed(task)
    tasks.save(task)
    if task.phase == "settling" and settle_slice(task) then
        expiry.fail(task, verdict(task))
        if task.merge and task.last_ok > 0 then
            offer_chore(task, "merging")
        else
            expiry.begin(task)
        end
    end
    if task.phase == "expiring" and expiry.slice(task) then
        expiry.publish(task)
    end
    if task.phase == "settling" or task.phase == "expiring" then
        closing.postpone(task)
    end
end

-- `cause` is "complete", "enough", "deadline", "cancelled" or "failed". The first cause wins.
function closing.begin(task, cause)
    if task.cause then
        return
    end
    task.cause = cause
    redis.call("ZREM", keys.deadlines, task.id)
    if task.done < task.total then
        notices.add("closed", tasks.ref(task))
    end
    if task.phase == "expanding" then
        withdraw_chore(task)
    end
    tasks.save(task)
    closing.review(task)
end

-- Closes an open task as an `error`, whatever `require` says.
function closing.fail(task, code, reason)
    expiry.fail(task, code, reason)
    closing.begin(task, "failed")
end

-- Moves a task on, if its counts or its cause call for that and no phase is under way.
function closing.review(task)
    if task.phase or task.state then
        return
    elseif task.cause then
        task.phase, task.cursor = "settling", 0
        closing.proceed(task)
    elseif task.enough and task.last_ok >= task.enough then
        closing.begin(task, "enough")
    elseif task.done == task.total and task.step < task.steps - 1 then
        offer_chore(task, "expanding")
        tasks.save(task)
    elseif task.done == task.total then
        closing.begin(task, "complete")
    end
end

-- Records outcomes of an open task, and whatever follows from them.
function closing.settle(task, list)
    local foreign = outcomes.record(task, list)
    if foreign then
        closing.fail(task, "foreign_key", ownership.foreign_reason(foreign))
    else
        closing.review(task)
    end
end

-- The merge is over: `<id>:result` is written and `task.result` set, or `code` and `reason` say why not.
function closing.merged(task, code, reason)
    withdraw_chore(task)
    expiry.fail(task, code, reason)
    expiry.begin(task)
    closing.proceed(task)
end

-- `sources` successes of `task.step` have become `added` subtasks, whose routes and items are written and whose
-- entries are queued.
function closing.expanded(task, sources, added)
    withdraw_chore(task)
    task.step = task.step + 1
    task.expanded = task.expanded or {}
    task.expanded[task.step] = task.round
    if sources > 0 then
        task.ran_dry = added == 0 or nil
    end
    if added > 0 then
        task.total = task.total + added
        task.last_total = task.last_total + (task.step == task.steps - 1 and added or 0)
        marks.reserve(task)
        redis.pcall("HSET", keys.prefix .. task.id .. ":info", "total", task.total)
    end
    tasks.save(task)
    closing.review(task)
end

return closing
