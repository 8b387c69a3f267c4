/* A job that is killed leaves event files without their main file. */
#ifndef TRK_PIPELINE_REMAINS_H
#define TRK_PIPELINE_REMAINS_H

#include "lib/pipeline/format.h"

typedef struct {
    const trk_format *format;
    char *main_file;  /* the path that it should have, for free() */
    char *event_file; /* one of them, for free() */
} trk_remains;

/* Looks for one folder of a format's `event_files`: at any depth in the folder `name`, or beside
 * the main file `name`. format may be NULL. False unless it finds exactly one. */
bool trk_locate_remains(const char *name, const trk_format *format, trk_remains *remains);

#endif
