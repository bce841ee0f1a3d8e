/*
 * Each file has the bytes that reads see and the bytes that a crash keeps, and a list of the ranges
 * written since its last sync. The folder likewise has two sets of names and a list of changes.
 */
#include "support/memory_disk.h"

#include "base/bounds.h"
#include "base/check.h"
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

#define TOTAL_BYTES ((uint64_t)1 << 40)

enum { TEAR_PIECES = 4 };

struct range {
    size_t start;
    size_t end;
};

struct inode {
    size_t references;
    struct buffer visible;
    struct buffer durable;
    struct buffer dirty; /* of struct range */
    size_t truncated_to; /* the least size since the last sync, or SIZE_MAX */
};

struct name {
    char text[DISK_NAME_BYTES];
};

struct link {
    struct name name;
    struct inode *inode;
};

/* Takes away one name and gives another, atomically. Either may be empty. */
struct folder_change {
    struct name removed;
    struct link added;
};

struct memory_disk {
    struct disk disk;
    struct faults *faults;
    struct buffer visible; /* of struct link */
    struct buffer durable; /* of struct link */
    struct buffer pending; /* of struct folder_change */
    size_t open_files;
};

struct memory_file {
    struct disk_file file;
    struct memory_disk *disk;
    struct link link;
    bool is_writable;
};

static struct memory_disk *disk_of(struct disk *disk)
{
    return CONTAINER_OF(disk, struct memory_disk, disk);
}

static struct memory_file *file_of(struct disk_file *file)
{
    return CONTAINER_OF(file, struct memory_file, file);
}

/* Contents */

static struct inode *hold(struct inode *inode)
{
    if (inode != NULL) {
        inode->references++;
    }
    return inode;
}

static void drop(struct inode *inode)
{
    if (inode != NULL && --inode->references == 0) {
        buffer_free(&inode->visible);
        buffer_free(&inode->durable);
        buffer_free(&inode->dirty);
        free(inode);
    }
}

static void resize(struct buffer *contents, size_t size)
{
    size_t extra = size > contents->size ? size - contents->size : 0;

    memset(buffer_reserve(contents, extra), 0, extra);
    contents->size = size;
}

static void cut(struct inode *inode, size_t size)
{
    resize(&inode->visible, size);
    inode->truncated_to = smaller(size, inode->truncated_to);
}

static void persist(struct inode *inode, size_t start, size_t end)
{
    end = smaller(end, inode->visible.size);
    end = smaller(end, inode->durable.size);
    if (start < end) {
        memcpy(inode->durable.data + start, inode->visible.data + start, end - start);
    }
}

static size_t between(struct faults *faults, size_t low, size_t high)
{
    return low + prng_below(&faults->prng, high - low + 1);
}

/* All of the range, none of it, or any of its pieces. */
static void persist_torn(struct inode *inode, struct range range, struct faults *faults)
{
    size_t pieces = faults_toss(faults) ? 1 : TEAR_PIECES;

    for (; pieces > 0; pieces--) {
        size_t end = pieces == 1 ? range.end : between(faults, range.start, range.end);

        if (faults_toss(faults)) {
            persist(inode, range.start, end);
        }
        range.start = end;
    }
}

/* Writes the dirty ranges, or with `tearing` only parts of them, and forgets them either way. */
static void write_back(struct inode *inode, struct faults *tearing)
{
    const struct range *ranges = (void *)inode->dirty.data;

    if (inode->truncated_to < inode->durable.size && (tearing == NULL || faults_toss(tearing))) {
        inode->durable.size = inode->truncated_to;
    }
    if (inode->durable.size < inode->visible.size) {
        bool is_short = tearing != NULL && faults_toss(tearing);

        resize(&inode->durable, is_short
                                    ? between(tearing, inode->durable.size, inode->visible.size)
                                    : inode->visible.size);
    }
    for (size_t index = 0; index < inode->dirty.size / sizeof *ranges; index++) {
        if (tearing == NULL) {
            persist(inode, ranges[index].start, ranges[index].end);
        } else {
            persist_torn(inode, ranges[index], tearing);
        }
    }
    inode->dirty.size = 0;
    inode->truncated_to = SIZE_MAX;
}

/* Files */

