#include "common/base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/utf8.h"

enum { MAX_MESSAGE_BYTES = 2048 };
enum style { STYLE_TEXT, STYLE_JOURNAL, STYLE_JSON };

static const struct {
    const char *name;
    int priority;
} levels[] = {
    [LOG_LEVEL_DEBUG] = {"debug", LOG_DEBUG},
    [LOG_LEVEL_INFO] = {"info", LOG_INFO},
    [LOG_LEVEL_WARNING] = {"warning", LOG_WARNING},
    [LOG_LEVEL_ERROR] = {"error", LOG_ERR},
};

static struct {
    const char *program;
    enum log_level lowest;
    enum style style;
} settings = {"muster", LOG_LEVEL_INFO, STYLE_TEXT};

/* The variable is inherited, so it counts only if it names our own stderr. */
static bool stderr_is_journal(void) {
    struct stat status;
    if (fstat(STDERR_FILENO, &status) != 0) return false;
    char identity[64];
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return span_is(span_of(getenv("JOURNAL_STREAM")), identity);
}

void log_configure(const char *program, enum log_level lowest, bool as_json) {
    settings.program = program;
    settings.lowest = lowest;
    settings.style = as_json ? STYLE_JSON : STYLE_TEXT;
    if (!as_json && stderr_is_journal()) settings.style = STYLE_JOURNAL;
}

/* The code point of a C0 or C1 control character, or -1. */
static int control_code(struct span character) {
    unsigned char first = (unsigned char)character.data[0], last = (unsigned char)character.data[character.length - 1];
    return first < 0x20 || first == 0x7f || (first == 0xc2 && last < 0xa0) ? last : -1;
}

static void append_escaped(struct buffer *line, const char *text, bool quoted) {
    if (quoted) buffer_append_byte(line, '"');
    for (struct span rest = span_of(text); rest.length;) {
        size_t length = utf8_character_length(rest);
        struct span character = length ? span_head(rest, length) : SPAN("\xef\xbf\xbd");
        rest = span_skip(rest, length ? length : 1);
        int control = control_code(character);
        if (control == '\n')
            buffer_append_text(line, "\\n");
        else if (control >= 0)
            buffer_printf(line, "\\u%04x", (unsigned)control);
        else if (quoted && (character.data[0] == '"' || character.data[0] == '\\'))
            buffer_printf(line, "\\%c", character.data[0]);
        else
            buffer_append(line, character);
    }
    if (quoted) buffer_append_byte(line, '"');
}

static void append_time(struct buffer *line) {
    int64_t now_ms = clock_wall_ms();
    time_t seconds = now_ms / 1000;
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    buffer_printf(line, "%s.%03dZ", text, (int)(now_ms % 1000));
}

static void append_field(struct buffer *line, const char *name, const char *value) {
    if (!value) return;
    bool json = settings.style == STYLE_JSON;
    buffer_printf(line, json ? ",\"%s\":" : " %s=", name);
    append_escaped(line, value, json || strpbrk(value, " \"=\\"));
}

static void append_start(struct buffer *line, enum log_level level, const char *message) {
    if (settings.style == STYLE_JSON) {
        buffer_append_text(line, "{\"time\":\"");
        append_time(line);
        buffer_append_byte(line, '"');
        append_field(line, "level", levels[level].name);
        append_field(line, "program", settings.program);
        append_field(line, "message", message);
        return;
    }
    if (settings.style == STYLE_JOURNAL) { /* The journal adds the time and the program itself. */
        buffer_printf(line, "<%d>", levels[level].priority);
    } else {
        append_time(line);
        buffer_printf(line, " %s %s: ", settings.program, levels[level].name);
    }
    append_escaped(line, message, false);
}

void log_about(enum log_level level, struct log_subject subject, const char *format, ...) {
    if (level < settings.lowest) return;
    char message[MAX_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    struct buffer line = {0};
    append_start(&line, level, message);
    append_field(&line, "task", subject.task);
    append_field(&line, "endpoint", subject.endpoint);
    buffer_append_text(&line, settings.style == STYLE_JSON ? "}\n" : "\n");
    while (write(STDERR_FILENO, line.data, line.length) < 0 && errno == EINTR) continue;
    buffer_free(&line);
}
