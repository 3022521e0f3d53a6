#include "cli/shared/terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/printable.h"
#include "common/json/object.h"

enum { USUAL_WIDTH = 80 };

static const char *const TONE_CODES[] = {
    [TONE_STRONG] = "1", [TONE_FAINT] = "2", [TONE_GOOD] = "32", [TONE_WARNING] = "33", [TONE_BAD] = "31",
};

int terminal_width(FILE *out) {
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0) return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

bool terminal_is_capable(FILE *out) { return isatty(fileno(out)) && !span_is(span_of(getenv("TERM")), "dumb"); }

void terminal_write(FILE *out, enum tone tone, struct span text) {
    bool coloured = tone != TONE_PLAIN && span_of(getenv("NO_COLOR")).length == 0 && terminal_is_capable(out);
    if (coloured) fprintf(out, "\033[%sm", TONE_CODES[tone]);
    if (text.length) fwrite(text.data, 1, text.length, out);
    if (coloured) fputs("\033[0m", out);
}

__attribute__((format(printf, 3, 0))) static void print_safely(FILE *out, enum tone tone, const char *format,
                                                               va_list args) {
    char *text = NULL;
    int length = vasprintf(&text, format, args);
    if (length < 0) abort();
    struct buffer safe = {0};
    printable_append(&safe, (struct span){text, (size_t)length});
    terminal_write(out, tone, buffer_span(&safe));
    buffer_free(&safe);
    free(text);
}

void terminal_print(FILE *out, enum tone tone, const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_safely(out, tone, format, args);
    va_end(args);
}

void terminal_line(FILE *out, enum tone tone, const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_safely(out, tone, format, args);
    va_end(args);
    fputc('\n', out);
}

void terminal_print_object(struct buffer *object) {
    puts(object_close(object).data);
    buffer_free(object);
}
