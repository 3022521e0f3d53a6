-- admit: turns checked submissions into tasks or refusals, and consumes the batch that they came in. Safe to repeat.
-- Args:  the digest of the config they were checked against; the token of the batch whose oldest submissions they
--        are, or "" if they came by no list; then for each submission:
--          fields     JSON. The start of its record (see tasks.lua) with `items`, their count, if it has any, and
--                     `staged`, the tokens and lengths of its routes and items, if they are too large to pass here.
--                     For one already refused: code, reason, digest, ttl_ms, and id or bad_id if it was readable
--          excerpt    the start of its text
--          names      the first step's endpoints, as lines
--          endpoints  the same, as JSON
--          plan, query, routes, items
-- Reply: "config_changed", "batch_gone" or "stage_gone", with nothing written; or "admitted", 1 if more submissions
--        wait, then for each: "accepted", "duplicate" or a refusal's code; the refusal's reason
local backlog = require("backlog")
local batch = require("batch")
local cancelling = require("cancelling")
local counters = require("counters")
local events = require("events")
local keys = require("keys")
local marks = require("marks")
local memory = require("memory")
local notices = require("notices")
local ownership = require("ownership")
local queues = require("queues")
local rounds = require("rounds")
local tasks = require("tasks")
local text = require("text")

local config_digest, batch_token = ARGV[2], ARGV[3]
local FIRST_SUBMISSION, ARGS_EACH = 4, 8

local targets_of, pools = {}, {}

-- The endpoints of a task, and how many of them each pool has. Most tasks of a batch have the same.
local function targets(names)
    if not targets_of[names] then
        local endpoints, share = text.lines(names), {}
        for _, pool in ipairs(batch.read(keys.endpoints, endpoints)) do
            share[pool] = (share[pool] or 0) + 1
            if not pools[pool] then
                local queue, on_full = backlog.bound_of_pool(pool)
                pools[pool] = { queue = queue, on_full = on_full, waiting = backlog.of_pool(pool) }
            end
        end
        targets_of[names] = { endpoints = endpoints, share = share }
    end
    return targets_of[names]
end

-- Counts the task against its pools, or returns the refusal of one that is full.
local function enter_pools(share, each)
    for name, endpoints in pairs(share) do
        local pool = pools[name]
        if pool.on_full == "reject" and pool.waiting + endpoints * each > pool.queue then
            counters.add("pool\trejected\t" .. name, 1)
            return "queue_full", string.format(
                'pool "%s" has %d subtasks waiting and its queue holds %d, so %d more do not fit: '
                    .. "submit again later under a new id, or raise the pool's queue",
                name, math.max(pool.waiting, 0), pool.queue, endpoints * each)
        end
    end
    for name, endpoints in pairs(share) do
        pools[name].waiting = pools[name].waiting + endpoints * each
    end
end

local function store_bytes(key, bytes, staged)
    if staged then
        redis.call("RENAME", keys.stage .. staged.token, key)
        redis.call("PERSIST", key)
    elseif bytes ~= "" then
        redis.call("SET", key, bytes)
    end
end

local function accept(task, names, endpoints_json, plan, query, routes, items)
    local id, endpoints, each, staged = task.id, targets(names).endpoints, task.items or 1, task.staged or {}
    task.plain, task.items, task.staged = task.items and 0 or task.total, nil, nil
    task.done, task.ok, task.failed, task.bytes, task.last_ok = 0, 0, 0, 0, 0
    task.last_total, task.ran_dry = task.steps == 1 and task.total or 0, task.total == 0 or nil
    rounds.start(task)
    tasks.create(task, "names", names, "plan", plan, "query", query)
    store_bytes(keys.routes .. id, routes, staged.routes)
    store_bytes(keys.items .. id, items, staged.items)
    marks.reserve(task)

    local key, numeral = keys.prefix .. id, text.numeral
    redis.call("MSET", key, "ongoing", key .. "-num", "0")
    redis.call("HSET", key .. ":info", "total", numeral[task.total], "endpoints", endpoints_json)
    events.emit("task.accepted", task, { "total", task.total })
    counters.add("task\taccepted", 1)

    local head, tail = tasks.ref(task) .. " ", " " .. numeral[each] .. " " .. queues.UNTRIED
    for position = 1, each > 0 and #endpoints or 0 do
        queues.push(endpoints[position], head .. numeral[position - 1] .. tail, each)
    end
    cancelling.apply_early(task)
    if task.total == 0 then
        require("closing").review(task)
    end
