-- controller: one endpoint's policies, put together. Pure: it changes the `gate` it is given, and nothing else.
--
-- gate:     paused, retry_at_ms, counting_until_ms, holders, waiters, and each policy's state under its own name
-- settings: min and max (concurrency), rate, failures, probe_after_ms and url_hash (breaker), waits,
--           ratio (retry budget); each is absent where the endpoint does without
-- report:   struct gate_report of gate_sync.h; absent counts read as 0
local adaptive = require("adaptive")
local breaker = require("breaker")
local bucket = require("bucket")
local budget = require("budget")
local permits = require("permits")
local ramp = require("ramp")

local controller = {}

local COUNTING_MS = 250 -- For every worker to report the requests that it began before there was a limit.
local UNLIMITED = math.huge

local ZERO_COUNTS = {__index = {
    held = 0, wanted = 0, finished = 0, first_tries = 0, successes = 0, overloads = 0, unused_tokens = 0,
    latency_sum = 0, latency_squares = 0, failures = 0, probe_held = 0, probe_failed = 0, retry_after_ms = 0,
    overtaken = 0,
}}

function controller.new_gate() return {holders = {}, waiters = {}, breaker = {}} end

function controller.complete_report(report) return setmetatable(report, ZERO_COUNTS) end

-- A dynamic hold is one that workers cannot tell from the config.
function controller.has_dynamic_hold(gate)
    return (gate.paused or gate.retry_at_ms or gate.ramp or breaker.is_open(gate.breaker)) and true or false
end

-- The fixed or adaptive concurrency, or nil.
function controller.own_limit(gate, settings) return gate.adaptive and gate.adaptive.limit or settings.max end

-- The concurrency in force, or nil, and the hold that it stands for.
local function limit_in_force(gate, settings)
    local limit = controller.own_limit(gate, settings)
    if gate.ramp and gate.ramp.size < (limit or UNLIMITED) then return gate.ramp.size, "ramp" end
    return limit, "concurrency"
end

-- The hold that stops every request, if any, and how long it will last.
local function full_stop(gate, now_ms)
    if gate.paused then return "paused", 0 end
    if gate.retry_at_ms then return "retry_after", gate.retry_at_ms - now_ms end
    if breaker.is_open(gate.breaker) then return breaker.hold(gate.breaker, now_ms) end
end

-- Brings the gate up to the present time and settings.
local function refresh(gate, settings, now_ms)
    if gate.retry_at_ms and gate.retry_at_ms <= now_ms then gate.retry_at_ms = nil end
    if gate.counting_until_ms and gate.counting_until_ms <= now_ms then gate.counting_until_ms = nil end
    gate.adaptive = settings.max and settings.min < settings.max and adaptive.fit(gate.adaptive, settings) or nil
    permits.forget_gone(gate.waiters, now_ms)
end

function controller.forget_worker(gate, worker)
    gate.holders[worker], gate.waiters[worker] = nil, nil
    if gate.breaker.prober == worker then breaker.forget_prober(gate.breaker) end
end

function controller.set_paused(gate, paused, now_ms)
    gate.paused = paused or nil
    if paused then return end
    if gate.retry_at_ms then gate.retry_at_ms, gate.ramp = nil, ramp.start(now_ms) end
    breaker.probe_now(gate.breaker, now_ms)
end

local function record_held(gate, settings, worker, held, now_ms)
    if settings.max and held > 0 and not gate.holders[worker] then gate.counting_until_ms = now_ms + COUNTING_MS end
    gate.holders[worker] = held > 0 and held or nil
end

-- Gives the breaker's change, if any.
local function take_outcomes(gate, settings, report, worker, in_use, now_ms)
    if gate.adaptive then adaptive.observe(gate.adaptive, settings, report, in_use, gate.retry_at_ms ~= nil) end
    if gate.ramp and not gate.retry_at_ms then
        gate.ramp = ramp.advance(gate.ramp, controller.own_limit(gate, settings), in_use, report.successes, now_ms)
    end
    local change = breaker.observe(gate.breaker, settings, report, worker, now_ms)
    if change then gate.ramp = change == "closed" and ramp.start(now_ms) or nil end
    if report.retry_after_ms > 0 then
        gate.retry_at_ms = math.max(gate.retry_at_ms or 0, now_ms + report.retry_after_ms)
        gate.ramp = ramp.start(gate.retry_at_ms)
    end
    gate.bucket = settings.rate and bucket.refill(gate.bucket, settings.rate, now_ms, report.unused_tokens)
    gate.budget = settings.ratio and budget.earn(gate.budget, settings.ratio, report, worker, now_ms)
    return change
end

local function judge(gate, settings, case, in_use, now_ms)
    if case.overload and gate.adaptive and in_use > settings.min then return "excused" end
    if case.fault and settings.waits and breaker.is_outage(gate.breaker, case.unreachable, now_ms) then
        return "excused"
    end
    if not case.has_retries then return "final" end
    if case.paced or not gate.budget or budget.spend(gate.budget) then return "retry" end
    return "no_budget"
