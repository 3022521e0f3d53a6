-- counters: totals since the data began, kept by the scripts that make each change, so they are exact.
-- Fields, with tabs between the parts:
--   task, then accepted | rejected | retried | end | error
--   subtask, then succeeded | skipped | an error code, then the endpoint, or nothing for all removed ones
--   pool, then rejected | dropped, then the pool
--   listener, then delivered | failed | dropped, then the listener
--   worker, then lost
local batch = require("batch")
local keys = require("keys")

local counters = {}

local changes = {}

local function flush()
    batch.add_counts(keys.counters, changes)
    changes = {}
end

function counters.add(field, count)
    local before = changes[field]
    if not before then
        batch.defer(flush)
    end
    changes[field] = (before or 0) + count
end

return counters
