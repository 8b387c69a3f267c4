/* Preparing new files to replace old ones: they are synced, and get the same permissions. */
#ifndef TRK_IO_DURABLE_H
#define TRK_IO_DURABLE_H

#include "lib/base/error.h"

/* Syncs all that is in the folder `fresh`, at any depth. Each entry first takes the permissions of
 * the one with its name in the folder `old`. A file that has none there takes those of `model`, if
 * that exists. */
trk_status trk_prepare_replacements(const char *fresh, const char *old, const char *model,
                                    trk_error *err);

/* Syncs the names in a folder, if it is there. An empty path is the current folder. */
trk_status trk_sync_folder(const char *path, trk_error *err);

#endif
