#include "dispatcher/api/tokens.h"

#include <ctype.h>
#include <openssl/crypto.h>

#include "common/base/alloc.h"
#include "common/base/token.h"
#include "common/base/utf8.h"
#include "common/daemon/secret.h"

enum { MIN_TOKEN_LENGTH = 16 };

struct grant {
    struct token digest;
    enum scope scope;
};

struct tokens {
    struct buffer grants; /* An array of struct grant. */
};

const char *scope_name(enum scope scope) {
    return scope == SCOPE_APP ? "app" : scope == SCOPE_METRICS ? "metrics" : "operator";
}

static enum scope scope_parse(struct span word) {
    static const enum scope scopes[] = {SCOPE_APP, SCOPE_METRICS, SCOPE_OPERATOR};
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        const char *name = scope_name(scopes[i]);
        if (span_is_like(word, name)) return scopes[i];
    }
    return SCOPE_NONE;
}

/* Empty at the end of the line, and at a comment. */
static struct span next_word(struct span *line) {
    *line = span_trim(*line);
    if (span_starts_with(*line, SPAN("#"))) *line = SPAN("");
    size_t length = 0;
    while (length < line->length && !isspace((unsigned char)line->data[length])) length++;
    struct span word = span_head(*line, length);
    *line = span_skip(*line, length);
    return word;
}

static bool fits_a_header(struct span token) {
    for (size_t i = 0; i < token.length; i++)
        if (!isgraph((unsigned char)token.data[i]) || strchr("\"'", token.data[i])) return false;
    return true;
}

static bool add_line(struct tokens *tokens, struct span line, struct error *err) {
    struct span token = next_word(&line);
    if (token.length == 0) return true;
    enum scope scope = scope_parse(next_word(&line));
    if (scope == SCOPE_NONE || next_word(&line).length > 0)
        return error_set(err, ERROR_INPUT, "write the token, a space, and then one scope: app, operator or metrics");
    if (token.length < MIN_TOKEN_LENGTH || !fits_a_header(token))
        return error_set(err, ERROR_INPUT,
                         "a token is at least %d ASCII characters, without quotes; `openssl rand -hex 24` makes one",
                         MIN_TOKEN_LENGTH);
    struct grant grant = {token_digest(token), scope};
    buffer_append(&tokens->grants, (struct span){(const char *)&grant, sizeof grant});
    return true;
}

struct tokens *tokens_parse(struct span text, struct error *err) {
    struct tokens *tokens = NEW(struct tokens);
    struct span rest = utf8_skip_bom(text), line;
    for (int number = 1; span_split(&rest, '\n', &line); number++) {
        if (add_line(tokens, line, err)) continue;
        error_wrap(err, "line %d", number);
        tokens_free(tokens);
        return NULL;
    }
    return tokens;
}

struct tokens *tokens_load(const char *path, struct error *err) {
    struct buffer text = {0};
    struct tokens *tokens = NULL;
    if (path ? secret_read_file(path, &text, err) : secret_read_credential("tokens", &text, err)) {
        tokens = tokens_parse(buffer_span(&text), err);
        if (!tokens) error_wrap(err, "%s", path ? path : "the credential \"tokens\"");
    }
    if (text.data) OPENSSL_cleanse(text.data, text.length);
    buffer_free(&text);
    return tokens;
}

void tokens_free(struct tokens *tokens) {
    if (tokens) buffer_free(&tokens->grants);
    free(tokens);
}

size_t tokens_count(const struct tokens *tokens) { return tokens->grants.length / sizeof(struct grant); }

enum scope tokens_scope_of(const struct tokens *tokens, struct span token) {
    struct token digest = token_digest(token);
    const struct grant *grants = (const void *)tokens->grants.data;
    unsigned scope = SCOPE_NONE;
    for (size_t i = 0; i < tokens_count(tokens); i++)
        scope |= grants[i].scope * (unsigned)(CRYPTO_memcmp(grants[i].digest.text, digest.text, TOKEN_LENGTH) == 0);
    return (enum scope)scope;
}
