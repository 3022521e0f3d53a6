#include "common/model/hint.h"

#include <ctype.h>
#include <stdio.h>

#include "common/base/bounds.h"

/* Longer names are not compared, which bounds the cost of a hint. */
enum { LONGEST_COMPARED = 64 };

static bool same_letter(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* How many letters must be added, removed, changed or swapped with a neighbour. Case is free. */
static size_t edit_distance(struct span a, struct span b) {
    uint8_t edits[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            int64_t fewest = (int64_t)(i + j);
            if (i > 0 && j > 0) {
                fewest = edits[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]);
                fewest = min_of(fewest, min_of(edits[i - 1][j], edits[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                fewest = min_of(fewest, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)fewest;
        }
    }
    return edits[a.length][b.length];
}

/* As in "timeout_ms" for "timeout", or "max_retries" for "retries". */
static bool contains(struct span whole, struct span part) {
    return part.length >= 3 && memmem(whole.data, whole.length, part.data, part.length);
}

void hint_offer(struct hint *hint, const char *known) {
    struct span typed = hint->typed, name = span_of(known);
    if (typed.length == 0 || typed.length > LONGEST_COMPARED || name.length > LONGEST_COMPARED) return;
    size_t distance = edit_distance(typed, name);
    size_t longer = typed.length > name.length ? typed.length : name.length;
    bool is_close = distance < longer && distance <= (longer + 2) / 3;
    if (!is_close && !contains(typed, name) && !contains(name, typed)) return;
    if (hint->nearest && distance >= hint->distance) return;
    hint->nearest = known;
    hint->distance = distance;
}

struct hint hint_among(struct span typed, const char *const *known) {
    struct hint hint = {.typed = typed};
    for (; *known; known++) hint_offer(&hint, *known);
    return hint;
}

struct hint_text hint_format(struct hint hint) {
    struct hint_text result = {""};
    if (hint.nearest) snprintf(result.text, sizeof result.text, "; did you mean \"%s\"?", hint.nearest);
    return result;
}
