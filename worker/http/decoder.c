#include "worker/http/decoder.h"

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/base/utf8.h"
#include "common/json/scan.h"
#include "common/json/text.h"
#include "worker/http/charset.h"
#include "worker/http/diagnosis.h"
#include "worker/http/expect.h"

/* The most that each stage makes of one byte. A run is built beside its unsorted records. */
enum { INFLATE_GROWTH = 1032, CONVERT_GROWTH = 3, QUOTE_GROWTH = 6, RUN_GROWTH = 3 };
enum { FIRST_INFLATE_BYTES = 16 << 10, QUOTE_STEP_BYTES = 64 << 10 };

static const struct step *step_of(const struct decoder *decoder) {
    return &decoder->origin.plan->steps[decoder->origin.step];
}

size_t decoder_room_bytes(const struct decoder *decoder) {
    return (size_t)max_of(decoder->endpoint->max_answer_bytes - (int64_t)decoder->pages.length, 0);
}

static enum decoder_stage refuse_as_too_large(struct decoder *decoder, const char *what) {
    diagnose_too_large(decoder->endpoint, what, decoder->pager.pages, decoder->failure);
    return DECODER_FAILED;
}

static void replace_body(struct decoder *decoder, struct buffer body) {
    buffer_free(&decoder->body);
    decoder->body = body;
}

static enum decoder_stage stage_after_converting(const struct decoder *decoder) {
    return step_of(decoder)->text_answer ? DECODER_QUOTE : DECODER_CHECK;
}

static enum decoder_stage stage_after_inflating(struct decoder *decoder) {
    decoder->charset = charset_choose(buffer_span(&decoder->body), decoder->endpoint->charset, decoder->head->charset);
    return decoder->charset ? DECODER_CONVERT : stage_after_converting(decoder);
}

static void stop_inflating(struct decoder *decoder) {
    inflater_close(decoder->inflater);
    decoder->inflater = NULL;
    buffer_free(&decoder->compressed);
}

static enum decoder_stage start_inflating(struct decoder *decoder) {
    decoder->compressed = buffer_take(&decoder->body);
    if (decoder->head->compression == COMPRESSION_UNKNOWN) {
        failure_set(decoder->failure, FAILURE_BAD_ANSWER,
                    "the answer's Content-Encoding is \"%s\", but Muster asks for and reads only gzip and deflate",
                    decoder->head->content_encoding);
        return DECODER_FAILED;
    }
    decoder->inflater = inflater_open(decoder->head->compression, buffer_span(&decoder->compressed));
    int64_t likely_bytes =
        min_of((int64_t)inflater_size_hint(decoder->inflater), (int64_t)decoder->compressed.length * INFLATE_GROWTH);
    decoder->inflate_limit_bytes =
        (size_t)min_of(likely_bytes ? likely_bytes : FIRST_INFLATE_BYTES, (int64_t)decoder_room_bytes(decoder));
    return DECODER_INFLATE;
}

static enum decoder_stage inflate(struct decoder *decoder) {
    size_t room_bytes = decoder_room_bytes(decoder);
    buffer_reserve(&decoder->body, decoder->inflate_limit_bytes + 1 - decoder->body.length);
    enum inflated inflated = inflater_run(decoder->inflater, &decoder->body, decoder->inflate_limit_bytes);
    if (decoder->body.length > room_bytes) return refuse_as_too_large(decoder, "the answer, once inflated,");
    if (inflated == INFLATED_SOME) {
        decoder->inflate_limit_bytes = (size_t)min_of(2 * (int64_t)decoder->body.length, (int64_t)room_bytes);
        return DECODER_INFLATE;
    }
    stop_inflating(decoder);
    if (inflated == INFLATED_ALL) return stage_after_inflating(decoder);
    buffer_free(&decoder->body);
    failure_set(decoder->failure, FAILURE_BAD_ANSWER, "the answer's %s stream is %s", decoder->head->content_encoding,
                inflated == INFLATED_CUT ? "cut short" : "corrupt, or not compressed as its Content-Encoding says");
    return DECODER_FAILED;
}

