-- tasks: a task's private record, loaded once a call and written back once. Absent fields are nil.
--
--   id, digest          the digest is of the submitted text
--   type, steps, merge, require (0 is "all"), enough, deadline_ms, ttl_ms, max_bytes, traceparent
--   round, token        the token is new in each round, and so is the ref "<token>:<id>"
--   started, due, ended, expires    of this round
--   total, done, ok, failed, bytes  over all steps
--   last_total, last_ok             of the last step
--   plain               how many subtasks, from index 0, have no route: see routes.lua
--   step                the step whose subtasks this round has reached, from 0
--   expanded            for each step (from 1), the last round whose successes have become items
--   ran_dry             a step's successes held no rows, which is no failure
--   had_enough          an earlier round reached `enough`
--   phase, cursor       see closing.lua
--   cause               why the task is closing. The first cause wins
--   code, reason        why it is `error`
--   state               "end" or "error", once final
--   refused             it never ran
--   owns_errors, owns_result, owns_done    it created that public key
--   chore, chore_tries  the token of the chore's holder, and how many took it and never gave it back
--   chore_waits         how often the chore has been put off
--   result              of the last merge written: round, rows, bytes, largest (row's bytes)
local batch = require("batch")
local keys = require("keys")
local notices = require("notices")
local text = require("text")

local tasks = {}

local TOKEN_LENGTH = 32
local by_id, by_ref, names_of, changed = {}, {}, {}, {}

-- The task, or nil.
function tasks.find(id)
    local task = by_id[id]
    if task == nil then
        local packed = redis.call("HGET", keys.task .. id, "record")
        task = packed and cmsgpack.unpack(packed)
        by_id[id] = task
    end
    return task or nil
end

function tasks.ref(task)
    return task.token .. ":" .. task.id
end

-- The task, if `ref` names its current round and that round still takes outcomes. Else nil.
function tasks.find_open(ref)
    local task = by_ref[ref]
    if task == nil then
        task = tasks.find(string.sub(ref, TOKEN_LENGTH + 2))
        task = task and task.token == string.sub(ref, 1, TOKEN_LENGTH) and task or false
        by_ref[ref] = task
    end
    return task and not task.cause and task or nil
end

-- The task's table of endpoint names. A route's position counts from 0.
function tasks.names(task)
    names_of[task] = names_of[task] or text.lines(redis.call("HGET", keys.task .. task.id, "names") or "")
    return names_of[task]
end

local function flush()
    for task in pairs(changed) do
        local key = keys.prefix .. task.id
        redis.call("HSET", keys.task .. task.id, "record", cmsgpack.pack(task))
        if task.state then -- After the write, which would bring back a record that had expired already.
            redis.call("PEXPIREAT", keys.task .. task.id, text.numeral[task.expires])
            redis.call("SET", key .. "-num", text.numeral[task.done], "PXAT", text.numeral[task.expires])
        else
            redis.call("SET", key .. "-num", text.numeral[task.done])
        end
        notices.add("progress", task.id)
    end
    changed = {}
end

-- Call after any change. It also brings `<id>-num` up to date.
function tasks.save(task)
    changed[task] = true
    batch.defer(flush)
end

-- Stores a new task. Further arguments are more fields for its hash.
function tasks.create(task, ...)
    by_id[task.id] = task
    redis.call("HSET", keys.task .. task.id, "record", cmsgpack.pack(task), ...)
end

-- Deletes what is private of a final task, ahead of its expiry.
function tasks.forget(task)
    local id = task.id
    by_id[id], changed[task] = false, nil
    redis.call("UNLINK", keys.task .. id, keys.marks .. id, keys.routes .. id, keys.items .. id)
end

return tasks
