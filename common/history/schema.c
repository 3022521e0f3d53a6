#include "common/history/schema.h"

/* Every index starts with a time, so that writing only ever appends, however large the file. The unique ones also make
 * it harmless to read an event twice. */
const char *const HISTORY_UPGRADES[HISTORY_VERSION] = {
    "CREATE TABLE tasks (\n"
    "  id TEXT NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL, round INTEGER NOT NULL, type TEXT,\n"
    "  state TEXT NOT NULL, total INTEGER NOT NULL, ok INTEGER NOT NULL, failed INTEGER NOT NULL, code TEXT,\n"
    "  reason TEXT, event_id TEXT NOT NULL, query TEXT,\n"
    "  UNIQUE (ended, event_id, id));\n"

    "CREATE TABLE failures (\n"
    "  id TEXT NOT NULL, started INTEGER NOT NULL, time INTEGER NOT NULL, round INTEGER NOT NULL, type TEXT,\n"
    "  subtask INTEGER NOT NULL, count INTEGER NOT NULL, endpoint TEXT NOT NULL, code TEXT NOT NULL, status INTEGER,\n"
    "  message TEXT NOT NULL, event_id TEXT NOT NULL,\n"
    "  UNIQUE (time, event_id, id));\n"

    "CREATE TABLE answers (\n"
    "  id TEXT NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL, subtask INTEGER NOT NULL,\n"
    "  endpoint TEXT NOT NULL, answer TEXT NOT NULL,\n"
    "  UNIQUE (ended, id, started, subtask));\n"

    "CREATE TABLE events (\n"
    "  time INTEGER NOT NULL, event TEXT NOT NULL, fields TEXT NOT NULL, stream TEXT NOT NULL,\n"
    "  event_id TEXT NOT NULL,\n"
    "  UNIQUE (time, event_id, stream));\n"

    "CREATE TABLE gaps (stream TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL);\n"

    "CREATE TABLE streams (\n"
    "  stream TEXT PRIMARY KEY, event_id TEXT NOT NULL, time INTEGER NOT NULL, gap_count INTEGER NOT NULL);\n",
};
