#include "scan/file.h"

#include "base/process.h"
#include "scan/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND };

/* The steps of a file system's clock: at worst, where it keeps fractions of a second, and where it does not. */
enum { FINE_STEP = 10 * MILLISECOND, COARSE_STEP = 2 * SECOND, LONGEST_WAIT = 30 * MILLISECOND };

/* By then Linux has written a mapped page back, after which the next write to it stamps the file again. */
static const int64_t WRITE_BACK_TIME = 60 * (int64_t)SECOND;

static int64_t nanoseconds_of(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

static hr_file_identity identity_of(const struct stat *facts) {
    return (hr_file_identity){facts->st_dev, facts->st_ino, facts->st_size, nanoseconds_of(facts->st_mtim),
                              nanoseconds_of(facts->st_ctim)};
}

static hr_status fail_with_errno(const char *path, hr_error *err) {
    char text[128];
    int cause = errno;
    return hr_fail(err, cause == ENOENT ? HR_NOT_FOUND : HR_IO, "%s: %s", path, strerror_r(cause, text, sizeof text));
}

/* Should a pipe have taken the file's place, opening it must not block. */
static int open_to_read(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* A read lease is refused while the file has a writer. Only its owner may ask, and servers refuse for other reasons. */
static int writers_of(int descriptor) {
    struct statfs system;
    /* A writer who comes during the lease raises a signal, and this one is ignored by default. */
    if (fcntl(descriptor, F_SETSIG, SIGURG) != 0) return HR_WRITERS_UNKNOWN;
    if (fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0) {
        (void)fcntl(descriptor, F_SETLEASE, F_UNLCK);
        return HR_NO_WRITER;
    }
    if (errno != EAGAIN || fstatfs(descriptor, &system) != 0) return HR_WRITERS_UNKNOWN;
    enum { SMB_MAGIC_END = 0x534D42 }; /* "SMB", in both versions of that protocol */
    bool is_remote = system.f_type == NFS_SUPER_MAGIC || (system.f_type & 0xFFFFFF) == SMB_MAGIC_END;
    return is_remote ? HR_WRITERS_UNKNOWN : HR_HAS_WRITER;
}

static hr_status identify_open_file(const char *path, int descriptor, hr_file_identity *out, hr_error *err) {
    struct stat facts;
    int writers = writers_of(descriptor); /* first, so that the times cover a writer who has just left */
    if (fstat(descriptor, &facts) != 0) return fail_with_errno(path, err);
    if (!S_ISREG(facts.st_mode)) return hr_fail(err, HR_UNSUPPORTED, "%s is not a regular file", path);
    *out = identity_of(&facts);
    out->writers = writers;
    return HR_OK;
}

hr_status hr_identify_file(const char *path, hr_file_identity *out, hr_hold *tail, hr_error *err) {
    if (hr_is_remote(path)) return hr_remote_identify(path, out, tail, err);
    int descriptor = open_to_read(path);
    if (descriptor < 0) return fail_with_errno(path, err);
    hr_status status = identify_open_file(path, descriptor, out, err);
    close(descriptor);
    return status;
}

uint32_t hr_hash_of_path(const char *path) {
    uint64_t hash = 0;
    while (*path) hash = (hash ^ (uint8_t)*path++) * 0x9E3779B97F4A7C15;
    return (uint32_t)(hash >> 32);
}

bool hr_same_identity(const hr_file_identity *a, const hr_file_identity *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

bool hr_identity_is_settled(const hr_file_identity *identity, bool may_wait) {
    if (identity->writers == HR_HAS_WRITER) return false;
    int64_t clock_step = identity->changed % SECOND ? FINE_STEP : COARSE_STEP;
    int64_t step = identity->writers == HR_WRITERS_UNKNOWN ? WRITE_BACK_TIME : clock_step;
    for (;;) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME_COARSE, &now); /* the clock that stamps files */
        int64_t settled_before = nanoseconds_of(now) - step;
        if (identity->changed < settled_before) return true;
        if (!may_wait || identity->changed > settled_before + LONGEST_WAIT) return false;
        hr_sleep(identity->changed - settled_before + MILLISECOND);
    }
}

void hr_shared_file_init(hr_shared_file *file, const char *path, bool stays_open) {
    *file = (hr_shared_file){.path = path, .stays_open = stays_open, .descriptor = -1};
    pthread_mutex_init(&file->lock, NULL);
}

static void close_descriptor(hr_shared_file *file) {
    if (file->descriptor >= 0) close(file->descriptor);
    file->descriptor = -1;
}

void hr_shared_file_close(hr_shared_file *file) {
    close_descriptor(file);
    pthread_mutex_destroy(&file->lock);
}

hr_status hr_shared_file_enter(hr_shared_file *file, hr_error *err) {
    if (hr_is_remote(file->path)) return HR_OK;
    pthread_mutex_lock(&file->lock);
    if (file->descriptor < 0) file->descriptor = open_to_read(file->path);
    hr_status status = file->descriptor < 0 ? fail_with_errno(file->path, err) : HR_OK;
    file->users += status == HR_OK;
    pthread_mutex_unlock(&file->lock);
    return status;
}

/* A file that was renamed or unlinked while open still holds the same bytes. */
static bool is_unchanged(const hr_shared_file *file) {
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0) return false;
    hr_file_identity now = identity_of(&facts);
    now.changed = file->identity.changed;
    now.writers = file->identity.writers;
    return hr_same_identity(&now, &file->identity);
}

hr_status hr_shared_file_leave(hr_shared_file *file, hr_status status, hr_error *err) {
    if (hr_is_remote(file->path)) return status; /* each reply was checked */
    if (!is_unchanged(file)) status = hr_fail(err, HR_IO, "%s changed while it was being read", file->path);
    pthread_mutex_lock(&file->lock);
    if (--file->users == 0 && !file->stays_open) close_descriptor(file);
    pthread_mutex_unlock(&file->lock);
    return status;
}

hr_status hr_shared_file_read(const hr_shared_file *file, void *to, int64_t offset, int64_t size, hr_error *err) {
    if (hr_is_remote(file->path))
        return hr_remote_read((hr_file_range){file->path, &file->identity, offset, size}, to, err);
    for (int64_t done = 0; done < size;) {
        ssize_t got = pread(file->descriptor, (char *)to + done, (size_t)(size - done), offset + done);
        if (got == 0) return hr_fail(err, HR_CORRUPT, "%s is truncated", file->path);
        if (got < 0 && errno != EINTR) return fail_with_errno(file->path, err);
        if (got > 0) done += got;
    }
    return HR_OK;
}
