/* Names and folders. */
#ifndef TRK_IO_PATH_H
#define TRK_IO_PATH_H

#include <limits.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* In any letter case. */
bool trk_has_suffix(const char *name, const char *suffix);

/* What follows the last slash. */
const char *trk_base_name(const char *path);

/* A path as a value. One that does not fit is still too long for the system, which refuses it. */
typedef struct {
    char text[PATH_MAX + 1];
} trk_path;

trk_path trk_pathf(const char *format, ...) TRK_PRINTF(1, 2);

/* "FOLDER/NAME", or just the name if folder is empty. */
trk_path trk_join_path(const char *folder, const char *name);

bool trk_is_folder(const char *path);

/* Strings that the list owns. */
typedef TRK_VEC(char *) trk_names;

/* Adds a copy. */
trk_status trk_names_add(trk_names *names, const char *name, trk_error *err);
void trk_names_free(trk_names *names);

/* Adds the names in a folder, sorted. An empty path is the current folder. */
trk_status trk_list_folder(const char *folder, trk_names *names, trk_error *err);

/* Removes a file, or a folder with all that is in it, as far as it can. Follows no link. */
void trk_remove_tree(const char *path);

#endif
