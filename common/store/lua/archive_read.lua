-- archive_read: the query of a round that has ended, or a page of its answers. Writes nothing.
-- Args:  id, when the round started, the first index or "query"
-- Reply: nil if that round has expired or been replaced; or the query; or the index to go on from (0 at the end),
--        then for each success: index, endpoint, the answer (nil if it is too large to pass through Lua)
local keys = require("keys")
local marks = require("marks")
local routes = require("routes")
local tasks = require("tasks")

local id, started, first = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local PAGE, LARGEST_ANSWER = 100, 16 * 1024

local task = tasks.find(id)
if not task or task.started ~= started then
    return false
elseif not first then
    return redis.call("HGET", keys.task .. id, "query")
end

local count = math.min(task.total - first, PAGE)
local reply = { first + count < task.total and first + count or 0 }
local page = count > 0 and marks.read(task, first, count)
for offset = 0, count - 1 do
    local index = first + offset
    local key = keys.prefix .. id .. "-" .. index
    local state = marks.state(page, offset)
    local size = (state == marks.SUCCEEDED or state == marks.SUCCEEDED_WITH_RUN) and redis.pcall("STRLEN", key)
    if type(size) == "number" and size > 0 then
        local at = #reply
        reply[at + 1], reply[at + 2] = index, (routes.destination(task, tasks.names(task), index))
        reply[at + 3] = size <= LARGEST_ANSWER and redis.call("GET", key)
    end
end
return reply
