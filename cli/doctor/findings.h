/* findings.h: the doctor's report. For people each finding is printed as it comes; as JSON, all are at the end. */
#pragma once

#include "common/base/buffer.h"

enum verdict { VERDICT_OK, VERDICT_WARNING, VERDICT_PROBLEM };

struct findings {
    bool as_json;
    struct buffer json;
    int counts[VERDICT_PROBLEM + 1];
};

/* `fix` is NULL for VERDICT_OK. The arguments may be users' text. */
__attribute__((format(printf, 5, 6))) void findings_add(struct findings *findings, enum verdict verdict,
                                                        const char *check, const char *fix, const char *format, ...);
/* Prints the summary or the JSON, and frees what is held. */
void findings_finish(struct findings *findings);

#define found_ok(findings, check, ...) findings_add(findings, VERDICT_OK, check, NULL, __VA_ARGS__)
#define found_warning(findings, check, fix, ...) findings_add(findings, VERDICT_WARNING, check, fix, __VA_ARGS__)
#define found_problem(findings, check, fix, ...) findings_add(findings, VERDICT_PROBLEM, check, fix, __VA_ARGS__)
