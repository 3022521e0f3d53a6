-- rounds: what admission and retry share when they start a round.
local clock = require("clock")
local keys = require("keys")
local notices = require("notices")
local ownership = require("ownership")
local text = require("text")

local rounds = {}

-- Daemons learn of a later deadline at their next tick.
local SOONER_THAN_A_TICK_MS = 1500

function rounds.start(task)
    task.round, task.step = (task.round or 0) + 1, 0
    task.started, task.due = clock.now(), clock.now() + task.deadline_ms
    redis.call("ZADD", keys.deadlines, text.numeral[task.due], task.id)
    if task.deadline_ms < SOONER_THAN_A_TICK_MS then
        notices.add("upkeep", "")
    end
    ownership.hold(task.id)
end

return rounds
