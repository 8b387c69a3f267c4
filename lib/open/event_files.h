/* A job that is killed leaves event files without their main file. */
#ifndef TRK_OPEN_EVENT_FILES_H
#define TRK_OPEN_EVENT_FILES_H

#include "lib/open/format.h"

typedef struct {
    const trk_format *format;
    char *main_file;  /* the path that it should have, for free() */
    char *event_file; /* one of them, for free() */
} trk_event_files;

/* Looks for one folder of a format's `event_files`: at any depth in the folder `name`, or beside
 * the main file `name`. format may be NULL. False unless it finds exactly one. */
bool trk_locate_event_files(const char *name, const trk_format *format, trk_event_files *found);

#endif
