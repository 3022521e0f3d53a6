-- text: small string helpers.
local text = {}

function text.lines(joined)
    local lines = {}
    for line in string.gmatch(joined, "[^\n]+") do
        lines[#lines + 1] = line
    end
    return lines
end

-- A JSON object from a flat list of names and values, in that order. For our own strings and integers only.
function text.json_object(fields)
    local members = {}
    for i = 1, #fields, 2 do
        members[#members + 1] = '"' .. fields[i] .. '":' .. cjson.encode(fields[i + 1])
    end
    return "{" .. table.concat(members, ",") .. "}"
end

-- numeral[n] is n in decimal. Formatting a number is slow, and the same small ones come up for every task.
text.numeral = setmetatable({}, {
    __index = function(known, number)
        local digits = string.format("%d", number)
        known[number] = digits
        return digits
    end,
})

return text
