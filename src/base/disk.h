/*
 * The files of one folder. Any thread may call, but an open file has one user at a time.
 *
 * A crash may lose any part of the bytes written since their file was synced, and any of the
 * creations, renames and removals since the folder was. After a failed sync, bytes may stay
 * readable that no later sync makes durable unless they are written again.
 *
 * Errors name the file. A missing one is ERROR_NOT_FOUND, and a lack of space is ERROR_DISK_FULL;
 * the rest are ERROR_STORAGE_FAILED.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum {
    DISK_NAME_BYTES = 64, /* with its NUL */
    DISK_BLOCK_BYTES = 4096,
};

enum disk_mode {
    DISK_READ,
    DISK_UPDATE,
    DISK_CREATE, /* empties a file that exists */
};

struct disk_file {
    /* Reads exactly `size` bytes. */
    bool (*read)(struct disk_file *file, uint64_t offset, void *data, size_t size,
                 struct error *error);
    bool (*write)(struct disk_file *file, uint64_t offset, struct bytes bytes, struct error *error);
    bool (*size)(struct disk_file *file, uint64_t *size, struct error *error);
    bool (*truncate)(struct disk_file *file, uint64_t size, struct error *error);
    bool (*sync)(struct disk_file *file, struct error *error);
    /* Advice that what is synced will not be read soon, and need not stay in memory. */
    void (*uncache)(struct disk_file *file);
    /* The same for all later writes, which cost far less if they are whole, aligned blocks. */
    void (*bypass_cache)(struct disk_file *file);
    void (*close)(struct disk_file *file);
};

struct disk_space {
    uint64_t free_bytes;
    uint64_t total_bytes;
};

struct disk {
    bool (*open)(struct disk *disk, const char *name, enum disk_mode mode, struct disk_file **file,
                 struct error *error);
    /* In any order. `visit` must not change the folder. */
    bool (*list)(struct disk *disk, void (*visit)(void *context, const char *name), void *context,
                 struct error *error);
    /* Replaces `to` in one step. */
    bool (*rename)(struct disk *disk, const char *from, const char *to, struct error *error);
    /* Succeeds if there is no such file. */
    bool (*remove)(struct disk *disk, const char *name, struct error *error);
    bool (*sync)(struct disk *disk, struct error *error);
    /* Of its file system. Both are UINT64_MAX if that does not say. */
    struct disk_space (*space)(struct disk *disk);
};
