/* log.h: one line an event, on stderr. Any thread. Control characters are escaped, so users' text cannot forge a line.
 */
#pragma once

#include <stdbool.h>

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

/* What a line is about. Either may be NULL. */
struct log_subject {
    const char *task;
    const char *endpoint;
};

/* Call before other threads start. Borrows `program`. Text lines carry journald priorities when stderr is the journal.
 */
void log_configure(const char *program, enum log_level lowest, bool as_json);
__attribute__((format(printf, 3, 4))) void log_about(enum log_level level, struct log_subject subject,
                                                     const char *format, ...);

#define log_debug(...) log_about(LOG_LEVEL_DEBUG, (struct log_subject){0}, __VA_ARGS__)
#define log_info(...) log_about(LOG_LEVEL_INFO, (struct log_subject){0}, __VA_ARGS__)
#define log_warning(...) log_about(LOG_LEVEL_WARNING, (struct log_subject){0}, __VA_ARGS__)
#define log_error(...) log_about(LOG_LEVEL_ERROR, (struct log_subject){0}, __VA_ARGS__)
