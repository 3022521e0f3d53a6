-- failing: fails work that no worker will report on, be it a task's subtask or a listener's delivery.
local closing = require("closing")
local deliveries = require("deliveries")
local events = require("events")
local marks = require("marks")
local outcomes = require("outcomes")
local queues = require("queues")
local routes = require("routes")
local tasks = require("tasks")

local failing = {}

function failing.is_wanted(ref)
    if deliveries.owns(ref) then
        return deliveries.find(ref) ~= nil
    end
    return tasks.find_open(ref) ~= nil
end

-- Fails the first `most` subtasks of an entry that is wanted and is in no queue. The backlog is the caller's to change.
-- Returns how many failed, and an entry for the rest if there are any.
function failing.fail_entry(endpoint, entry, most, failure)
    local ref, index, count, tries = queues.parse(entry)
    if deliveries.owns(ref) then
        events.finish_delivery(ref, index, failure)
        return 1
    end
    local task, list = tasks.find_open(ref), {}
    while index and #list < math.min(count, most) do
        local subtask = { index = index, endpoint = endpoint, mark = marks.read(task, index, 1) }
        list[#list + 1] = outcomes.make_failed(subtask, failure)
        index = ({ routes.read(task, index) })[5]
    end
    closing.settle(task, list)
    return #list, index and #list < count and queues.entry(ref, index, count - #list, tries) or nil
end

return failing
