-- budget: how many retries an endpoint can bear. Pure. The state is {reserve, surplus, at_ms}.
--
-- Traffic earns a surplus that soon decays, so that a good hour does not pay for a storm. The reserve is there with
-- or without traffic, so that a lone failure is always retried.
local budget = {}

local RESERVE = 20
local RESERVE_PER_SECOND = 1
local PER_SUCCESS = 0.5
local DECAY_MS = 4000 -- After 10 s, less than a tenth is left.

-- Gives the state at `now_ms`.
function budget.earn(state, ratio, first_tries, successes, now_ms)
    state = state or {reserve = RESERVE, surplus = 0, at_ms = now_ms}
    local elapsed_ms = math.max(0, now_ms - state.at_ms)
    return {
        reserve = math.min(RESERVE, state.reserve + elapsed_ms * RESERVE_PER_SECOND / 1000),
        surplus = state.surplus * math.exp(-elapsed_ms / DECAY_MS) + ratio * first_tries + PER_SUCCESS * successes,
        at_ms = now_ms,
    }
end

-- Pays for one retry if it can. Quick failures overtake slow successes, so the budget may borrow what the
-- `overtaken` requests are likely to earn. In an outage failures come in order, and overtake nothing.
function budget.spend(state, overtaken)
    if state.surplus + PER_SUCCESS * overtaken >= 1 then
        state.surplus = state.surplus - 1
    elseif state.reserve >= 1 then
        state.reserve = state.reserve - 1
    else
        return false
    end
    return true
end

return budget
