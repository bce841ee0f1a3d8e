/* Heap allocation that cannot fail. Inputs are bounded, so running out of memory aborts. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The struct of `type` whose `member` is at `pointer`. */
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Release all of these with free(). */
__attribute__((returns_nonnull)) void *memory_allocate(size_t size);
__attribute__((returns_nonnull)) void *memory_zeroed(size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t size);
__attribute__((returns_nonnull)) char *memory_copy_text(const char *text);

/* Zeroed, on huge pages where the system has them, and really given back when unmapped. */
__attribute__((returns_nonnull)) void *memory_map(size_t size);

/* The same, for memory that fills from its start and may stay nearly empty. */
__attribute__((returns_nonnull)) void *memory_reserve(size_t size);

/* `memory` may be NULL. */
void memory_unmap(void *memory, size_t size);

/*
 * For a server, whose heap swells and shrinks with each turn's requests: has malloc keep what was
 * freed, up to a limit, until memory_trim.
 */
void memory_keep_freed(void);
void memory_trim(void);

enum { MEMORY_LINE_BYTES = 64 };

/* Starts loading every line at once. It never faults, so it may run past an object's end. */
static inline void memory_prefetch(const void *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += MEMORY_LINE_BYTES) {
        __builtin_prefetch((const char *)start + offset);
    }
}
