-- settle: takes what a worker reports of its claims, and ends the tasks that this completes.
-- Only a claim that the worker still holds counts, so it is safe to repeat.
-- Args:  worker, epoch, "1" if any report brings an answer; then the reports, grouped by task and by ascending index.
--        Each is on a stretch of consecutive subtasks: ref, the first index, a kind, their marks end to end, and for
--        each subtask, by kind:
--          answer    the answer
--          staged    JSON: {"answer": {token, length}}, and likewise "run" if there is one
--          failed    the error's JSON
--          again     "<delay in ms> <tries>": it goes back to its queue
-- Reply: "settled", or "lease_lost" with nothing written
local batch = require("batch")
local clock = require("clock")
local closing = require("closing")
local events = require("events")
local keys = require("keys")
local leases = require("leases")
local marks = require("marks")
local memory = require("memory")
local outcomes = require("outcomes")
local tasks = require("tasks")
local text = require("text")

local worker, epoch, brings_answers = ARGV[2], ARGV[3], ARGV[4] == "1"
local FIRST_REPORT, HEADING_ARGS = 5, 4

local endpoint_of = text.memo(function(held)
    return string.match(held, "^%d+ %d+ %d+ (.*)")
end)

-- The reports for one task gather here, and are recorded together.
local ref, task, list, successes_wanted

local function record_gathered()
    if task and list[1] then
        closing.settle(task, list)
    elseif task then
        closing.review(task)
    end
end

local function gather_for(next_ref)
    record_gathered()
    ref, task, list = next_ref, tasks.find_open(next_ref), {}
    successes_wanted = task and task.enough and task.enough - task.last_ok or math.huge
end

local function failure_of(json)
    local failure = cjson.decode(json)
    failure.json = json
    return failure
end

local function try_again(index, endpoint, mark, detail)
    local delay_ms, tries = string.match(detail, "^(%d+) (.*)")
    require("claims").requeue(ref, index, tries, endpoint, delay_ms ~= "0" and clock.now() + delay_ms or nil)
    if task then
        marks.write(task, { { index = index, mark = mark } })
    end
end

local function gather_success(outcome, length)
    if task.bytes + length > task.max_bytes then
        outcomes.make_failed(outcome, outcomes.failure("too_large", string.format(
            "this answer of %d bytes would take the task past its max_bytes of %d", length, task.max_bytes)))
    else
        task.bytes = task.bytes + length
        if task.enough and require("routes").is_last_step(task, outcome.index) then
            successes_wanted = successes_wanted - 1
        end
    end
    list[#list + 1] = outcome
end

local function is_whole(staged)
    return redis.call("STRLEN", keys.stage .. staged.token) == staged.length
end

local function gather_staged(outcome, staged, held)
    if not is_whole(staged.answer) then
        return require("claims").requeue(ref, outcome.index, string.match(held, "^%d+ %d+ %d+"), outcome.endpoint)
    end
    outcome.staged = keys.stage .. staged.answer.token
    gather_success(outcome, staged.answer.length)
    local has_room = outcome.staged and redis.call("EXISTS", keys.prefix .. task.id .. "-" .. outcome.index) == 0
    if has_room and staged.run and is_whole(staged.run) then
        local key = keys.run .. outcome.index .. ":" .. task.id
        redis.call("RENAME", keys.stage .. staged.run.token, key)
        redis.call("PERSIST", key)
        outcome.mark = marks.with_state(outcome.mark, marks.SUCCEEDED_WITH_RUN)
    end
end

local function gather(index, held, kind, mark, detail)
    local endpoint = endpoint_of[held]
    if kind == "again" then
        try_again(index, endpoint, mark, detail)
    elseif not task and require("deliveries").owns(ref) then
        events.finish_delivery(ref, index, kind == "failed" and failure_of(detail) or nil)
    elseif not task or successes_wanted <= 0 then
        require("backlog").add(endpoint, 1) -- See backlog.lua.
    elseif kind == "answer" then
        gather_success({ index = index, endpoint = endpoint, mark = mark, answer = detail }, #detail)
    elseif kind == "staged" then
        gather_staged({ index = index, endpoint = endpoint, mark = mark }, cjson.decode(detail), held)
    else
        list[#list + 1] = { index = index, endpoint = endpoint, mark = mark, failure = failure_of(detail) }
    end
end

-- The usual report needs no decision for any one subtask, and is recorded whole. Returns false for any other.
local function record_whole(report, holdings)
    if report.kind ~= "answer" or not task or task.enough or task.steps > 1 then
        return false
    end
    local answers, endpoints, bytes = report.details, { unpack(holdings) }, task.bytes
    for i = 1, #answers do
        if not holdings[i] then
            return false
        end
        endpoints[i], bytes = endpoint_of[holdings[i]], bytes + #answers[i]
    end
    if bytes > task.max_bytes or not outcomes.record_answers(task, report.first, report.marks, answers, endpoints) then
        return false
    end
    task.bytes = bytes
    return true
end

local function take(report, holdings)
    if report.ref ~= ref then
        gather_for(report.ref)
    end
    if record_whole(report, holdings) then
        return
    end
    for i, detail in ipairs(report.details) do
        if holdings[i] then
            gather(report.first + i - 1, holdings[i], report.kind, marks.at(report.marks, i - 1), detail)
        end
    end
end

-- Returns them, and the claims that they are on.
local function read_reports()
    local reports, reported, count, at, numeral = {}, {}, 0, FIRST_REPORT, text.numeral
    while ARGV[at] do
        local its_ref, first, kind, its_marks = unpack(ARGV, at, at + HEADING_ARGS - 1)
        local details = { unpack(ARGV, at + HEADING_ARGS, at + HEADING_ARGS + #its_marks / marks.SIZE - 1) }
        local report = { ref = its_ref, first = tonumber(first), kind = kind, marks = its_marks, details = details }
        local before_index = its_ref .. " "
        for i = 1, #details do
            reported[count + i] = before_index .. numeral[report.first + i - 1]
        end
        reports[#reports + 1], count, at = report, count + #details, at + HEADING_ARGS + #details
    end
    return reports, reported
end

-- What was wanted has been renamed by now.
local function discard_stages(reports)
    for _, report in ipairs(reports) do
        for i = 1, report.kind == "staged" and #report.details or 0 do
            for _, staged in pairs(cjson.decode(report.details[i])) do
                redis.call("UNLINK", keys.stage .. staged.token)
            end
        end
    end
end

if not leases.is_held(worker, epoch) then
    return "lease_lost"
elseif brings_answers then
    memory.stop_when_full()
else
    memory.proceed_when_full()
end

local reports, reported = read_reports()
local holdings, taken = batch.read(keys.claims .. worker, reported), 0
batch.write("HDEL", keys.claims .. worker, reported)
for _, report in ipairs(reports) do
    take(report, { unpack(holdings, taken + 1, taken + #report.details) })
    taken = taken + #report.details
end
record_gathered()
discard_stages(reports)
return batch.commit("settled")
