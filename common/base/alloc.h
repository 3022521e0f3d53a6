/* alloc.h: allocation that aborts instead of failing. Every buffer has a bound, so running out of memory is a fault
 * of the machine, and the fleet recovers from it as from any crash. Release with free(). */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define NEW(type) ((type *)alloc_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)alloc_zeroed(count, sizeof(type)))

__attribute__((returns_nonnull)) void *alloc_zeroed(size_t count, size_t size);
/* Added elements are not initialised. */
__attribute__((returns_nonnull)) void *alloc_resize(void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) char *text_copy(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *text_format(const char *format, ...);
