#include "base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 * 1024 * 1024,
    KEPT_BLOCK_BYTES_MAX = 8 * 1024 * 1024,
    KEPT_BYTES_MAX = 64 * 1024 * 1024,
};

static void *required(void *memory)
{
    if (memory == NULL) {
        (void)fputs("roamkv: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_allocate(size_t size)
{
    return required(malloc(size > 0 ? size : 1));
}

void *memory_zeroed(size_t size)
{
    return required(calloc(1, size > 0 ? size : 1));
}

void *memory_resize(void *memory, size_t size)
{
    return required(realloc(memory, size > 0 ? size : 1));
}

char *memory_copy_text(const char *text)
{
    return required(strdup(text));
}

static void *map(size_t size, size_t small_bytes)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    memory = required(memory == MAP_FAILED ? NULL : memory);
    if (size >= small_bytes + HUGE_PAGE_BYTES) {
        (void)madvise(memory + small_bytes, size - small_bytes, MADV_HUGEPAGE);
    }
    return memory;
}

void *memory_map(size_t size)
{
    return map(size, 0);
}

void *memory_reserve(size_t size)
{
    return map(size, HUGE_PAGE_BYTES);
}

void memory_unmap(void *memory, size_t size)
{
    if (memory != NULL) {
        (void)munmap(memory, size);
    }
}

void memory_keep_freed(void)
{
#ifdef __GLIBC__
    (void)mallopt(M_MMAP_THRESHOLD, KEPT_BLOCK_BYTES_MAX);
    (void)mallopt(M_TRIM_THRESHOLD, KEPT_BYTES_MAX);
#endif
}

void memory_trim(void)
{
#ifdef __GLIBC__
    (void)malloc_trim(0);
#endif
}
