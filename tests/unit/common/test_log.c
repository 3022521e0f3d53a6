#include "tests/unit/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"

struct logged {
    char text[512];
};

static struct logged log_to_file(bool as_json, bool as_journal) {
    FILE *file = tmpfile();
    int saved = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    struct stat status;
    fstat(STDERR_FILENO, &status);
    char identity[64];
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino + !as_journal);
    setenv("JOURNAL_STREAM", identity, 1);

    log_configure("worker", LOG_LEVEL_INFO, as_json);
    log_debug("too small to log");
    log_about(LOG_LEVEL_WARNING, (struct log_subject){"t1", "north \"a\""}, "%s", "one\ntwo\x1b\xc2\x9b\xff");

    dup2(saved, STDERR_FILENO);
    close(saved);
    struct logged logged = {{0}};
    assert_true(pread(fileno(file), logged.text, sizeof logged.text - 1, 0) > 0);
    fclose(file);
    return logged;
}

#define MESSAGE "one\\ntwo\\u001b\\u009b\xef\xbf\xbd"
#define ENDPOINT "\"north \\\"a\\\"\""
enum { TIME_LENGTH = sizeof "2026-01-01T00:00:00.000Z" - 1 };

TEST(text_stays_on_one_line) {
    struct logged logged = log_to_file(false, false);
    assert_string_equal(logged.text + TIME_LENGTH, " worker warning: " MESSAGE " task=t1 endpoint=" ENDPOINT "\n");
}

TEST(the_journal_gets_a_priority_instead_of_the_time) {
    struct logged logged = log_to_file(false, true);
    assert_string_equal(logged.text, "<4>" MESSAGE " task=t1 endpoint=" ENDPOINT "\n");
}

TEST(json_has_a_field_for_each_part) {
    struct logged logged = log_to_file(true, false);
    assert_string_equal(logged.text + strlen("{\"time\":\"") + TIME_LENGTH,
                        "\",\"level\":\"warning\",\"program\":\"worker\",\"message\":\"" MESSAGE
                        "\",\"task\":\"t1\",\"endpoint\":" ENDPOINT "}\n");
}
