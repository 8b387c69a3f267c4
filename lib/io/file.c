#include "lib/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/buf.h"

static atomic_size_t descriptors_held;
static _Atomic uint64_t bytes_read, bytes_written;

/* Half of the limit goes to files that keep their descriptors, and an eighth to those that keep
 * them for their first call. The rest is for files that are opened for one call, and for the
 * program. */
enum { EIGHTHS_FOR_GOOD = 4, EIGHTHS_FOR_ONE_CALL = 5 };

static uint64_t descriptor_limit(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

static void hold(trk_file *file, int fd)
{
    file->fd = fd;
    file->held = true;
    descriptors_held++;
}

static bool release(trk_file *file)
{
    if (!file->held)
        return true;
    file->held = false;
    descriptors_held--;
    return close(file->fd) == 0;
}

static bool is_regular(int fd, uint64_t *length)
{
    struct stat info;

    if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))
        return false;
    *length = (uint64_t)info.st_size;
    return true;
}

/* Takes over fd, which is open on path with these flags, and gives it up if descriptors are few. */
static trk_status adopt(trk_file *file, int fd, int flags, const char *path, const char *name,
                        trk_error *err)
{
    uint64_t eighth = descriptor_limit() / 8, held = descriptors_held;

    *file = (trk_file){ .name = strdup(name), .flags = flags };
    file->seekable = is_regular(fd, &file->length);
    hold(file, fd);

    bool for_good = !file->seekable || held < eighth * EIGHTHS_FOR_GOOD;
    if (!for_good)
        file->path = strdup(path);
    if (!for_good && held >= eighth * EIGHTHS_FOR_ONE_CALL)
        release(file);
    if (file->name && (for_good || file->path))
        return TRK_OK;
    trk_file_close(file);
    return trk_fail_memory(err);
}

static trk_status adopt_standard(trk_file *file, int fd, const char *name, trk_error *err)
{
    *file = (trk_file){ .name = strdup(name), .fd = fd };
    file->seekable =
        fd == STDIN_FILENO && lseek(fd, 0, SEEK_CUR) == 0 && is_regular(fd, &file->length);
    return file->name ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_file_open(trk_file *file, const char *path, bool *missing, trk_error *err)
{
    if (missing)
        *missing = false;
    if (strcmp(path, "-") == 0)
        return adopt_standard(file, STDIN_FILENO, "standard input", err);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        return adopt(file, fd, O_RDONLY | O_CLOEXEC, path, path, err);
    *file = (trk_file){ 0 };
    if (!missing || errno != ENOENT)
        return trk_fail_errno(err, path, "open");
    *missing = true;
    return TRK_OK;
}

trk_status trk_file_create(trk_file *file, const char *path, const char *name, trk_error *err)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);

    if (fd < 0)
        return trk_fail_errno(err, name, "create");
    return adopt(file, fd, O_WRONLY | O_CLOEXEC, path, name, err);
}

trk_status trk_file_open_stream(trk_file *file, const char *path, trk_error *err)
{
    if (strcmp(path, "-") == 0)
        return adopt_standard(file, STDOUT_FILENO, "standard output", err);

    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return trk_fail_errno(err, path, "open");
    return adopt(file, fd, O_WRONLY | O_CLOEXEC, path, path, err);
}

const char *trk_scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

trk_status trk_file_scratch(trk_file *file, trk_error *err)
{
    char *path = trk_strf("%s/tracekit-XXXXXX", trk_scratch_folder());

    if (!path)
        return trk_fail_memory(err);

    int fd = mkstemp(path);
    if (fd < 0) {
        trk_error_errno(err, trk_scratch_folder(), "create a temporary file");
        trk_error_append(err, "; set TMPDIR to another folder");
        free(path);
        return TRK_ERROR;
    }
    unlink(path);
    *file = (trk_file){ .name = path, .seekable = true, .scratch = true };
    hold(file, fd);
    return TRK_OK;
}

static int borrow(const trk_file *file)
{
    return file->path && !file->held ? open(file->path, file->flags) : file->fd;
}

static bool give_back(trk_file *file, int fd)
{
    return !file->path || (file->held ? release(file) : close(fd) == 0);
}

/* Whether to repeat a call that has failed. Another program may have left a standard stream
 * non-blocking, and it is not ours to change, so this waits for it. */
static bool tries_again(int fd, short events)
{
    if (errno == EAGAIN)
        return poll(&(struct pollfd){ .fd = fd, .events = events }, 1, -1) >= 0 || errno == EINTR;
    return errno == EINTR;
}

trk_status trk_file_read(trk_file *file, uint64_t offset, void *bytes, size_t size, size_t *got,
                         trk_error *err)
{
    /* A file is not opened again just to find its end. Those in /proc claim a length of 0. */
    *got = 0;
    if (file->path && file->length && offset >= file->length)
        return TRK_OK;

    int fd = borrow(file);
    ssize_t count;

    if (fd < 0)
        return trk_fail_errno(err, file->name, "open");
    do
        count = file->seekable ? pread(fd, bytes, size, (off_t)offset) : read(fd, bytes, size);
    while (count < 0 && tries_again(fd, POLLIN));

    trk_status st = count < 0 ? trk_fail_errno(err, file->name, "read") : TRK_OK;
    give_back(file, fd);
    *got = count < 0 ? 0 : (size_t)count;
    if (!file->scratch)
        bytes_read += *got;
    return st;
}

trk_status trk_file_count(trk_file *file, _Atomic uint64_t *size_sum, const char *name,
                          trk_error *err)
{
    *file = (trk_file){ .name = strdup(name), .fd = -1, .seekable = true, .size_sum = size_sum };
    return file->name ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_file_write(trk_file *file, uint64_t offset, const void *bytes, size_t size,
                          trk_error *err)
{
    uint64_t before = file->length;

    /* Threads may share a scratch file, and nobody asks for its length. */
    if (!file->scratch)
        file->length = TRK_MAX(before, offset + size);
    if (file->size_sum) {
        *file->size_sum += file->length - before;
        return TRK_OK;
    }

    int fd = borrow(file);
    trk_status st = TRK_OK;

    if (fd < 0)
        return trk_fail_errno(err, file->name, "open");
    for (size_t done = 0; done < size && st == TRK_OK;) {
        const char *rest = (const char *)bytes + done;
        ssize_t count = file->seekable ? pwrite(fd, rest, size - done, (off_t)(offset + done))
                                       : write(fd, rest, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (!tries_again(fd, POLLOUT))
            st = trk_fail_errno(err, file->name, "write");
    }
    if (!give_back(file, fd) && st == TRK_OK)
        st = trk_fail_errno(err, file->name, "write");
    if (!file->scratch)
        bytes_written += file->length - before;
    return st;
}

trk_status trk_file_finish(trk_file *file, trk_error *err)
{
    trk_status st = release(file) ? TRK_OK : trk_fail_errno(err, file->name, "write");

    trk_file_close(file);
    return st;
}

void trk_file_close(trk_file *file)
{
    release(file);
    if (!file->borrowed) {
        free(file->name);
        free(file->path);
    }
    *file = (trk_file){ 0 };
}

uint64_t trk_bytes_read(void)
{
    return bytes_read;
}

uint64_t trk_bytes_written(void)
{
    return bytes_written;
}

uint64_t trk_file_size(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISREG(info.st_mode) ? (uint64_t)info.st_size : 0;
}
