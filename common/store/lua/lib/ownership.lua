-- ownership: keeps a task from touching a key that is not its own.
--
-- A task owns its id, `<id>-<any number>` and a few fixed suffixes. Whether an id is another task's id plus a suffix
-- takes one look-up. For the reverse, each id that ends in "-<number>" is counted under its stem, in a hash of
-- `running` (tasks), `expires` (the latest of those that ended) and `id` (one of them, for messages).
local keys = require("keys")
local text = require("text")

local ownership = {}

local SUFFIXES = { "-num", "-error", ":info", ":result", ":done" }
-- Answer keys past these are checked at their first write, so that admitting a large task stays quick.
local ANSWERS_CHECKED = 1000

local function numbered_stem(id)
    return string.match(id, "^(.+)%-%d+$")
end

local function stem_of(id)
    for _, suffix in ipairs(SUFFIXES) do
        if #id > #suffix and string.sub(id, -#suffix) == suffix then
            return string.sub(id, 1, -#suffix - 1)
        end
    end
    return numbered_stem(id)
end

local function public_keys(id, total)
    local key, numeral = keys.prefix .. id, text.numeral
    local list = { key }
    for i, suffix in ipairs(SUFFIXES) do
        list[i + 1] = key .. suffix
    end
    local count, before_number = #list, key .. "-"
    for index = 0, math.min(total, ANSWERS_CHECKED) - 1 do
        list[count + index + 1] = before_number .. numeral[index]
    end
    return list
end

local function overlap(id, other)
    return "id_overlaps", string.format('the id "%s" overlaps the keys of the task "%s": choose another id', id, other)
end

function ownership.foreign_reason(key)
    return string.format('the key "%s" exists and is not this task\'s: choose another id', key)
end

function ownership.first_existing_key(id, total)
    for _, key in ipairs(public_keys(id, total)) do
        if redis.call("EXISTS", key) == 1 then
            return key
        end
    end
end

local function explain(id, total)
    local stem = stem_of(id)
    if stem and redis.call("EXISTS", keys.task .. stem) == 1 then
        return overlap(id, stem)
    end
    local numbered = redis.call("HGET", keys.stem .. id, "id")
    if numbered then
        return overlap(id, numbered)
    end
    local key = ownership.first_existing_key(id, total)
    local other = key and string.sub(key, #keys.prefix + 1)
    if other and redis.call("EXISTS", keys.task .. other) == 1 then
        return overlap(id, other)
    elseif key then
        return "foreign_key", ownership.foreign_reason(key)
    end
end

-- For an id that is no task's: a refusal's code and reason if its keys are not all free, else nothing.
function ownership.obstacle(id, total)
    local stem = stem_of(id)
    local stem_key = stem and keys.task .. stem or keys.nothing
    if redis.call("EXISTS", stem_key, keys.stem .. id, unpack(public_keys(id, total))) > 0 then
        return explain(id, total)
    end
end

-- A round begins.
function ownership.hold(id)
    local stem = numbered_stem(id)
    if stem and redis.call("HINCRBY", keys.stem .. stem, "running", "1") == 1 then
        redis.call("HSET", keys.stem .. stem, "id", id)
        redis.call("PERSIST", keys.stem .. stem)
    end
end

-- A round has ended, and the task's keys last until `expires`.
function ownership.release(id, expires)
    local stem = numbered_stem(id)
    if not stem then
        return
    end
    local key = keys.stem .. stem
    local stored = redis.call("HMGET", key, "running", "expires")
    local running, latest = (stored[1] or 1) - 1, math.max(expires, stored[2] or 0)
    redis.call("HSET", key, "running", text.numeral[running], "expires", text.numeral[latest], "id", id)
    if running <= 0 then
        redis.call("PEXPIREAT", key, text.numeral[latest])
    end
end

return ownership
