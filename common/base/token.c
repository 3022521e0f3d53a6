#include "common/base/token.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <sys/random.h>

static struct token from_bytes(const unsigned char *bytes) {
    static const char digits[] = "0123456789abcdef";
    struct token token = {0};
    for (size_t i = 0; i < TOKEN_LENGTH / 2; i++) {
        token.text[2 * i] = digits[bytes[i] >> 4];
        token.text[2 * i + 1] = digits[bytes[i] & 0xf];
    }
    return token;
}

static void fill_randomly(void *bytes, size_t length) {
    if (getentropy(bytes, length) != 0) abort();
}

struct token token_random(void) {
    unsigned char bytes[TOKEN_LENGTH / 2];
    fill_randomly(bytes, sizeof bytes);
    return from_bytes(bytes);
}

struct token token_digest(struct span content) {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    return from_bytes(SHA256((const unsigned char *)content.data, content.length, bytes));
}

double random_fraction(void) {
    uint32_t bits;
    fill_randomly(&bits, sizeof bits);
    return bits / (UINT32_MAX + 1.0);
}
