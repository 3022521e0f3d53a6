-- chore_write_step: writes a piece of the next step's items and of its routes, beyond those in use. They mean nothing
-- until chore_expanded counts them. Safe to repeat.
-- Args:  id, the holder's token, the items' offset, the items, the routes' offset, the routes
-- Reply: "held"; or with nothing written "lost", or "draft_gone" if what comes before has been evicted
local chores = require("chores")
local keys = require("keys")
local memory = require("memory")
local routes = require("routes")

local id, token = ARGV[2], ARGV[3]
local items_offset, new_items, routes_offset, new_routes = ARGV[4], ARGV[5], ARGV[6], ARGV[7]

local task = chores.find_held(id, token)
if not task then
    return "lost"
end
local routes_length = math.max(redis.call("STRLEN", keys.routes .. id), task.plain * routes.SIZE)
if redis.call("STRLEN", keys.items .. id) < tonumber(items_offset) or routes_length < tonumber(routes_offset) then
    return "draft_gone"
end
memory.stop_when_full()
redis.call("SETRANGE", keys.items .. id, items_offset, new_items)
redis.call("SETRANGE", keys.routes .. id, routes_offset, new_routes)
return "held"