static bool allow(struct disk_file *base, enum faults_call call, struct error *error)
{
    struct memory_file *file = file_of(base);

    CHECK(call == FAULTS_READ || file->is_writable);
    return faults_allow(file->disk->faults, call, file->link.name.text, error);
}

static bool file_read(struct disk_file *file, uint64_t offset, void *data, size_t size,
                      struct error *error)
{
    const struct link *link = &file_of(file)->link;

    if (offset + size > link->inode->visible.size) {
        return FAIL(error, ERROR_STORAGE_FAILED, "%s: a read passes the end", link->name.text);
    }
    memcpy(data, link->inode->visible.data + offset, size);
    return allow(file, FAULTS_READ, error);
}

static bool file_write(struct disk_file *file, uint64_t offset, struct bytes bytes,
                       struct error *error)
{
    struct inode *inode = file_of(file)->link.inode;
    bool allowed = allow(file, FAULTS_WRITE, error);
    size_t size = allowed ? bytes.size : between(file_of(file)->disk->faults, 0, bytes.size);
    struct range range = {offset, offset + size};

    if (size > 0) {
        resize(&inode->visible, larger(range.end, inode->visible.size));
        memcpy(inode->visible.data + offset, bytes.data, size);
        buffer_append(&inode->dirty, bytes_of(&range, sizeof range));
    }
    return allowed;
}

static bool file_size(struct disk_file *file, uint64_t *size, struct error *error)
{
    *size = file_of(file)->link.inode->visible.size;
    return allow(file, FAULTS_READ, error);
}

static bool file_truncate(struct disk_file *file, uint64_t size, struct error *error)
{
    if (!allow(file, FAULTS_WRITE, error)) {
        return false;
    }
    cut(file_of(file)->link.inode, size);
    return true;
}

static bool file_sync(struct disk_file *file, struct error *error)
{
    bool allowed = allow(file, FAULTS_WRITE, error);

    write_back(file_of(file)->link.inode, allowed ? NULL : file_of(file)->disk->faults);
    return allowed;
}

static void file_take_advice(struct disk_file *file)
{
    (void)file;
}

static void file_close(struct disk_file *base)
{
    struct memory_file *file = file_of(base);

    file->disk->open_files--;
    drop(file->link.inode);
    free(file);
}

/* Names */

static struct name name_of(const char *text)
{
    struct name name = {{0}};

    CHECK(strlen(text) < sizeof name.text);
    (void)snprintf(name.text, sizeof name.text, "%s", text);
    return name;
}

static size_t link_count(const struct buffer *links)
{
    return links->size / sizeof(struct link);
}

static struct link *link_at(const struct buffer *links, size_t index)
{
    return (struct link *)(void *)links->data + index;
}

static struct link *find_link(const struct buffer *links, const char *name)
{
    for (size_t index = 0; index < link_count(links); index++) {
        if (strcmp(link_at(links, index)->name.text, name) == 0) {
            return link_at(links, index);
        }
    }
    return NULL;
}

static void remove_link(struct buffer *links, struct link *link)
{
    if (link != NULL) {
        drop(link->inode);
        links->size -= sizeof *link;
        *link = *link_at(links, link_count(links));
    }
}

static void clear_links(struct buffer *links)
{
    for (size_t index = 0; index < link_count(links); index++) {
        drop(link_at(links, index)->inode);
    }
    buffer_free(links);
}

static void apply_change(struct buffer *links, const struct folder_change *change)
{
    remove_link(links, find_link(links, change->removed.text));
    if (hold(change->added.inode) != NULL) {
        remove_link(links, find_link(links, change->added.name.text));
        buffer_append(links, bytes_of(&change->added, sizeof change->added));
    }
}

static void change_folder(struct memory_disk *disk, const char *removed, const char *added,
                          struct inode *inode)
{
    struct folder_change change = {name_of(removed), {name_of(added), hold(inode)}};

    apply_change(&disk->visible, &change);
    buffer_append(&disk->pending, bytes_of(&change, sizeof change));
}

static void settle_folder(struct memory_disk *disk, bool loses_some)
{
    const struct folder_change *changes = (void *)disk->pending.data;

    for (size_t index = 0; index < disk->pending.size / sizeof *changes; index++) {
        if (!loses_some || faults_toss(disk->faults)) {
            apply_change(&disk->durable, &changes[index]);
        }
        drop(changes[index].added.inode);
    }
    buffer_free(&disk->pending);
}

