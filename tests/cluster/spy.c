/* Preloaded into a process, this logs the files that it opens and the Parquet footers that it reads. */
#include <dlfcn.h>
#include <limits.h>
#include <linux/fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void note(const char *what, const char *path) {
    const char *log = getenv("SPY_LOG");
    long file = log ? syscall(SYS_openat, AT_FDCWD, log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (file < 0) return;
    dprintf((int)file, "%s %s\n", what, path);
    close((int)file);
}

static int open_noted(int folder, const char *path, int flags, va_list rest) {
    int mode = flags & (O_CREAT | __O_TMPFILE) ? va_arg(rest, int) : 0;
    if (strstr(path, ".parquet")) note("open", path);
    return (int)syscall(SYS_openat, folder, path, flags, mode);
}

#define SPY_ON(name, folder, ...)                                                                                      \
    int name(__VA_ARGS__, int flags, ...) {                                                                            \
        va_list rest;                                                                                                  \
        va_start(rest, flags);                                                                                         \
        int file = open_noted(folder, path, flags, rest);                                                              \
        va_end(rest);                                                                                                  \
        return file;                                                                                                   \
    }

SPY_ON(open, AT_FDCWD, const char *path)
SPY_ON(open64, AT_FDCWD, const char *path)
SPY_ON(openat, at, int at, const char *path)
SPY_ON(openat64, at, int at, const char *path)

/* Headrace reads files with this call, and Polars does not. A footer ends as the file does. */
ssize_t pread(int file, void *to, size_t size, off_t offset) {
    ssize_t got = syscall(SYS_pread64, file, to, size, offset);
    if (got < 8 || memcmp((char *)to + got - 4, "PAR1", 4) != 0) return got;
    char link[64], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0) note("footer", path);
    return got;
}

ssize_t pread64(int file, void *to, size_t size, off64_t offset) {
    return pread(file, to, size, offset);
}
