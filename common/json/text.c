#include "common/json/text.h"

#include "common/base/utf8.h"
#include "common/json/words.h"

enum { REPLACEMENT_CHARACTER = 0xfffd, UNICODE_ESCAPE_LENGTH = 6 };

/* Each letter that may follow a backslash, above the byte that it stands for. */
static const char ESCAPE_LETTERS[] = "\"\\bfnrt/";
static const char ESCAPED_BYTES[] = "\"\\\b\f\n\r\t/";

static uint32_t read_hex(const char *digits) {
    uint32_t value = 0;
    for (int i = 0; i < 4; i++)
        value = value << 4 | (uint32_t)(digits[i] <= '9' ? digits[i] - '0' : (digits[i] | 0x20) - 'a' + 10);
    return value;
}

/* `rest` starts with \u. A surrogate pair is taken whole. */
static uint32_t take_code_point(struct span *rest) {
    uint32_t high = read_hex(rest->data + 2);
    *rest = span_skip(*rest, UNICODE_ESCAPE_LENGTH);
    if (high < 0xd800 || high > 0xdfff) return high;
    uint32_t low = high < 0xdc00 && span_starts_with(*rest, SPAN("\\u")) ? read_hex(rest->data + 2) : 0;
    if (low < 0xdc00 || low > 0xdfff) return REPLACEMENT_CHARACTER;
    *rest = span_skip(*rest, UNICODE_ESCAPE_LENGTH);
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static struct span encode_utf8(uint32_t point, char bytes[static 4]) {
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t last = (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (size_t i = last; i > 0; i--, point >>= 6) bytes[i] = (char)(0x80 | (point & 0x3f));
    bytes[0] = (char)(leads[last] | point);
    return (struct span){bytes, last + 1};
}

/* Takes a run of plain text or one escape off a string's inside, and gives the text that it stands for. */
static struct span take_piece(struct span *rest, char scratch[static 4]) {
    if (rest->data[0] != '\\') {
        const char *escape = memchr(rest->data, '\\', rest->length);
        struct span plain = {rest->data, escape ? (size_t)(escape - rest->data) : rest->length};
        *rest = span_skip(*rest, plain.length);
        return plain;
    }
    char letter = rest->data[1];
    if (letter == 'u') return encode_utf8(take_code_point(rest), scratch);
    *rest = span_skip(*rest, 2);
    return (struct span){ESCAPED_BYTES + (strchr(ESCAPE_LETTERS, letter) - ESCAPE_LETTERS), 1};
}

void json_unquote(struct buffer *out, struct span string) {
    char scratch[4];
    struct span rest = json_string_inside(string);
    buffer_reserve(out, rest.length);
    while (rest.length) buffer_append(out, take_piece(&rest, scratch));
}

bool json_string_is(struct span string, struct span text) {
    /* An escape is always longer than what it stands for. These two tests turn away most keys in a search. */
    if (string.length < text.length + 2) return false;
    if (text.length && string.data[1] != text.data[0] && string.data[1] != '\\') return false;

    char scratch[4];
    for (struct span rest = json_string_inside(string); rest.length;) {
        struct span piece = take_piece(&rest, scratch);
        if (!span_starts_with(text, piece)) return false;
        text = span_skip(text, piece.length);
    }
    return text.length == 0;
}

static void append_escape(struct buffer *out, char byte) {
    const char *known = byte ? strchr(ESCAPED_BYTES, byte) : NULL;
    if (known)
        buffer_append(out, (struct span){(char[]){'\\', ESCAPE_LETTERS[known - ESCAPED_BYTES]}, 2});
    else
        buffer_printf(out, "\\u%04x", (unsigned)byte);
}

/* How much of the text's start may stand in a string as it is. */
static size_t clean_length(struct span text) {
    const char *at = text.data, *end = at + text.length;
    for (;;) {
        at = skip_plain_text(at, end);
        size_t length = at < end && (*at & 0x80) ? utf8_character_length((struct span){at, (size_t)(end - at)}) : 0;
        if (length == 0) return (size_t)(at - text.data);
        at += length;
    }
}

void json_escape(struct buffer *out, struct span text) {
    while (text.length) {
        size_t clean = clean_length(text);
        buffer_append(out, span_head(text, clean));
        if (clean == text.length) return;
        if (text.data[clean] & 0x80)
            buffer_append(out, SPAN("\ufffd"));
        else
            append_escape(out, text.data[clean]);
        text = span_skip(text, clean + 1);
    }
}

void json_quote(struct buffer *out, struct span text) {
    buffer_append_byte(out, '"');
    json_escape(out, text);
    buffer_append_byte(out, '"');
}

void json_compact(struct buffer *out, struct span value) {
    if (value.length == 0) return;
    for (const char *at = value.data, *end = at + value.length; at < end; at = skip_space(at, end)) {
        const char *start = at;
        while (at < end && !is_json_space(*at)) at = *at == '"' ? skip_string(at, end) : at + 1;
        buffer_append(out, (struct span){start, (size_t)(at - start)});
    }
}
