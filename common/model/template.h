/* template.h: text with {{placeholders}}, parsed once and expanded for each request.
 * A parsed template is immutable, so any thread may expand it. Values are never expanded twice. */
#pragma once

#include "common/base/error.h"
#include "common/model/failure.h"

/* Where the text goes, which decides how values are escaped. */
enum template_place {
    TEMPLATE_URL_PATH,  /* Percent-encoded. A value may not make a segment `.` or `..`. */
    TEMPLATE_URL_QUERY, /* Percent-encoded. */
    TEMPLATE_HEADER,    /* As they are, but no control characters. Also for passwords, tokens and proxies. */
    TEMPLATE_JSON,      /* The text is a JSON value. A string that is one placeholder takes the value's own type. */
};

/* The secret's value, or SPAN_NONE if it is not set. It must stay valid until the expansion returns. */
typedef struct span secret_fn(void *ctx, const char *name);

struct template_values {
    struct span query; /* A JSON value. */
    struct span item;  /* A JSON value, or SPAN_NONE. */
    struct {
        struct span id, type, endpoint; /* Bare text. */
        int round;
        uint32_t index;
    } task;
    secret_fn *find_secret; /* NULL when there are none. */
    void *secret_ctx;
};

struct template;

/* On failure, returns NULL and fills `err`. */
struct template *template_parse(struct span text, enum template_place place, struct error *err);
void template_free(struct template *pattern);

/* Appends to `out`; a NULL template appends nothing. A failure is `bad_request`, and its message holds no secret,
 * though `out` then holds a part of the text. */
bool template_expand(const struct template *pattern, const struct template_values *values, struct buffer *out,
                     struct failure *failure);

/* As written, placeholders and all. Empty for NULL. */
const char *template_text(const struct template *pattern);
/* Whether every placeholder is a secret, so that no submitter has a say in the text. */
bool template_takes_only_secrets(const struct template *pattern);
/* Calls `visit` for each {{secret.NAME}} that must be set. Accepts NULL. */
void template_each_secret(const struct template *pattern, void (*visit)(void *ctx, const char *name), void *ctx);

/* Appends `text` with everything but letters, digits and -._~ percent-encoded. */
void url_escape(struct buffer *out, struct span text);
/* Whether it holds a control character, of ASCII or of Unicode's second range of them. */
bool text_has_control(struct span text);
