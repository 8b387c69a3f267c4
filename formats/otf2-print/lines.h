#ifndef TRK_OTF2_PRINT_LINES_H
#define TRK_OTF2_PRINT_LINES_H

#include "lib/model/schema.h"

typedef struct {
    const char *text; /* what follows the time; $N stands for field N of the schema */
    const char *name; /* NULL if it is the schema's, in capitals */
} trk_print_line;

/* By kind. One without a row has no text. */
extern const trk_print_line trk_print_lines[TRK_EV_COUNT];

#endif
