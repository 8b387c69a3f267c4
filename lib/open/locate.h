/* Finding the one trace in a folder, by the names of its files. */
#ifndef TRK_OPEN_LOCATE_H
#define TRK_OPEN_LOCATE_H

#include "lib/open/format.h"

/* The main file of the one trace in a folder, at any depth, for free(). format may be NULL. */
trk_status trk_locate_trace(const char *folder, const trk_format *format, char **path,
                            trk_error *err);

/* A job that is killed leaves event files without their main file. */
typedef struct {
    const trk_format *format;
    char *main_file;  /* the path that it should have, for free() */
    char *event_file; /* one of them, for free() */
} trk_event_files;

/* Looks for one folder of a format's `event_files`: at any depth in the folder `name`, or beside
 * the main file `name`. format may be NULL. False unless it finds exactly one. */
bool trk_locate_event_files(const char *name, const trk_format *format, trk_event_files *out);

#endif
