#include "lib/io/durable.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "lib/io/path.h"

/* With an access control list, the group bits of a mode are the most that any entry may give. So
 * the mode without its list could let the whole group in. */
static bool copy_access_list(int fd, const char *old)
{
#ifdef __linux__
    static const char name[] = "system.posix_acl_access";
    char list[8 * TRK_KIB];
    ssize_t size = getxattr(old, name, list, sizeof list);

    if (size >= 0)
        return fsetxattr(fd, name, list, (size_t)size, 0) == 0;

    bool has_none = errno == ENODATA || errno == ENOTSUP;
    fremovexattr(fd, name); /* the folder's default */
    return has_none;
#else
    (void)fd;
    (void)old;
    return true;
#endif
}

/* Only root can keep another's ownership, and only a member can keep the group. Another group gets
 * no more than everybody. */
static bool copy_permissions(int fd, const char *old, const struct stat *wanted)
{
    mode_t mode = wanted->st_mode & (S_ISDIR(wanted->st_mode) ? 07777 : 0777);
    struct stat info;

    if (fstat(fd, &info) != 0)
        return false;

    bool same_group = (info.st_uid == wanted->st_uid && info.st_gid == wanted->st_gid) ||
                      fchown(fd, wanted->st_uid, wanted->st_gid) == 0 ||
                      fchown(fd, (uid_t)-1, wanted->st_gid) == 0 || info.st_gid == wanted->st_gid;
    if (!same_group || !copy_access_list(fd, old))
        mode &= (mode_t)~S_IRWXG | (mode & S_IRWXO) << 3;
    /* A file system without modes refuses to set even the one that all its files have. */
    return fchmod(fd, mode) == 0 || (info.st_mode & 07777) == mode;
}

/* Some file systems have nothing to sync for a folder. */
static trk_status sync_and_close(int fd, const char *name, trk_error *err)
{
    trk_status st = fsync(fd) == 0 || errno == EINVAL ? TRK_OK : trk_fail_errno(err, name, "write");

    close(fd);
    return st;
}

static trk_status prepare_entry(const char *fresh, const char *old, const char *model,
                                trk_error *err)
{
    bool is_folder = trk_is_folder(fresh);
    struct stat info;

    if (is_folder)
        TRK_TRY(trk_prepare_replacements(fresh, old, model, err));

    int fd = open(fresh, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return trk_fail_errno(err, old, "open");

    const char *from = is_folder || access(old, F_OK) == 0 ? old : model;
    if (stat(from, &info) != 0 || is_folder != (S_ISDIR(info.st_mode) != 0) ||
        copy_permissions(fd, from, &info))
        return sync_and_close(fd, old, err);
    trk_error_errno(err, old, "keep the permissions");
    close(fd);
    return TRK_ERROR;
}

trk_status trk_prepare_replacements(const char *fresh, const char *old, const char *model,
                                    trk_error *err)
{
    trk_names names = { 0 };
    trk_status st = trk_list_folder(fresh, &names, err);

    for (size_t i = 0; i < names.count && st == TRK_OK; i++)
        st = prepare_entry(trk_join_path(fresh, names.items[i]).text,
                           trk_join_path(old, names.items[i]).text, model, err);
    trk_names_free(&names);
    return st;
}

trk_status trk_sync_folder(const char *path, trk_error *err)
{
    const char *name = *path ? path : ".";
    int fd = open(name, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return errno == ENOENT ? TRK_OK : trk_fail_errno(err, name, "open");
    return sync_and_close(fd, name, err);
}
