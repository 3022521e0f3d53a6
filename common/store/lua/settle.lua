-- settle: takes what a worker reports of its claims, and ends the tasks that this completes.
-- Only a claim that the worker still holds counts, so it is safe to repeat.
-- Args:  worker, epoch, "1" if any report brings an answer; then for each report, grouped by task and by ascending
--        index: the claim ("<ref> <index>"), a kind, the subtask's mark, and by kind:
--          answer    the answer
--          staged    JSON: {"answer": {token, length}}, and likewise "run" if there is one
--          failed    the error's JSON
--          again     "<delay in ms> <tries>": it goes back to its queue
-- Reply: "settled", or "lease_lost" with nothing written
local backlog = require("backlog")
local batch = require("batch")
local claims = require("claims")
local clock = require("clock")
local closing = require("closing")
local deliveries = require("deliveries")
local events = require("events")
local keys = require("keys")
local leases = require("leases")
local marks = require("marks")
local memory = require("memory")
local outcomes = require("outcomes")
local routes = require("routes")
local tasks = require("tasks")
local text = require("text")

local worker, epoch, brings_answers = ARGV[2], ARGV[3], ARGV[4] == "1"
local FIRST_REPORT, ARGS_EACH = 5, 4
local find, sub = string.find, string.sub

local index_of = text.memo(tonumber)
local endpoint_of = text.memo(function(held)
    return string.match(held, "^%d+ %d+ %d+ (.*)")
end)

-- The reports for one task gather here, and are recorded together.
local ref, task, list, successes_wanted

local function record_gathered()
    if task and list[1] then
        closing.settle(task, list)
    end
end

local function gather_for(next_ref)
    record_gathered()
    ref, task, list = next_ref, not deliveries.owns(next_ref) and tasks.find_open(next_ref) or nil, {}
    successes_wanted = task and task.enough and task.enough - task.last_ok or math.huge
end

local function failure_of(json)
    local failure = cjson.decode(json)
    failure.json = json
    return failure
end

local function try_again(index, endpoint, mark, detail)
    local delay_ms, tries = string.match(detail, "^(%d+) (.*)")
    claims.requeue(ref, index, tries, endpoint, delay_ms ~= "0" and clock.now() + delay_ms or nil)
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
        if task.enough and routes.is_last_step(task, outcome.index) then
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
        return claims.requeue(ref, outcome.index, string.match(held, "^%d+ %d+ %d+"), outcome.endpoint)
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
    elseif not task and deliveries.owns(ref) then
        events.finish_delivery(ref, index, kind == "failed" and failure_of(detail) or nil)
    elseif not task or successes_wanted <= 0 then
        backlog.add(endpoint, 1) -- See backlog.lua.
    elseif kind == "answer" then
        gather_success({ index = index, endpoint = endpoint, mark = mark, answer = detail }, #detail)
    elseif kind == "staged" then
        gather_staged({ index = index, endpoint = endpoint, mark = mark }, cjson.decode(detail), held)
    else
        list[#list + 1] = { index = index, endpoint = endpoint, mark = mark, failure = failure_of(detail) }
    end
end

if not leases.is_held(worker, epoch) then
    return "lease_lost"
elseif brings_answers then
    memory.stop_when_full()
else
    memory.proceed_when_full()
end

local reported, stages = {}, {}
for i = 1, (#ARGV - FIRST_REPORT + 1) / ARGS_EACH do
    reported[i] = ARGV[FIRST_REPORT + (i - 1) * ARGS_EACH]
end
local holdings = batch.read(keys.claims .. worker, reported)
batch.write("HDEL", keys.claims .. worker, reported)

for i = 1, #reported do
    local at = FIRST_REPORT + (i - 1) * ARGS_EACH
    local kind, detail = ARGV[at + 1], ARGV[at + 3]
    if holdings[i] then
        local space = find(reported[i], " ", 1, true)
        local its_ref = sub(reported[i], 1, space - 1)
        if its_ref ~= ref then
            gather_for(its_ref)
        end
        gather(index_of[sub(reported[i], space + 1)], holdings[i], kind, ARGV[at + 2], detail)
    end
    if kind == "staged" then
        for _, staged in pairs(cjson.decode(detail)) do
            stages[#stages + 1] = keys.stage .. staged.token
        end
    end
end
record_gathered()
if stages[1] then
    redis.call("UNLINK", unpack(stages)) -- Those that were not wanted after all.
end
return batch.commit("settled")
