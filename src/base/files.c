#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool hr_write_all(int file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) done += (size_t)written;
    }
    return true;
}

static bool move_all_at(int file, bool writes, char *bytes, int64_t size, int64_t offset) {
    for (int64_t done = 0; done < size;) {
        size_t left = (size_t)(size - done);
        ssize_t moved =
            writes ? pwrite(file, bytes + done, left, offset + done) : pread(file, bytes + done, left, offset + done);
        if (moved == 0) errno = EIO;
        if (moved <= 0 && errno != EINTR) return false;
        if (moved > 0) done += moved;
    }
    return true;
}

bool hr_write_all_at(int file, const void *bytes, int64_t size, int64_t offset) {
    return move_all_at(file, true, (char *)bytes, size, offset);
}

bool hr_read_all_at(int file, void *bytes, int64_t size, int64_t offset) {
    return move_all_at(file, false, bytes, size, offset);
}

bool hr_read_all(int file, hr_writer *out) {
    char piece[32 * 1024];
    while (!out->failed) {
        ssize_t size = read(file, piece, sizeof piece);
        if (size == 0) return true;
        if (size < 0 && errno != EINTR) return false;
        if (size > 0) hr_write_bytes(out, piece, (size_t)size);
    }
    errno = ENOMEM;
    return false;
}

bool hr_save_file(const char *path, const void *bytes, size_t size) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return false;
    bool written = hr_write_all(file, bytes, size);
    return close(file) == 0 && written;
}

bool hr_load_file(const char *path, hr_writer *out) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool loaded = hr_read_all(file, out);
    return close(file) == 0 && loaded;
}

bool hr_make_folders(const char *path) {
    if (mkdir(path, S_IRWXU) == 0 || errno == EEXIST) return true;
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path) return false;
    char *parent = strndup(path, (size_t)(slash - path));
    bool made = parent && hr_make_folders(parent) && (mkdir(path, S_IRWXU) == 0 || errno == EEXIST);
    free(parent);
    return made;
}
