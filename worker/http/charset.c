#include "worker/http/charset.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

#include "common/base/alloc.h"

enum { LONGEST_CHARACTER_BYTES = 16 };

static const struct {
    const char *label, *charset;
} LABELS[] = {
    {"utf-8", NULL},
    {"utf8", NULL},
    {"us-ascii", NULL},
    {"ascii", NULL},
    {"gbk", "GB18030"},
    {"x-gbk", "GB18030"},
    {"gb2312", "GB18030"},
    {"gb_2312-80", "GB18030"},
    {"shift_jis", "CP932"},
    {"shift-jis", "CP932"},
    {"sjis", "CP932"},
    {"euc-kr", "CP949"},
    {"ks_c_5601-1987", "CP949"},
};

const char *charset_choose(struct span bytes, const char *configured, const char *declared) {
    if (span_starts_with(bytes, SPAN("\xEF\xBB\xBF"))) return NULL;
    if (span_starts_with(bytes, SPAN("\xFF\xFE\0\0")) || span_starts_with(bytes, SPAN("\0\0\xFE\xFF"))) return "UTF-32";
    if (span_starts_with(bytes, SPAN("\xFF\xFE")) || span_starts_with(bytes, SPAN("\xFE\xFF"))) return "UTF-16";
    const char *label = configured && *configured ? configured : declared;
    if (!label || !*label) return NULL;
    for (size_t i = 0; i < COUNT_OF(LABELS); i++)
        if (strcasecmp(label, LABELS[i].label) == 0) return LABELS[i].charset;
    return label;
}

enum converted charset_convert(const char *charset, struct span bytes, size_t max_bytes, struct buffer *out,
                               size_t *bytes_read) {
    *bytes_read = 0;
    iconv_t converter = iconv_open("UTF-8", charset);
    if ((intptr_t)converter == -1) return CONVERTED_UNKNOWN_CHARSET;
    char *in = (char *)bytes.data;
    size_t in_left = bytes.length;
    enum converted result = CONVERTED_ALL;
    while (result == CONVERTED_ALL && in_left) {
        size_t room = in_left + LONGEST_CHARACTER_BYTES, room_left = room;
        char *to = buffer_reserve(out, room);
        if (iconv(converter, &in, &in_left, &to, &room_left) == (size_t)-1 && errno != E2BIG)
            result = CONVERTED_BAD_BYTE;
        buffer_advance(out, room - room_left);
        if (out->length > max_bytes) result = CONVERTED_TOO_LARGE;
    }
    /* Some converters hold the last character back, in case an accent follows it. */
    size_t room_left = LONGEST_CHARACTER_BYTES;
    char *to = buffer_reserve(out, room_left);
    iconv(converter, NULL, NULL, &to, &room_left);
    buffer_advance(out, LONGEST_CHARACTER_BYTES - room_left);
    iconv_close(converter);
    *bytes_read = bytes.length - in_left;
    return result;
}