static enum decoder_stage convert(struct decoder *decoder) {
    struct buffer text = {0};
    size_t bytes_read = 0;
    enum converted converted =
        charset_convert(decoder->charset, buffer_span(&decoder->body), decoder_room_bytes(decoder), &text, &bytes_read);
    if (converted == CONVERTED_ALL) {
        replace_body(decoder, text);
        return stage_after_converting(decoder);
    }
    buffer_free(&text);
    if (converted == CONVERTED_TOO_LARGE) return refuse_as_too_large(decoder, "the answer, in UTF-8,");
    if (converted == CONVERTED_UNKNOWN_CHARSET)
        failure_set(decoder->failure, FAILURE_BAD_ANSWER,
                    "the answer's charset, \"%s\", is unknown; set the endpoint's \"charset\"", decoder->charset);
    else
        failure_set(decoder->failure, FAILURE_BAD_ANSWER,
                    "the answer is not valid %s at byte %zu; check the endpoint's \"charset\"", decoder->charset,
                    bytes_read);
    return DECODER_FAILED;
}

static enum decoder_stage refuse_as_not_utf8(struct decoder *decoder) {
    failure_set(
        decoder->failure, FAILURE_BAD_ANSWER,
        "the answer is not valid UTF-8; set the endpoint's \"charset\", for example to \"GBK\" or \"ISO-8859-1\"");
    return DECODER_FAILED;
}

static enum decoder_stage quote(struct decoder *decoder) {
    struct span text = utf8_skip_bom(buffer_span(&decoder->body));
    if (!utf8_is_valid(text)) return refuse_as_not_utf8(decoder);
    if (text.length == 0) return DECODER_CHECK;
    struct buffer quoted = {0};
    buffer_append_byte(&quoted, '"');
    while (text.length && quoted.length <= decoder_room_bytes(decoder)) {
        size_t length = span_head(text, QUOTE_STEP_BYTES).length;
        while (length < text.length && !utf8_character_length(span_skip(text, length))) length++;
        json_escape(&quoted, span_head(text, length));
        text = span_skip(text, length);
    }
    buffer_append_byte(&quoted, '"');
    if (quoted.length > decoder_room_bytes(decoder)) {
        buffer_free(&quoted);
        return refuse_as_too_large(decoder, "the answer, as a JSON string,");
    }
    replace_body(decoder, quoted);
    return DECODER_CHECK;
}

static enum decoder_stage refuse_as_not_json(struct decoder *decoder, const struct error *err) {
    struct span text = span_trim(decoder->answer);
    bool starts_like_json = text.data[0] == '{' || text.data[0] == '[';
    if (text.data[0] == '<')
        failure_set(decoder->failure, FAILURE_BAD_ANSWER,
                    "the answer looks like %s, not JSON; check the URL, and whether the endpoint wants a login",
                    span_starts_with(text, SPAN("<?xml")) ? "XML" : "an HTML page");
    else if (!utf8_is_valid(text))
        return refuse_as_not_utf8(decoder);
    else
        failure_set(decoder->failure, FAILURE_BAD_ANSWER, "the answer is not JSON%s: %s",
                    starts_like_json ? "" : " (to keep it as text, give the type \"answer\": \"text\")", err->message);
    return DECODER_FAILED;
}

static enum decoder_stage digest(struct decoder *decoder, struct span value) {
    bool is_sound = rows_digest(&decoder->origin, value, &decoder->row_count, &decoder->run, decoder->failure);
    return is_sound ? DECODER_ANSWERED : DECODER_FAILED;
}

static enum decoder_stage accept_page(struct decoder *decoder, struct span value) {
    struct page page = {.value = value, .url = buffer_text(&decoder->url), .links = buffer_span(&decoder->head->links)};
    if (!rows_count_page(step_of(decoder), value, &page.row_count, decoder->failure)) return DECODER_FAILED;
    enum page_verdict verdict = pager_accept(&decoder->pager, &page, decoder->failure);
    if (verdict == PAGE_REFUSED) return DECODER_FAILED;
    buffer_append_byte(&decoder->pages, decoder->pages.length ? ',' : '[');
    buffer_append(&decoder->pages, value);
    buffer_free(&decoder->body);
    return verdict == PAGE_MORE ? DECODER_WANTS_PAGE : DECODER_JOIN_PAGES;
}

