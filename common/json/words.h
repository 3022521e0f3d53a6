/* words.h: looking at eight bytes of a string at a time. Private to common/json. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline uint64_t word_at(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* These set the top bit of each byte that matches. A borrow can also mark later bytes, so only the first counts. */
static inline uint64_t marks_below(uint64_t word, unsigned char limit) {
    return (word - EACH_BYTE(limit)) & ~word & EACH_BYTE(0x80);
}
static inline uint64_t marks_equal(uint64_t word, unsigned char byte) { return marks_below(word ^ EACH_BYTE(byte), 1); }
static inline int first_mark(uint64_t marks) { return __builtin_ctzll(marks) / 8; }

/* The first quote or backslash, or `end`. */
static inline const char *find_quote_or_backslash(const char *at, const char *end) {
    for (; end - at >= 8; at += 8) {
        uint64_t word = word_at(at);
        uint64_t marks = marks_equal(word, '"') | marks_equal(word, '\\');
        if (marks) return at + first_mark(marks);
    }
    while (at < end && *at != '"' && *at != '\\') at++;
    return at;
}

/* The first quote, backslash, control character or byte beyond ASCII, or `end`. */
static inline const char *skip_plain_text(const char *at, const char *end) {
    for (; end - at >= 8; at += 8) {
        uint64_t word = word_at(at);
        uint64_t marks =
            marks_equal(word, '"') | marks_equal(word, '\\') | marks_below(word, ' ') | (word & EACH_BYTE(0x80));
        if (marks) return at + first_mark(marks);
    }
    while (at < end && *at != '"' && *at != '\\' && (signed char)*at >= ' ') at++;
    return at;
}

/* From an opening quote to just past the closing one, or to `end` if there is none. */
static inline const char *skip_string(const char *at, const char *end) {
    for (at++;; at += 2) {
        at = find_quote_or_backslash(at, end);
        if (end - at < 2) return end;
        if (*at == '"') return at + 1;
    }
}

static inline bool is_json_space(char byte) {
    return (unsigned char)byte <= ' ' && (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
}

static inline const char *skip_space(const char *at, const char *end) {
    while (at < end && is_json_space(*at)) at++;
    return at;
}
