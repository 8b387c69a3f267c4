/* Which files make up a trace, and which files a run reads. */
#ifndef TRK_IO_MEMBERS_H
#define TRK_IO_MEMBERS_H

#include <sys/stat.h>

#include "lib/base/intern.h"
#include "lib/io/path.h"

/* The files of a trace that has several. All zero for a single file. */
typedef struct {
    /* Whether member belongs to the trace called name. Both are relative to the folder that name
     * is in. A member that ends in a slash is a folder, which is searched if it belongs. Every
     * member starts as name does, up to its last dot. */
    bool (*owns)(const char *name, const char *member);
    /* For a trace whose name is a folder: the file in it that identifies the trace. */
    const char *key;
} trk_layout;

/* Whether an entry beside the trace called name belongs to it, as a file or as a folder. It goes by
 * the names alone. The layout must have `owns`. */
bool trk_owns_entry(const trk_layout *layout, const char *name, const char *entry);

/* The names in the folder that was last searched, for a run that looks for thousands of traces in
 * one. It does not see later changes. A zeroed one is empty. */
typedef struct {
    char *folder;
    trk_names names;
} trk_folder_cache;

void trk_folder_cache_clear(trk_folder_cache *cache);

/* Adds what is there of the trace called name in a folder. Folders follow their content. The cache
 * may be NULL. */
trk_status trk_list_members(const trk_layout *layout, const char *folder, const char *name,
                            trk_folder_cache *cache, trk_names *members, trk_error *err);

typedef struct {
    char *path;               /* of a file or a main file; "-" is the standard input */
    const trk_layout *layout; /* NULL for a file by itself */
} trk_read_file;

/* Adds the paths of what is there of a trace that has several files. */
trk_status trk_list_member_paths(const trk_read_file *trace, trk_names *paths, trk_error *err);

/* All that a run reads. A zeroed list is empty. */
typedef struct {
    TRK_VEC(trk_read_file) list;
    /* The devices and inodes of the first `identified` of them, and of their members. */
    trk_intern keys;
    size_t identified;
} trk_read_files;

trk_status trk_read_files_add(trk_read_files *files, const char *path, const trk_layout *layout,
                              trk_error *err);
void trk_read_files_free(trk_read_files *files);

/* Fails if one of the outputs in a folder is such a file or a member of such a trace, under any
 * name. The output "-" is the standard output. */
trk_status trk_check_not_read(trk_read_files *files, const char *folder, const trk_names *outputs,
                              trk_error *err);

static inline bool trk_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
