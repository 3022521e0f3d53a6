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

-- A table in which [x] is convert(x), worked out once: the same few values come up for every task of a call.
function text.memo(convert)
    return setmetatable({}, {
        __index = function(known, value)
            local converted = convert(value)
            known[value] = converted
            return converted
        end,
    })
end

-- numeral[n] is n in decimal.
text.numeral = text.memo(function(number)
    return string.format("%d", number)
end)

return text
