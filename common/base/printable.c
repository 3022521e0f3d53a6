#include "common/base/printable.h"

#include <inttypes.h>

#include "common/base/utf8.h"

/* Control characters, line and paragraph separators, and the marks that override the direction of writing. */
static bool is_harmful(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void append_character(struct buffer *out, struct span character) {
    uint32_t code = utf8_code_point(character);
    if (!is_harmful(code))
        buffer_append(out, character);
    else if (code == '\n' || code == '\r' || code == '\t')
        buffer_append_text(out, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
    else
        buffer_printf(out, "\\u%04" PRIx32, code);
}

void printable_append(struct buffer *out, struct span text) {
    while (text.length) {
        size_t length = utf8_character_length(text);
        append_character(out, length ? span_head(text, length) : SPAN("\xef\xbf\xbd"));
        text = span_skip(text, length ? length : 1);
    }
}