end

local function free_slots(gate, settings)
    return (limit_in_force(gate, settings) or UNLIMITED) - permits.out(gate.holders)
end

local function free_tokens(gate) return gate.bucket and bucket.available(gate.bucket) or UNLIMITED end

-- Gives a number of permits and, if that is short of `wanted`, the hold and how long it will last.
local function allot(gate, settings, worker, wanted, now_ms)
    if gate.counting_until_ms then return 0, "concurrency", gate.counting_until_ms - now_ms end
    local reserved = permits.reserved(gate.waiters, worker, now_ms)
    local slots, tokens = free_slots(gate, settings) - reserved, free_tokens(gate) - reserved
    local granted = math.max(0, math.min(wanted, slots, tokens))
    if gate.bucket then bucket.take(gate.bucket, granted) end
    if granted == wanted then return granted end
    if slots <= granted then return granted, select(2, limit_in_force(gate, settings)), 0 end
    return granted, "rate", bucket.wait_ms(gate.bucket, settings.rate, wanted - granted, reserved)
end

local function grant(gate, settings, caller, wanted, now_ms)
    local stop, stop_ms = full_stop(gate, now_ms)
    if stop or wanted == 0 then
        permits.wait(gate.waiters, caller.id)
        return {permits = 0, hold = stop, wait_ms = stop_ms}
    end
    local counted = settings.max or controller.has_dynamic_hold(gate)
    if counted and not caller.is_member then return {permits = 0, hold = "concurrency"} end

    local probing = breaker.is_open(gate.breaker)
    local granted, hold, wait_ms = allot(gate, settings, caller.id, probing and 1 or wanted, now_ms)
    permits.wait(gate.waiters, caller.id, hold, granted, now_ms)
    if granted > 0 then gate.holders[caller.id] = (gate.holders[caller.id] or 0) + granted end
    if probing and granted > 0 then
        breaker.start_probe(gate.breaker, caller.id, now_ms)
        hold, wait_ms = breaker.hold(gate.breaker, now_ms)
    end
    return {permits = granted, is_probe = probing and granted > 0, hold = hold, wait_ms = wait_ms}
end

-- Whether what a call gave back is of use to another worker. Those that wait on the rate have timers of their own.
local function has_room_for_others(gate, settings, worker, returned_tokens)
    if free_slots(gate, settings) <= 0 then return false end
    local awaited = permits.awaited(gate.waiters, worker)
    return awaited.concurrency or awaited.ramp or (awaited.rate and returned_tokens and free_tokens(gate) > 0)
end

-- One worker's turn. `caller` is {id, is_member}: only a member of the fleet may hold counted permits. Each of `cases`
-- is a failure to judge. Gives {permits, is_probe, hold, wait_ms, change, verdicts, wakes_others}.
function controller.sync(gate, settings, caller, report, cases, now_ms)
    local worker = caller.id
    refresh(gate, settings, now_ms)
    local retry_at_ms, prober = gate.retry_at_ms, gate.breaker.prober
    local gives_back = report.held < (gate.holders[worker] or 0) or (gate.waiters[worker] and report.wanted == 0)

    if caller.is_member then record_held(gate, settings, worker, report.held, now_ms) end
    local in_use = permits.out(gate.holders) + report.finished
    local change = take_outcomes(gate, settings, report, worker, in_use, now_ms)
    local holds_changed = change or gate.retry_at_ms ~= retry_at_ms or gate.breaker.prober ~= prober

    local outcome = grant(gate, settings, caller, report.wanted, now_ms)
    outcome.change, outcome.verdicts = change, {}
    for i, case in ipairs(cases) do outcome.verdicts[i] = judge(gate, settings, case, in_use, now_ms) end

    if not settings.max and not controller.has_dynamic_hold(gate) then gate.holders = {} end
    local returned_tokens = report.unused_tokens > 0
    outcome.wakes_others = holds_changed
        or ((gives_back or returned_tokens) and has_room_for_others(gate, settings, worker, returned_tokens))
    return outcome
end

-- What an operator sees.
function controller.status(gate, settings, now_ms)
    refresh(gate, settings, now_ms)
    if gate.ramp and not gate.retry_at_ms then
        gate.ramp = ramp.advance(gate.ramp, controller.own_limit(gate, settings), permits.out(gate.holders), 0, now_ms)
    end
    local open, awaited = breaker.is_open(gate.breaker), permits.awaited(gate.waiters)
    return {
        limit = limit_in_force(gate, settings),
        permits_out = permits.out(gate.holders),
        breaker = gate.breaker.prober and "probing" or open and "open" or "closed",
        probe_in_ms = open and math.max(0, gate.breaker.probe_at_ms - now_ms) or 0,
        paused = gate.paused,
        held_for_ms = gate.retry_at_ms and gate.retry_at_ms - now_ms or 0,
        hold = full_stop(gate, now_ms) or open and "breaker" or awaited.ramp and "ramp"
            or awaited.concurrency and "concurrency" or awaited.rate and "rate" or nil,
    }
end

return controller
