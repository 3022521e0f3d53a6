#include "worker/http/signature.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#define ENCODED_PREFIX SPAN("whsec_")

void base64_append(struct buffer *out, struct span bytes) {
    unsigned char *to = (unsigned char *)buffer_reserve(out, (bytes.length + 2) / 3 * 4);
    buffer_advance(out, (size_t)EVP_EncodeBlock(to, (const unsigned char *)bytes.data, (int)bytes.length));
}

/* OpenSSL insists on the padding, which people often drop, and counts it among the decoded bytes. */
static bool base64_decode(struct buffer *out, struct span text) {
    while (text.length && text.data[text.length - 1] == '=') text.length--;
    struct buffer padded = {0};
    buffer_append(&padded, text);
    while (padded.length % 4) buffer_append_byte(&padded, '=');
    unsigned char *to = (unsigned char *)buffer_reserve(out, padded.length);
    bool is_valid = text.length % 4 != 1 && EVP_DecodeBlock(to, (unsigned char *)padded.data, (int)padded.length) > 0;
    if (is_valid) buffer_advance(out, text.length * 3 / 4);
    buffer_free(&padded);
    return is_valid;
}

static void append_digest(struct buffer *out, struct span key, struct span content) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    HMAC(EVP_sha256(), key.data, (int)key.length, (const unsigned char *)content.data, content.length, digest, &length);
    base64_append(out, (struct span){(const char *)digest, length});
}

bool signature_append(struct buffer *out, struct span secret, struct span id, int64_t timestamp_s, struct span body,
                      struct failure *failure) {
    struct buffer key = {0}, content = {0};
    if (!span_starts_with(secret, ENCODED_PREFIX)) {
        buffer_append(&key, secret);
    } else if (!base64_decode(&key, span_skip(secret, ENCODED_PREFIX.length))) {
        buffer_free(&key);
        return failure_set(failure, FAILURE_BAD_REQUEST,
                           "the listener's secret starts with whsec_, but the rest is not base64");
    }
    buffer_printf(&content, "%.*s.%lld.", SPAN_ARGS(id), (long long)timestamp_s);
    buffer_append(&content, body);
    buffer_append_text(out, "v1,");
    append_digest(out, buffer_span(&key), buffer_span(&content));
    buffer_free(&key);
    buffer_free(&content);
    return true;
}
