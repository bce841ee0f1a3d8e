/* A name, a format version, a size and a checksum around some bytes. */
#pragma once

#include "base/buffer.h"
#include "base/disk.h"

enum { ENVELOPE_HEADER_BYTES = 12, ENVELOPE_TRAILER_BYTES = 8 };

/* What is appended to `buffer` between these two is the payload. Pass on what the first returns. */
size_t envelope_begin(struct buffer *buffer);
void envelope_end(struct buffer *buffer, size_t start);

/*
 * The same, for a write that bypasses the cache. The first empties the buffer, and the second gives
 * the envelope in whole, aligned blocks of the disk, padded with zeros.
 */
size_t envelope_begin_blocks(struct buffer *buffer, size_t payload_bytes_max);
struct bytes envelope_end_blocks(struct buffer *buffer, size_t start);

/* How far `offset` is from the start of the next block, or zero if it is at one. */
static inline size_t envelope_padding(uint64_t offset)
{
    return -offset % DISK_BLOCK_BYTES;
}

/* Checks the envelope that `bytes` start with. */
bool envelope_open(struct bytes bytes, struct bytes *payload, struct error *error);

/* Reads the envelope at `*offset` of a file into `storage`, and moves the offset past it. */
bool envelope_read(struct disk_file *file, const char *name, uint64_t *offset,
                   struct buffer *storage, struct bytes *payload, struct error *error);

/* Whether a file that is growing has all of the envelope at `offset` yet. */
bool envelope_is_complete(struct disk_file *file, uint64_t offset, bool *is_complete,
                          struct error *error);

/* Replaces a small file, atomically and durably. */
bool envelope_save(struct disk *disk, const char *name, struct bytes payload, struct error *error);

/* Appends the payload of a file's first envelope. Fails with ERROR_NOT_FOUND if it is missing. */
bool envelope_load(struct disk *disk, const char *name, struct buffer *payload,
                   struct error *error);
