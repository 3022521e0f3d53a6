-- marks: what became of each subtask, 16 bytes each in one string, which costs far less than a hash to keep and
-- to free. store/marks.h gives the layout. Scripts mostly read just the first byte, the state.
local keys = require("keys")
local text = require("text")

local marks = {
    SIZE = 16,
    UNSETTLED = 0,
    SUCCEEDED = string.byte("s"),
    SUCCEEDED_WITH_RUN = string.byte("r"),
    FAILED = string.byte("f"),
    BLOCKED = string.byte("x"), -- Failed, and `<id>-<i>` is someone else's key.
    SKIPPED = string.byte("k"),
    BLANK = string.rep("\0", 16),
}

-- Makes room for `task.total` marks.
function marks.reserve(task)
    if task.total > 0 then
        redis.call("SETRANGE", keys.marks .. task.id, text.numeral[task.total * marks.SIZE - 1], "\0")
    end
end

-- The marks of `count` subtasks from index `first`, as one string. Any that Redis has lost read as unsettled.
function marks.read(task, first, count)
    local length = count * marks.SIZE
    local start = first * marks.SIZE
    local bytes = redis.call("GETRANGE", keys.marks .. task.id, text.numeral[start], text.numeral[start + length - 1])
    return #bytes == length and bytes or bytes .. string.rep("\0", length - #bytes)
end

-- For both, `offset` counts marks within `bytes`, from 0.
function marks.state(bytes, offset)
    return string.byte(bytes, offset * marks.SIZE + 1)
end

function marks.at(bytes, offset)
    return string.sub(bytes, offset * marks.SIZE + 1, (offset + 1) * marks.SIZE)
end

function marks.with_state(mark, state)
    return string.char(state) .. string.sub(mark, 2)
end

function marks.write_stretch(task, first, bytes)
    redis.call("SETRANGE", keys.marks .. task.id, text.numeral[first * marks.SIZE], bytes)
end

-- Writes the `mark` of each of a list of {index, mark}, with one command for each stretch of consecutive indexes.
function marks.write(task, subtasks)
    local stretch, length = {}, 0
    for i = 1, #subtasks do
        local subtask, following = subtasks[i], subtasks[i + 1]
        length = length + 1
        stretch[length] = subtask.mark
        if not following or following.index ~= subtask.index + 1 then
            marks.write_stretch(task, subtask.index + 1 - length, table.concat(stretch, "", 1, length))
            length = 0
        end
    end
end

return marks
