/* The state in which the model's definitions become records. Running out of memory sticks to
 * `body`. */
#ifndef TRK_EPILOG_DEF_WRITER_H
#define TRK_EPILOG_DEF_WRITER_H

#include "formats/epilog/writer.h"

typedef struct {
    const trk_elg_writer *w;
    const trk_defs *defs;
    trk_context *ctx;
    trk_buf *head;       /* the strings, which come before all that uses them */
    trk_buf files, body; /* the files, and all else */
    trk_buf list;
    trk_intern strings, file_names;
    uint64_t held[TRK_DEF_COUNT]; /* how many of each kind the output has */
} trk_elg_def_writer;

static inline const char *trk_elg_text(const trk_elg_def_writer *d, uint64_t string)
{
    return trk_name_or_empty(d->defs, TRK_STRINGS, string);
}

/* The id of a string, which is written if it is new. */
uint32_t trk_elg_put_text(trk_elg_def_writer *d, const char *text);

/* Writes a definition with the list so far, and empties that. */
void trk_elg_put_with_list(trk_elg_def_writer *d, unsigned type, const uint64_t *fields,
                           size_t item_size);

/* Machines, nodes, processes and threads. */
void trk_elg_put_system(trk_elg_def_writer *d);

/* Groups, communicators, topologies and windows. */
void trk_elg_put_communication(trk_elg_def_writer *d);

#endif
