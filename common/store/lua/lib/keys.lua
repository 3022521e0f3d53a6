-- keys: every key of a shard, spelled once. Each script gets KEYS[1] = "<prefix><namespace>:format" and
-- ARGV[1] = "<prefix>". The other keys go undeclared: they share KEYS[1]'s hash tag, and so its Cluster slot.
--
-- Redis does not undo a script that throws. So once one has written, it reaches public keys, which a user may have
-- overwritten with another type, only through pcall or by commands that take any type.
local prefix = ARGV[1]
local public = string.sub(KEYS[1], 1, -#"format" - 1)
local private = public .. "v1:"

return {
    format = KEYS[1], -- hash: format, shards
    submit = public .. "submit",
    cancel = public .. "cancel",
    rejected = public .. "rejected",
    events = public .. "events",

    -- A task's public keys are this, then its id, then a suffix.
    prefix = prefix,
    -- Before the name of any other private key, and of a notice's channel.
    private = private,
    -- Never exists: see memory.lua.
    nothing = private .. "nothing",

    config = private .. "config", -- hash: version, digest, text, listeners, events_max
    versions = private .. "versions", -- list, newest first: a JSON heading for each config kept
    version = private .. "version:", -- followed by a number; string: that config's text
    seen = private .. "seen", -- zset: digest of each past config -> when last offered
    endpoints = private .. "endpoints", -- hash: endpoint -> its pool
    pools = private .. "pools", -- hash: pool -> "<queue> <on_full>"

    intake = private .. "intake", -- list: the batch of submissions being checked
    intake_state = private .. "intake_state", -- hash: token of that batch, consumed
    early_cancels = private .. "early_cancels", -- zset: id -> `consumed` at which to give up waiting for it

    ready = private .. "ready", -- set: endpoints with a queue that is not empty
    suspected = private .. "suspected", -- set: endpoints with suspects
    removed = private .. "removed", -- set: endpoints that have left the config, until their queues are empty
    delayed = private .. "delayed", -- zset: "<endpoint>\n<entry>" -> when to queue it
    waiting = private .. "waiting", -- hash: endpoint -> subtasks waiting
    pool_waiting = private .. "pool_waiting", -- hash: pool -> subtasks waiting
    meters = private .. "meters", -- hash: endpoint -> see meters.lua

    deadlines = private .. "deadlines", -- zset: id of each open task -> deadline
    sliced = private .. "sliced", -- zset: id of each task closing or reopening in slices -> its last turn, or 0
    chores = private .. "chores", -- zset: id -> when its chore is free to take
    deliveries = private .. "deliveries", -- hash: event id -> the listeners still to be told

    workers = private .. "workers", -- zset: worker -> end of its lease
    dispatchers = private .. "dispatchers", -- zset: "<id>/<release>" -> when it stops counting as alive
    upkeep = private .. "upkeep", -- hash: last, since, swept, cursor, unlogged
    holds = private .. "holds", -- set: endpoints that are paused, backing off or recovering
    counters = private .. "counters", -- hash: see counters.lua
    history = private .. "history", -- hash: position, gaps; see archive_publish.lua

    -- These are followed by an endpoint's name.
    queue = private .. "queue:", -- list of entries
    suspects = private .. "suspects:", -- list of entries that have outlived several workers
    gate = private .. "gate:", -- string, in the home shard: JSON, see controller.lua
    -- These are followed by a task's id.
    task = private .. "task:", -- hash: record, names, plan, query
    marks = private .. "marks:", -- string: see marks.lua
    routes = private .. "routes:", -- string: see routes.lua
    items = private .. "items:", -- string: the items, end to end
    stem = private .. "stem:", -- hash: see ownership.lua
    run = private .. "run:", -- followed by "<index>:<id>"; string: an answer's rows, sorted
    -- These are followed by a worker's id.
    worker = private .. "worker:", -- hash: epoch, load
    claims = private .. "claims:", -- hash: see claims.lua
    -- This is followed by a token. It expires, unless a script renames it.
    stage = private .. "stage:", -- string: bytes too large to pass through Lua
}
