#include "cli/doctor/findings.h"

#include <stdarg.h>

#include "cli/shared/terminal.h"
#include "common/json/text.h"

enum { MAX_MESSAGE_BYTES = 2048, VERDICT_WIDTH = 9 };

static const struct {
    const char *name;
    enum tone tone;
} verdicts[] = {
    [VERDICT_OK] = {"ok", TONE_GOOD},
    [VERDICT_WARNING] = {"warning", TONE_WARNING},
    [VERDICT_PROBLEM] = {"problem", TONE_BAD},
};

static void append_json(struct buffer *json, enum verdict verdict, const char *check, const char *fix,
                        const char *message) {
    buffer_printf(json, "%s{\"check\":\"%s\",\"verdict\":\"%s\",\"message\":", json->length ? "," : "", check,
                  verdicts[verdict].name);
    json_quote(json, span_of(message));
    if (fix) {
        buffer_append_text(json, ",\"fix\":");
        json_quote(json, span_of(fix));
    }
    buffer_append_byte(json, '}');
}

void findings_add(struct findings *findings, enum verdict verdict, const char *check, const char *fix,
                  const char *format, ...) {
    char message[MAX_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    findings->counts[verdict]++;
    if (findings->as_json) {
        append_json(&findings->json, verdict, check, fix, message);
        return;
    }
    terminal_print(stdout, verdicts[verdict].tone, "%-*s", VERDICT_WIDTH, verdicts[verdict].name);
    terminal_line(stdout, TONE_PLAIN, "%s: %s", check, message);
    if (fix) terminal_line(stdout, TONE_STRONG, "%*sfix: %s", VERDICT_WIDTH, "", fix);
}

void findings_finish(struct findings *findings) {
    int problems = findings->counts[VERDICT_PROBLEM], warnings = findings->counts[VERDICT_WARNING];
    if (findings->as_json)
        printf("{\"problems\":%d,\"warnings\":%d,\"checks\":[%s]}\n", problems, warnings, buffer_text(&findings->json));
    else
        printf("\n%lld problem%s, %lld warning%s.\n", PLURAL_ARGS(problems), PLURAL_ARGS(warnings));
    buffer_free(&findings->json);
}
