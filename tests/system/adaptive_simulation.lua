-- An endless backlog against a modelled endpoint, in simulated time, under the adaptive limit.
-- given: seed, range, and phases, each {requests, latency_ms, noise, serves, refuses_beyond, refusal_rate}.
-- `serves` requests are worked on at once, and the rest queue.
-- Gives, for the second half of each phase: per_second, mean_limit, lowest_limit, refused_share.
-- luacheck: read globals given
local adaptive = require("adaptive")

local seed = given.seed
local function random()
    seed = seed * 16807 % 2147483647
    return seed / 2147483647
end

local NOISES = {
    none = function() return 0.98 + 0.04 * random() end,
    uniform = function() return 0.1 + 1.8 * random() end,
    exponential = function() return -math.log(random()) end,
    spikes = function() return random() < 0.05 and 10.5 or 0.5 end,
}

local state = adaptive.fit(nil, given.range)
local now_ms, in_flight, accepted, servers = 0, {}, 0, {}

local function take_server(phase, work_ms)
    local first = 1
    for i = 1, phase.serves do
        if (servers[i] or 0) < (servers[first] or 0) then first = i end
    end
    servers[first] = math.max(now_ms, servers[first] or 0) + work_ms
    return servers[first]
end

local function start_request(phase)
    local request = {started_ms = now_ms}
    if accepted >= (phase.refuses_beyond or math.huge) or random() < (phase.refusal_rate or 0) then
        request.refused, request.ends_ms = true, now_ms + 1
    else
        local work_ms = phase.latency_ms * NOISES[phase.noise or "none"]()
        accepted, request.ends_ms = accepted + 1, phase.serves and take_server(phase, work_ms) or now_ms + work_ms
    end
    local at = #in_flight
    while at > 0 and in_flight[at].ends_ms <= request.ends_ms do at = at - 1 end
    table.insert(in_flight, at + 1, request)
end

local function end_next_request()
    local request = table.remove(in_flight)
    now_ms = request.ends_ms
    local report = {successes = 0, overloads = 1}
    if not request.refused then
        local latency_ms = now_ms - request.started_ms
        report = {successes = 1, overloads = 0, latency_sum = latency_ms, latency_squares = latency_ms ^ 2}
        accepted = accepted - 1
    end
    adaptive.observe(state, given.range, report, #in_flight + 1)
    return request
end

local function run(phase, requests)
    local from_ms, refused, limits, lowest = now_ms, 0, 0, math.huge
    for _ = 1, requests do
        while #in_flight < state.limit do start_request(phase) end
        if end_next_request().refused then refused = refused + 1 end
        limits, lowest = limits + state.limit, math.min(lowest, state.limit)
    end
    return {
        per_second = (requests - refused) * 1000 / (now_ms - from_ms), mean_limit = limits / requests,
        lowest_limit = lowest, refused_share = refused / requests,
    }
end

local results = {}
for i, phase in ipairs(given.phases) do
    run(phase, phase.requests / 2)
    results[i] = run(phase, phase.requests / 2)
end
return results
