-- claim: moves subtasks from endpoints' queues to a worker. If the reply is lost, `resume` puts them back.
-- Args:  worker, epoch, its config's digest, its tolerance for suspects, the refs whose plan and query it already has
--        (lines); then for each endpoint: name, the most to claim, and "0" or a number of milliseconds: claim only
--        subtasks whose deadline is nearer than that
-- Reply: "lease_lost" or "config_changed", with nothing written; or "claimed" and three lists:
--          for each endpoint: 1 if more may be claimed; the entries claimed, each of one subtask, as lines
--          for each ref: ref, plain, round, ms since the round began, ms to its deadline, traceparent, plan, query.
--            The last two are nil for a ref that the worker has. A delivery has no plan, and its body is the query
--          for each subtask that has a route, in the order of the entries: step, item
local backlog = require("backlog")
local batch = require("batch")
local clock = require("clock")
local keys = require("keys")
local leases = require("leases")
local memory = require("memory")
local queues = require("queues")
local tasks = require("tasks")
local text = require("text")

local worker, epoch, config_digest, tolerance, known_refs = ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5]), ARGV[6]
local FIRST_ENDPOINT, ENOUGH_BYTES, NO_ROUTES = 7, 4 * 1024 * 1024, 2 ^ 31
local ONE_UNTRIED, UNTRIED_AT = " 1 " .. queues.UNTRIED, queues.UNTRIED .. " "
local find, sub = string.find, string.sub

local by_endpoint, by_ref, by_route, held = {}, {}, {}, {}
local owners, described, known, bytes = {}, {}, {}, 0

-- The task or delivery that still wants this ref's work, or false. One past its deadline is about to be closed.
local function owner_of(ref)
    local owner = tasks.find_open(ref)
    if not owner and require("deliveries").owns(ref) then
        local delivery, now = require("deliveries").find(ref), clock.now()
        owner = delivery and { body = delivery.body, plain = NO_ROUTES, round = 0, started = now, due = now + 2 ^ 40 }
    end
    owners[ref] = owner and owner.due > clock.now() and owner or false
    return owners[ref]
end

