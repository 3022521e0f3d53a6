#include "cli/doctor/findings.h"

#include <stdarg.h>

#include "cli/shared/terminal.h"
#include "common/json/object.h"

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
    buffer_append_text(json, json->length ? ",{" : "{");
    object_put_text(json, "check", span_of(check));
    object_put_text(json, "verdict", span_of(verdicts[verdict].name));
    object_put_text(json, "message", span_of(message));
    if (fix) object_put_text(json, "fix", span_of(fix));
    object_close(json);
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
