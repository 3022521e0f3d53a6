/* Runs a fuzz target on its seeds and on mutations of them. The same arguments give the same inputs.
 * Usage: property_<name> SEED_FILE [RANDOM_SEED [RUNS]] */
#include <signal.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_SEEDS = 256, DEFAULT_RUNS = 20000, MOST_MUTATIONS = 3, LONGEST_PIECE = 24 };

struct corpus {
    struct span seeds[MAX_SEEDS];
    size_t count;
    uint64_t random;
};

static struct span current_input;

static void show_input(int signal_number) {
    (void)signal_number;
    if (write(STDERR_FILENO, current_input.data, current_input.length) < 0) _exit(1);
}

static size_t random_below(struct corpus *corpus, size_t limit) {
    corpus->random = corpus->random * UINT64_C(6364136223846793005) + 1;
    return (size_t)(corpus->random >> 33) % limit;
}

static struct span random_seed(struct corpus *corpus) { return corpus->seeds[random_below(corpus, corpus->count)]; }

/* Replaces a stretch of the input, which may be empty, with nothing, a byte, or a piece of some seed. */
static void mutate(struct corpus *corpus, struct buffer *input) {
    struct buffer before = buffer_take(input);
    size_t start = random_below(corpus, before.length + 1);
    size_t removed = random_below(corpus, random_below(corpus, 2) ? 2 : LONGEST_PIECE);
    buffer_append(input, span_head(buffer_span(&before), start));

    struct span donor = random_seed(corpus);
    donor = span_skip(donor, random_below(corpus, donor.length + 1));
    size_t kind = random_below(corpus, 4);
    if (kind == 0) buffer_append_byte(input, (char)random_below(corpus, 256));
    if (kind == 1) buffer_append(input, span_head(donor, 1));
    if (kind == 2) buffer_append(input, span_head(donor, random_below(corpus, LONGEST_PIECE)));

    buffer_append(input, span_skip(buffer_span(&before), start + removed));
    buffer_free(&before);
}

/* The copy has no room to spare, so that AddressSanitizer sees a read past its end. */
static void run(struct span input) {
    char *exact = alloc_resize(NULL, input.length, 1);
    memcpy(exact, input.data, input.length);
    current_input = input;
    fuzz_check((struct span){exact, input.length});
    free(exact);
}

int main(int argc, char **argv) {
    struct buffer text = {0};
    struct error err;
    int64_t random = 1, runs = DEFAULT_RUNS;
    REQUIRE(argc > 1 && file_read(argv[1], 1 << 20, &text, &err));
    REQUIRE(argc < 3 || span_to_integer(span_of(argv[2]), &random));
    REQUIRE(argc < 4 || span_to_integer(span_of(argv[3]), &runs));
    signal(SIGABRT, show_input);

    struct corpus corpus = {.random = (uint64_t)random};
    for (struct span rest = buffer_span(&text), line; span_split(&rest, '\n', &line);) {
        REQUIRE(corpus.count < MAX_SEEDS);
        corpus.seeds[corpus.count++] = line;
        run(line);
    }
    REQUIRE(corpus.count > 0);
    for (int64_t i = 0; i < runs; i++) {
        struct buffer input = {0};
        buffer_append(&input, random_seed(&corpus));
        for (size_t left = 1 + random_below(&corpus, MOST_MUTATIONS); left > 0; left--) mutate(&corpus, &input);
        run(buffer_span(&input));
        buffer_free(&input);
    }
    buffer_free(&text);
    return 0;
}
