#include "common/rows/unique.h"

#include <openssl/evp.h>

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/base/token.h"
#include "common/rows/key.h"

struct digest {
    uint64_t place;
    uint64_t check; /* Odd, so that 0 marks a free slot. */
};

struct unique {
    const struct merge_spec *merge;
    struct digest *slots; /* Open addressing, at most four fifths full. */
    size_t slot_count;
    int64_t room;
    struct buffer key; /* It starts with a random salt, so that no endpoint can choose values that crowd the table. */
    EVP_MD *sha256;
    EVP_MD_CTX *hashing;
};

struct unique *unique_open(const struct merge_spec *merge, int64_t most_rows) {
    struct unique *unique = NEW(struct unique);
    unique->merge = merge;
    unique->room = min_of(most_rows, UNIQUE_MAX_ROWS);
    unique->slot_count = (size_t)(unique->room + unique->room / 4 + 1);
    unique->slots = NEW_ARRAY(struct digest, unique->slot_count);
    struct token salt = token_random();
    buffer_append_text(&unique->key, salt.text);
    unique->sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    unique->hashing = EVP_MD_CTX_new();
    return unique;
}

void unique_close(struct unique *unique) {
    if (!unique) return;
    EVP_MD_CTX_free(unique->hashing);
    EVP_MD_free(unique->sha256);
    buffer_free(&unique->key);
    free(unique->slots);
    free(unique);
}

/* False if the row has none of the fields. */
static bool make_key(struct unique *unique, struct span row) {
    bool has_value = false;
    buffer_truncate(&unique->key, TOKEN_LENGTH);
    for (size_t i = 0; i < unique->merge->unique_count; i++) {
        struct span value = json_path_find(&unique->merge->unique[i], row);
        has_value |= !value_is_missing(value);
        key_add_value(&unique->key, value, false);
    }
    return has_value;
}

static struct digest digest_key(struct unique *unique) {
    unsigned char bytes[EVP_MAX_MD_SIZE];
    if (!EVP_DigestInit_ex(unique->hashing, unique->sha256, NULL) ||
        !EVP_DigestUpdate(unique->hashing, unique->key.data, unique->key.length) ||
        !EVP_DigestFinal_ex(unique->hashing, bytes, NULL))
        abort(); /* Only for want of memory. */
    struct digest digest;
    memcpy(&digest, bytes, sizeof digest);
    digest.check |= 1;
    return digest;
}

enum uniqueness unique_check(struct unique *unique, struct span row) {
    if (!make_key(unique, row)) return ROW_IS_FIRST;
    struct digest digest = digest_key(unique);
    size_t at = digest.place % unique->slot_count;
    for (; unique->slots[at].check; at = (at + 1) % unique->slot_count)
        if (unique->slots[at].place == digest.place && unique->slots[at].check == digest.check) return ROW_REPEATS;
    if (unique->room == 0) return ROW_IS_PAST_LIMIT;
    unique->room--;
    unique->slots[at] = digest;
    return ROW_IS_FIRST;
}
