/* Folders for unfinished work, which go away even if a signal ends the program. */
#ifndef TRK_IO_WORKDIR_H
#define TRK_IO_WORKDIR_H

#include "lib/io/path.h"

/* A zeroed one does not exist. One that does must not be moved. */
typedef struct trk_workdir {
    char *path;
    trk_names parents; /* the folders above it that had to be made */
    struct trk_workdir *next;
} trk_workdir;

/* Makes the folder PREFIXxxxxxx, with a unique ending, and any missing folders above it. */
trk_status trk_workdir_create(trk_workdir *dir, const char *prefix, trk_error *err);

/* Removes the folder with its content, and those made above it that are empty. */
void trk_workdir_remove(trk_workdir *dir);

/* Between these two calls, trk_workdirs_abandon waits. */
void trk_workdirs_lock(void);
void trk_workdirs_unlock(void);

/* Removes all such folders, for a program that is about to end. Other threads may be at work in
 * them; those block when they next come here. Not for use inside a signal handler. */
void trk_workdirs_abandon(void);

#endif
