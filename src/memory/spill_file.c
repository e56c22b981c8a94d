#include "memory/spill_file.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Extents are whole blocks of the file system, so that a discarded one gives all its room back. */
enum { BLOCK_BYTES = 4096 };

/* Many systems keep /tmp in memory, where a file would only add to the host tier. */
static const char *usual_folder(void) {
    struct statfs facts;
    bool is_in_memory = !hr_setting("TMPDIR") && statfs("/tmp", &facts) == 0 && facts.f_type == TMPFS_MAGIC;
    return is_in_memory && access("/var/tmp", W_OK) == 0 ? "/var/tmp" : hr_temporary_folder();
}

hr_status hr_spill_file_open(hr_spill_file *spill, const char *folder, hr_error *err) {
    *spill = (hr_spill_file){.file = -1, .folder = strdup(folder ? folder : usual_folder())};
    pthread_mutex_init(&spill->lock, NULL);
    return spill->folder ? HR_OK : hr_no_memory(err);
}

void hr_spill_file_close(hr_spill_file *spill) {
    if (spill->file >= 0) (void)close(spill->file);
    pthread_mutex_destroy(&spill->lock);
    free(spill->folder);
}

static hr_status cannot_spill(const hr_spill_file *spill, hr_error *err) {
    return hr_fail(err, HR_IO,
                   "data past device_limit and host_limit cannot be spilled to %s: %s; raise either limit, or set "
                   "spill_dir to a writable folder with room",
                   spill->folder, strerror(errno));
}

/* Where the file system cannot make a file with no name, it has one for an instant, while it is empty. */
static bool create_file(hr_spill_file *spill) {
    if (!hr_make_folders(spill->folder)) return false;
    spill->file = open(spill->folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (spill->file >= 0) return true;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/headrace-spill-XXXXXX", spill->folder);
    spill->file = mkostemp(path, O_CLOEXEC);
    if (spill->file >= 0) (void)unlink(path);
    return spill->file >= 0;
}

hr_status hr_spill_file_extend(hr_spill_file *spill, int64_t bytes, int64_t *offset, hr_error *err) {
    pthread_mutex_lock(&spill->lock);
    hr_status status = spill->file >= 0 || create_file(spill) ? HR_OK : cannot_spill(spill, err);
    if (status == HR_OK) {
        *offset = spill->end;
        spill->end += hr_round_up(bytes, BLOCK_BYTES);
        spill->extents++;
    }
    pthread_mutex_unlock(&spill->lock);
    return status;
}

void hr_spill_file_discard(hr_spill_file *spill, int64_t offset, int64_t bytes) {
    (void)fallocate(spill->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, hr_round_up(bytes, BLOCK_BYTES));
    pthread_mutex_lock(&spill->lock);
    if (--spill->extents == 0 && ftruncate(spill->file, 0) == 0) spill->end = 0;
    pthread_mutex_unlock(&spill->lock);
}

hr_status hr_spill_file_write(const hr_spill_file *spill, int64_t offset, void *from, int64_t bytes, hr_error *err) {
    return hr_write_all_at(spill->file, from, bytes, offset) ? HR_OK : cannot_spill(spill, err);
}

hr_status hr_spill_file_read(const hr_spill_file *spill, int64_t offset, void *to, int64_t bytes, hr_error *err) {
    return hr_read_all_at(spill->file, to, bytes, offset) ? HR_OK : cannot_spill(spill, err);
}
