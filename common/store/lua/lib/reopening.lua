-- reopening: a retry's pass over a task's subtasks, in slices. Successes lose their expiry; failures are queued again.
local closing = require("closing")
local effort = require("effort")
local keys = require("keys")
local marks = require("marks")
local queues = require("queues")
local routes = require("routes")
local tasks = require("tasks")

local reopening = {}

local COST = 8

-- Links the failures of each endpoint into one entry, so that they do not crowd other tasks out of its queue.
local function queue_again(task, failures)
    local names, ref, chains = tasks.names(task), tasks.ref(task), {}
    for _, failure in ipairs(failures) do
        failure.endpoint = routes.destination(task, names, failure.index)
    end
    for _, failure in ipairs(failures) do
        local index, endpoint = failure.index, failure.endpoint
        local chain = chains[endpoint]
        if index < task.plain then
            queues.push(endpoint, queues.entry(ref, index, 1, queues.UNTRIED), 1)
        elseif chain then
            routes.link(task, chain.last, index)
            chain.last, chain.count = index, chain.count + 1
        else
            chains[endpoint] = { first = index, last = index, count = 1 }
        end
    end
    for endpoint, chain in pairs(chains) do
        queues.push(endpoint, queues.entry(ref, chain.first, chain.count, queues.UNTRIED), chain.count)
    end
end

function reopening.proceed(task)
    local key, first = keys.prefix .. task.id, task.cursor
    local count = effort.allow(task.total - first, COST)
    local bytes = count > 0 and marks.read(task, first, count)
    local failures, details = {}, {}
    for index = first, first + count - 1 do
        local state = marks.state(bytes, index - first)
        if state == marks.FAILED or state == marks.BLOCKED then
            failures[#failures + 1] = { index = index, mark = marks.BLANK }
            details[#details + 1] = "error:" .. index
        end
        if state == marks.FAILED then
            redis.call("DEL", key .. "-" .. index)
        elseif state == marks.SUCCEEDED or state == marks.SUCCEEDED_WITH_RUN then
            redis.call("PERSIST", key .. "-" .. index)
        end
    end
    if details[1] then
        redis.pcall("HDEL", key .. ":info", unpack(details))
    end
    marks.write(task, failures)
    queue_again(task, failures)

    task.cursor = first + count
    tasks.save(task)
    if task.cursor < task.total then
        closing.postpone(task)
    else
        task.phase, task.cursor = nil, nil
        closing.review(task)
    end
end

return reopening
