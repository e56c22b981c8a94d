/* An entry is the binary followed by its digest, in a file named for the key. It appears whole, by renaming. */
#include "backend/compile/disk_cache.h"

#include "base/arena.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/numbers.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIMIT_BYTES (512 * HR_MIB)

enum { DIGEST_BYTES = sizeof(hr_digest) - 1 };

/* Entries are code that this process will run, so nobody else may be able to write them. */
static bool is_private(const char *folder) {
    struct stat facts;
    return stat(folder, &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
           !(facts.st_mode & (S_IWGRP | S_IWOTH));
}

void hr_disk_cache_open(hr_disk_cache *cache) {
    static const struct {
        const char *setting, *below;
    } places[] = {{"HEADRACE_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/headrace"}, {"HOME", "/.cache/headrace"}};
    for (size_t i = 0; i < HR_COUNT_OF(places); i++) {
        const char *base = hr_setting(places[i].setting);
        if (!base) continue;
        int size = snprintf(cache->folder, sizeof cache->folder, "%s%s/kernels", base, places[i].below);
        if (size < (int)sizeof cache->folder && hr_make_folders(cache->folder) && is_private(cache->folder)) return;
        break;
    }
    cache->folder[0] = '\0';
}

static bool is_whole(const hr_writer *entry) {
    if (entry->size <= DIGEST_BYTES) return false;
    size_t size = entry->size - DIGEST_BYTES;
    hr_digest digest = hr_digest_of(entry->text, size);
    return memcmp(digest.hex, entry->text + size, DIGEST_BYTES) == 0;
}

void hr_disk_cache_get(const hr_disk_cache *cache, const hr_digest *key, hr_writer *binary) {
    if (!cache->folder[0]) return;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", cache->folder, key->hex);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    struct stat facts;
    if (fstat(file, &facts) == 0 && facts.st_uid == geteuid() && hr_read_all(file, binary) && is_whole(binary)) {
        binary->size -= DIGEST_BYTES;
        binary->text[binary->size] = '\0';
        (void)futimens(file, NULL);
    } else {
        hr_writer_free(binary);
    }
    (void)close(file);
}

void hr_disk_cache_put(const hr_disk_cache *cache, const hr_digest *key, const hr_writer *binary) {
    if (!cache->folder[0]) return;
    char path[PATH_MAX], draft[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", cache->folder, key->hex);
    (void)snprintf(draft, sizeof draft, "%s/%s.XXXXXX", cache->folder, key->hex);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0) return;
    hr_digest digest = hr_digest_of(binary->text, binary->size);
    bool written = hr_write_all(file, binary->text, binary->size) && hr_write_all(file, digest.hex, DIGEST_BYTES);
    if (close(file) != 0 || !written || rename(draft, path) != 0) (void)unlink(draft);
    /* Keys are evenly spread, so this is one write in 256, whichever processes make them. */
    if (strncmp(key->hex, "00", 2) == 0) hr_disk_cache_trim(cache, LIMIT_BYTES);
}

typedef struct {
    const char *name;
    int64_t bytes, used;
} listed_entry;

static int newest_first(const void *left, const void *right) {
    const listed_entry *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

void hr_disk_cache_trim(const hr_disk_cache *cache, int64_t limit_bytes) {
    DIR *folder = opendir(cache->folder);
    if (!folder) return;
    hr_arena arena = {0};
    HR_LIST(listed_entry) entries = {0};
    for (const struct dirent *item; (item = readdir(folder));) {
        struct stat facts;
        if (strspn(item->d_name, "0123456789abcdef") != DIGEST_BYTES) continue;
        if (fstatat(dirfd(folder), item->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0) continue;
        listed_entry entry = {hr_arena_string(&arena, item->d_name), facts.st_size, facts.st_mtime};
        if (!entry.name || !HR_PUSH(&arena, entries, entry)) break;
    }
    if (entries.count) qsort(entries.items, entries.count, sizeof(listed_entry), newest_first);
    for (size_t i = 0; i < entries.count; i++) {
        limit_bytes -= entries.items[i].bytes;
        if (limit_bytes < 0) (void)unlinkat(dirfd(folder), entries.items[i].name, 0);
    }
    hr_arena_free(&arena);
    (void)closedir(folder);
}
