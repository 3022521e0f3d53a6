-- take: gives the batch of submissions to check next, moving one from the public list if there is none.
-- A batch stays until `admit` presents its token, so any dispatcher can finish what another began. Safe to repeat.
-- Args:  a fresh token, the most tasks in a batch, the most bytes in a task, how much of a longer one to give
-- Reply: "no_config"; or "taken", the batch's token, then for each submission, oldest first: its length, its text
--        (only the start, if it is too long)
local keys = require("keys")

local fresh_token, max_tasks, max_task_bytes, head_bytes = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5]
local ENOUGH_BYTES = 256 * 1024

if redis.call("EXISTS", keys.config) == 0 then
    return { "no_config" }
end

local texts = redis.call("LRANGE", keys.intake, "0", "-1")
local token = texts[1] and redis.call("HGET", keys.intake_state, "token")
if not texts[1] then
    local waiting, bytes = redis.pcall("LLEN", keys.submit), 0
    if not tonumber(waiting) then
        return redis.error_reply(waiting.err .. ' (the key "' .. keys.submit .. '" must be a list, filled by LPUSH)')
    end
    for i = 1, math.min(waiting, max_tasks) do
        texts[i] = redis.call("LMOVE", keys.submit, keys.intake, "RIGHT", "RIGHT")
        bytes = bytes + #texts[i]
        if bytes >= ENOUGH_BYTES then
            break
        end
    end
end
if texts[1] and not token then
    token = fresh_token
    redis.call("HSET", keys.intake_state, "token", token)
end

local reply = { "taken", token or "" }
for i, text in ipairs(texts) do
    reply[2 * i + 1] = #text
    reply[2 * i + 2] = #text > max_task_bytes and string.sub(text, 1, head_bytes) or text
end
return reply