end

-- The task that has this id, if any. Users who have read a final task may delete its keys, and deleting all frees the
-- id. If they have deleted `<id>` and left another, that key is returned too.
local function holder_of(id)
    local task = tasks.find(id)
    if not task or not task.state or redis.call("EXISTS", keys.prefix .. id) == 1 then
        return task
    end
    local leftover = ownership.first_existing_key(id, task.total)
    if leftover then
        return task, leftover
    end
    tasks.forget(task)
end

-- Returns the verdict and the reason.
local function decide(submission, excerpt, names, ...)
    local code, reason, existing, leftover = submission.code, submission.reason, nil, nil
    if submission.id then
        existing, leftover = holder_of(submission.id)
    end
    if existing and not leftover and existing.digest == submission.digest then
        return existing.refused and existing.code or "duplicate", existing.refused and existing.reason
    end

    local obstacle, why
    if leftover then
        obstacle, why = "id_taken", string.format(
            'the key "%s" is left from an earlier task with this id: delete all its keys, or choose a new id', leftover)
    elseif existing then
        obstacle, why = "id_taken", string.format(
            'the id "%s" belongs to another task until that expires: choose a new id', submission.id)
    elseif submission.id then
        obstacle, why = ownership.obstacle(submission.id, submission.total or 0)
    end
    if obstacle and not code then
        code, reason = obstacle, why
    elseif not code then
        code, reason = enter_pools(targets(names).share, submission.items or 1)
    end

    if not code then
        accept(submission, names, ...)
        return "accepted"
    end
    require("refusing").report(submission, code, reason, excerpt)
    if submission.id and not obstacle then
        require("refusing").bury(submission, code, reason)
    end
    return code, reason
end

if redis.call("HGET", keys.config, "digest") ~= config_digest then
    return { "config_changed" }
end
if batch_token ~= "" and redis.call("HGET", keys.intake_state, "token") ~= batch_token then
    return { "batch_gone" }
end
local submissions = {}
for at = FIRST_SUBMISSION, #ARGV, ARGS_EACH do
    local submission = cjson.decode(ARGV[at])
    for _, staged in pairs(submission.staged or {}) do
        if redis.call("STRLEN", keys.stage .. staged.token) ~= staged.length then
            return { "stage_gone" }
        end
    end
    submissions[#submissions + 1] = submission
end

memory.stop_when_full()
local reply = { "admitted", 0 }
for i, submission in ipairs(submissions) do
    local at, staged = FIRST_SUBMISSION + (i - 1) * ARGS_EACH, submission.staged
    local verdict, reason = decide(submission, unpack(ARGV, at + 1, at + ARGS_EACH - 1))
    reply[2 * i + 1], reply[2 * i + 2] = verdict, reason or ""
    for _, unused in pairs(verdict ~= "accepted" and staged or {}) do
        redis.call("UNLINK", keys.stage .. unused.token)
    end
end
for name, pool in pairs(pools) do
    if pool.on_full == "drop_oldest" and pool.waiting > pool.queue and require("dropping").trim_pool(name) then
        notices.add("upkeep", "")
    end
end
if batch_token ~= "" then
    redis.call("LTRIM", keys.intake, #submissions, "-1")
    redis.call("HDEL", keys.intake_state, "token")
    cancelling.note_consumed(#submissions)
    reply[2] = math.min(1, redis.call("EXISTS", keys.intake, keys.submit))
end
return batch.commit(reply)