local function describe(ref, owner)
    local plan, query = false, owner.body or false
    if not query and not known[ref] then
        plan, query = unpack(redis.call("HMGET", keys.task .. owner.id, "plan", "query"))
    end
    bytes = bytes + (query and #query or 0)
    local now, at = clock.now(), #by_ref
    by_ref[at + 1], by_ref[at + 2], by_ref[at + 3] = ref, owner.plain, owner.round
    by_ref[at + 4], by_ref[at + 5] = now - owner.started, owner.due - now
    by_ref[at + 6], by_ref[at + 7], by_ref[at + 8] = owner.traceparent or "", plan, query
    described[ref] = true
end

-- Claims up to `most` subtasks along an entry's routes. Returns an entry for the rest, if there are any.
local function claim_routed(task, entry, most, endpoint, lines)
    local blocks, routes = require("blocks"), require("routes")
    local ref, index, count, tries = queues.parse(entry)
    for _ = 1, math.min(count, most) do
        local step, _, offset, length, next_index = routes.read(task, index)
        local item = step and blocks.read(keys.items .. task.id, offset, length)
        if not item or #item ~= length then
            return nil -- Evicted. The deadline ends the task.
        end
        local claim = ref .. " " .. text.numeral[index]
        held[#held + 1] = claim
        held[#held + 1] = tries .. " " .. endpoint
        lines[#lines + 1] = claim .. " 1 " .. tries
        by_route[#by_route + 1] = step
        by_route[#by_route + 1] = item
        index, count, bytes = next_index, count - 1, bytes + length
        if bytes >= ENOUGH_BYTES then
            break
        end
    end
    return count > 0 and queues.entry(ref, index, count, tries) or nil
end

-- Adds what it claims of one entry to `lines`. Returns an entry to put back, if any.
-- It runs for every subtask, so the usual entry is cut apart without a pattern.
local function claim_entry(entry, most, endpoint, due_before, lines)
    local ref = sub(entry, 1, find(entry, " ", 1, true) - 1)
    local owner = owners[ref]
    if owner == nil then
        owner = owner_of(ref)
    end
    if not owner then
        return nil
    elseif bytes >= ENOUGH_BYTES or owner.due >= due_before then
        return entry
    elseif not described[ref] then
        describe(ref, owner)
    end

    local count = #held
    if owner.plain == owner.total and sub(entry, -#ONE_UNTRIED) == ONE_UNTRIED then
        held[count + 1], held[count + 2] = sub(entry, 1, -#ONE_UNTRIED - 1), UNTRIED_AT .. endpoint
    elseif select(2, queues.parse(entry)) >= owner.plain then
        return claim_routed(owner, entry, most, endpoint, lines)
    else
        local claim, tries = string.match(entry, "^(%S+ %d+) %d+ (.*)")
        held[count + 1], held[count + 2] = claim, tries .. " " .. endpoint
    end
    lines[#lines + 1] = entry
end

local function claim_suspects(endpoint, most, due_before, lines)
    local key = keys.suspects .. endpoint
    for _ = 1, most do
        local entry = redis.call("LINDEX", key, "0")
        local weight = entry and queues.weight(entry)
        if not entry or weight > tolerance or claim_entry(entry, 1, endpoint, due_before, lines) then
            return
        end
        redis.call("LPOP", key)
        tolerance = tolerance - weight
    end
end

-- Each entry gets an equal part, and what is left of it goes to the back, so a small task never waits for a huge one.
-- Returns true if the queue still has entries.
local function claim_queue(endpoint, most, due_before, lines)
    local key = keys.queue .. endpoint
    local entries, rest = most > 0 and redis.call("LPOP", key, text.numeral[most]) or {}, {}
    local part = entries[1] and math.floor(most / #entries)
    for i = 1, #entries do
        rest[#rest + 1] = claim_entry(entries[i], part, endpoint, due_before, lines)
    end
    batch.write("RPUSH", key, rest)
    return #rest > 0 or (#entries == most and redis.call("EXISTS", key) == 1)
end

if not leases.is_held(worker, epoch) then
    return { "lease_lost" }
elseif redis.call("HGET", keys.config, "digest") ~= config_digest then
    return { "config_changed" }
end
memory.stop_when_full()
for _, ref in ipairs(text.lines(known_refs)) do
    known[ref] = true
end

local any_suspects, emptied = redis.call("EXISTS", keys.suspected) == 1, {}
for at = FIRST_ENDPOINT, #ARGV, 3 do
    local endpoint, most, within_ms, lines = ARGV[at], tonumber(ARGV[at + 1]), ARGV[at + 2], {}
    local due_before = within_ms == "0" and math.huge or clock.now() + within_ms
    local has_suspects = any_suspects and redis.call("SISMEMBER", keys.suspected, endpoint) == 1
    if has_suspects then
        claim_suspects(endpoint, most, due_before, lines)
    end
    local more = claim_queue(endpoint, most - #lines, due_before, lines)
    if has_suspects then
        queues.forget_if_empty(endpoint)
    elseif not more then
        emptied[#emptied + 1] = endpoint
    end
    if lines[1] then
        backlog.add(endpoint, -#lines)
    end
    by_endpoint[#by_endpoint + 1] = more and 1 or 0
    by_endpoint[#by_endpoint + 1] = table.concat(lines, "\n")
end
batch.write("SREM", keys.ready, emptied)
if held[1] then
    redis.call("HSET", keys.claims .. worker, held[1], held[2])
    batch.make_table(keys.claims .. worker)
    batch.write("HSET", keys.claims .. worker, held)
end
return batch.commit({ "claimed", by_endpoint, by_ref, by_route })
