#include "lib/io/path.h"

#include <dirent.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool trk_has_suffix(const char *name, const char *suffix)
{
    size_t len = strlen(name), size = strlen(suffix);

    return len >= size && strcasecmp(name + len - size, suffix) == 0;
}

const char *trk_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

trk_path trk_pathf(const char *format, ...)
{
    trk_path path;
    va_list args;

    va_start(args, format);
    vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    return path;
}

trk_path trk_join_path(const char *folder, const char *name)
{
    return trk_pathf("%s%s%s", folder, !*folder || trk_has_suffix(folder, "/") ? "" : "/", name);
}

bool trk_is_folder(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

trk_status trk_names_add(trk_names *names, const char *name, trk_error *err)
{
    char *copy = strdup(name);

    if (copy && trk_vec_push(names, copy))
        return TRK_OK;
    free(copy);
    return trk_fail_memory(err);
}

void trk_names_free(trk_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    trk_vec_free(names);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

trk_status trk_list_folder(const char *folder, trk_names *names, trk_error *err)
{
    const char *path = *folder ? folder : ".";
    DIR *dir = opendir(path);
    trk_status st = TRK_OK;

    if (!dir)
        return trk_fail_errno(err, path, "list the folder");
    for (const struct dirent *entry; st == TRK_OK && (entry = readdir(dir));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            st = trk_names_add(names, entry->d_name, err);
    closedir(dir);
    trk_vec_sort(names, by_name);
    return st;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

void trk_remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
