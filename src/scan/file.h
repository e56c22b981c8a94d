/* Reading a file from many threads, and knowing that it is still the same file. Every error names it. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* Whether any process has a file open for writing. Writes through a memory map need not change the file's times. */
enum { HR_NO_WRITER, HR_HAS_WRITER, HR_WRITERS_UNKNOWN };

typedef struct {
    uint64_t device, inode;          /* a remote file has its version for an inode, and for the time it was modified */
    int64_t size, modified, changed; /* the times are in nanoseconds */
    int64_t writers;
} hr_file_identity;

/* Bytes of remote files, which reads find in memory until hr_hold_release. Zeroed, it is empty. */
typedef struct {
    struct hr_held_part **parts;
    size_t count;
} hr_hold;

/* It opens the file, since NFS answers `stat` from a cache that only opening refreshes. `tail` is optional, and gets
 * the last bytes of a remote file. */
HR_MUST_CHECK hr_status hr_identify_file(const char *path, hr_file_identity *out, hr_hold *tail, hr_error *err);
uint32_t hr_hash_of_path(const char *path);
bool hr_same_identity(const hr_file_identity *a, const hr_file_identity *b);

/* File times are coarse, so a write soon after the last one can leave them as they were. True once any further write
 * must change the identity; with `may_wait`, it sleeps for that if it takes only milliseconds. */
bool hr_identity_is_settled(const hr_file_identity *identity, bool may_wait);

typedef struct {
    const char *path;
    hr_file_identity identity;
    bool stays_open; /* between uses */
    pthread_mutex_t lock;
    int descriptor, users;
} hr_shared_file;

void hr_shared_file_init(hr_shared_file *file, const char *path, bool stays_open);
void hr_shared_file_close(hr_shared_file *file);

/* Reads come between these two. Leaving gives `status`, or HR_IO if the file no longer matches its identity. */
HR_MUST_CHECK hr_status hr_shared_file_enter(hr_shared_file *file, hr_error *err);
HR_MUST_CHECK hr_status hr_shared_file_leave(hr_shared_file *file, hr_status status, hr_error *err);
HR_MUST_CHECK hr_status hr_shared_file_read(const hr_shared_file *file, void *to, int64_t offset, int64_t size,
                                            hr_error *err);
