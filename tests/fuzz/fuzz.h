/* fuzz.h: a target is one file, fuzz_<name>.c, with its seeds in seeds/<name>.txt, one a line.
 * It is built twice: with libfuzzer.c for run.sh, and with property.c as a seeded test that runs with the unit tests.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "common/base/span.h"

/* Aborts unless every property holds for `input`, which may be any bytes and is not followed by a NUL. */
void fuzz_check(struct span input);

#define REQUIRE(property) ((property) ? (void)0 : fuzz_fail(#property, __FILE__, __LINE__))

__attribute__((noreturn)) static inline void fuzz_fail(const char *property, const char *file, int line) {
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
    abort();
}