static enum decoder_stage check(struct decoder *decoder) {
    decoder->answer = utf8_skip_bom(buffer_span(&decoder->body));
    if (span_trim(decoder->answer).length == 0) {
        if (decoder->pages.length) return DECODER_JOIN_PAGES; /* Some APIs answer 204 past their last page. */
        decoder->answer = SPAN("null");
    }
    struct span value;
    struct error err;
    size_t children;
    if (!json_check_counting(decoder->answer, &value, &children, &err)) return refuse_as_not_json(decoder, &err);
    if (!expect_is_met(step_of(decoder), value, decoder->failure)) return DECODER_FAILED;
    if (decoder->pager.spec) return accept_page(decoder, value);
    if (!rows_are_elements(&decoder->origin, value)) return digest(decoder, value);
    decoder->row_count = (uint32_t)children;
    return DECODER_ANSWERED;
}

static enum decoder_stage join_pages(struct decoder *decoder) {
    buffer_append_byte(&decoder->pages, ']');
    replace_body(decoder, buffer_take(&decoder->pages));
    decoder->answer = buffer_span(&decoder->body);
    return digest(decoder, decoder->answer);
}

void decoder_begin(struct decoder *decoder, const struct head *head, struct buffer body, struct span url) {
    decoder->head = head;
    decoder->body = body;
    if (decoder->pager.spec) buffer_append(&decoder->url, url);
    bool is_compressed = head->compression != COMPRESSION_NONE && body.length > 0;
    decoder->stage = is_compressed ? start_inflating(decoder) : stage_after_inflating(decoder);
}

void decoder_run_stage(struct decoder *decoder) {
    static enum decoder_stage (*const STAGES[])(struct decoder *) = {
        [DECODER_INFLATE] = inflate, [DECODER_CONVERT] = convert,       [DECODER_QUOTE] = quote,
        [DECODER_CHECK] = check,     [DECODER_JOIN_PAGES] = join_pages,
    };
    decoder->stage = STAGES[decoder->stage](decoder);
}

size_t decoder_held_bytes(const struct decoder *decoder) {
    return decoder->compressed.length + decoder->body.length + decoder->pages.length + decoder->run.length;
}

size_t decoder_work_bytes(const struct decoder *decoder) {
    if (decoder->stage == DECODER_INFLATE) return decoder->compressed.length + decoder->inflate_limit_bytes;
    return decoder->stage == DECODER_JOIN_PAGES ? decoder->pages.length : decoder->body.length;
}

size_t decoder_extra_bytes(const struct decoder *decoder) {
    size_t bytes = decoder_work_bytes(decoder);
    int64_t room_bytes = (int64_t)decoder_room_bytes(decoder);
    if (decoder->stage == DECODER_INFLATE) return decoder->inflate_limit_bytes + 1 - decoder->body.length;
    if (decoder->stage == DECODER_CONVERT) return (size_t)min_of((int64_t)bytes * CONVERT_GROWTH, room_bytes);
    if (decoder->stage == DECODER_QUOTE) return (size_t)min_of((int64_t)bytes * QUOTE_GROWTH, room_bytes);
    if (decoder->stage == DECODER_CHECK && decoder->pager.spec) return bytes;
    return rows_wants_run(&decoder->origin, bytes) ? bytes * RUN_GROWTH : 0;
}

void decoder_drop_response(struct decoder *decoder) {
    stop_inflating(decoder);
    buffer_free(&decoder->body);
    buffer_free(&decoder->url);
    buffer_free(&decoder->run);
}

void decoder_free(struct decoder *decoder) {
    decoder_drop_response(decoder);
    buffer_free(&decoder->pages);
    pager_free(&decoder->pager);
}

struct buffer decode_error_body(const struct endpoint *endpoint, const struct head *head, struct span body,
                                size_t max_bytes) {
    struct buffer bytes = {0}, text = {0};
    if (head->compression == COMPRESSION_NONE) {
        buffer_append(&bytes, body);
    } else if (head->compression != COMPRESSION_UNKNOWN) {
        struct inflater *inflater = inflater_open(head->compression, body);
        inflater_run(inflater, &bytes, max_bytes);
        inflater_close(inflater);
    }
    const char *charset = charset_choose(buffer_span(&bytes), endpoint->charset, head->charset);
    size_t bytes_read = 0;
    if (charset) charset_convert(charset, buffer_span(&bytes), SIZE_MAX, &text, &bytes_read);
    buffer_append(&text, span_skip(buffer_span(&bytes), bytes_read));
    buffer_free(&bytes);
    return text;
}