/* The folder */

static bool disk_open(struct disk *base, const char *name, enum disk_mode mode,
                      struct disk_file **file, struct error *error)
{
    struct memory_disk *disk = disk_of(base);
    struct link *link = find_link(&disk->visible, name);

    if (!faults_allow(disk->faults, mode == DISK_READ ? FAULTS_READ : FAULTS_WRITE, name, error)) {
        return false;
    }
    if (link == NULL && mode != DISK_CREATE) {
        return FAIL(error, ERROR_NOT_FOUND, "%s does not exist", name);
    }

    struct inode *inode = link == NULL ? memory_zeroed(sizeof *inode) : link->inode;
    struct memory_file *opened = memory_allocate(sizeof *opened);

    if (link == NULL) {
        change_folder(disk, "", name, inode);
    }
    if (mode == DISK_CREATE) {
        cut(inode, 0);
    }
    *opened = (struct memory_file){
        .file = {file_read, file_write, file_size, file_truncate, file_sync, file_take_advice,
                 file_take_advice, file_close},
        .disk = disk,
        .link = {name_of(name), hold(inode)},
        .is_writable = mode != DISK_READ,
    };
    disk->open_files++;
    *file = &opened->file;
    return true;
}

static bool disk_list(struct disk *base, void (*visit)(void *context, const char *name),
                      void *context, struct error *error)
{
    struct memory_disk *disk = disk_of(base);

    if (!faults_allow(disk->faults, FAULTS_READ, "the folder", error)) {
        return false;
    }
    for (size_t index = 0; index < link_count(&disk->visible); index++) {
        visit(context, link_at(&disk->visible, index)->name.text);
    }
    return true;
}

static bool disk_rename(struct disk *base, const char *from, const char *to, struct error *error)
{
    struct memory_disk *disk = disk_of(base);
    struct link *link = find_link(&disk->visible, from);

    CHECK(link != NULL);
    if (!faults_allow(disk->faults, FAULTS_WRITE, from, error)) {
        return false;
    }
    change_folder(disk, from, to, link->inode);
    return true;
}

static bool disk_remove(struct disk *base, const char *name, struct error *error)
{
    struct memory_disk *disk = disk_of(base);

    if (!faults_allow(disk->faults, FAULTS_WRITE, name, error)) {
        return false;
    }
    if (find_link(&disk->visible, name) != NULL) {
        change_folder(disk, name, "", NULL);
    }
    return true;
}

static bool disk_sync(struct disk *base, struct error *error)
{
    if (!faults_allow(disk_of(base)->faults, FAULTS_WRITE, "the folder", error)) {
        return false;
    }
    settle_folder(disk_of(base), false);
    return true;
}

static struct disk_space disk_space(struct disk *base)
{
    const struct faults *faults = disk_of(base)->faults;

    return (struct disk_space){faults->is_nearly_full ? 0 : TOTAL_BYTES, TOTAL_BYTES};
}

struct disk *memory_disk_create(struct faults *faults)
{
    struct memory_disk *disk = memory_allocate(sizeof *disk);

    *disk = (struct memory_disk){
        .disk = {disk_open, disk_list, disk_rename, disk_remove, disk_sync, disk_space},
        .faults = faults,
    };
    return &disk->disk;
}

void memory_disk_destroy(struct disk *disk)
{
    struct memory_disk *memory = disk_of(disk);

    CHECK(memory->open_files == 0);
    settle_folder(memory, false);
    clear_links(&memory->visible);
    clear_links(&memory->durable);
    free(memory);
}

void memory_disk_crash(struct disk *disk)
{
    struct memory_disk *memory = disk_of(disk);

    CHECK(memory->open_files == 0);
    settle_folder(memory, true);
    clear_links(&memory->visible);
    buffer_append(&memory->visible, buffer_bytes(&memory->durable));

    for (size_t index = 0; index < link_count(&memory->visible); index++) {
        struct inode *inode = hold(link_at(&memory->visible, index)->inode);

        write_back(inode, memory->faults);
        inode->visible.size = 0;
        buffer_append(&inode->visible, buffer_bytes(&inode->durable));
    }
}

struct buffer *memory_disk_contents(struct disk *disk, const char *name)
{
    struct link *link = find_link(&disk_of(disk)->visible, name);

    return link == NULL ? NULL : &link->inode->visible;
}
