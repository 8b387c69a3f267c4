/* The file of an index. It is a cache, so only the release that wrote it reads it.
 *
 * It has a line that names the release, the sections of entries, the summary, and the offset of the
 * summary in 8 bytes. The sections and the summary are frames of zstd, with checksums. */
#ifndef TRK_INDEX_FILE_H
#define TRK_INDEX_FILE_H

#include "lib/index/excerpt.h"
#include "lib/index/index.h"

#define TRK_INDEX_MAGIC "tracekit index "
#define TRK_INDEX_HEAD TRK_INDEX_MAGIC "1 " TRK_VERSION "\n"

typedef struct {
    uint64_t key; /* from trk_entry_section; a long section is several in a row */
    uint64_t offset, size;
    uint32_t first, last; /* the slabs that its entries span */
    bool lacks_state;     /* it has a TRK_ENTRY_NO_STATE */
} trk_section;

typedef TRK_VEC(trk_section) trk_sections;

static inline void trk_section_take(trk_section *section, const trk_entry *e)
{
    section->first = TRK_MIN(section->first, e->first);
    section->last = TRK_MAX(section->last, e->last);
    section->lacks_state |= e->type == TRK_ENTRY_NO_STATE;
}

static inline bool trk_section_is_needed(const trk_section *section, const trk_cutout *c)
{
    return section->key >> 32 == TRK_CHECKPOINT_SECTIONS
               ? section->first == c->first
               : section->key && section->first < c->end && section->last >= c->first;
}

/* The latest checkpoint, from that of a slab backwards, that has the state of every location. */
static inline uint32_t trk_find_checkpoint(const trk_sections *sections, uint32_t slab)
{
    for (size_t i = sections->count; i-- > 0;)
        slab -= sections->items[i].lacks_state && sections->items[i].first == slab;
    return slab;
}

/* A hash of the names, sizes and modification times of the trace's files, and of the start of its
 * main file. */
trk_status trk_index_fingerprint(const trk_pipeline *pipeline, uint64_t *hash, trk_error *err);

/* A reader with its index. Its streams are the reader's own. */
typedef struct {
    trk_input input;
    trk_index offered;
    trk_file file;
    trk_slabs slabs;
    trk_sections sections;
    bool complete; /* a window may rely on its entries */
} trk_indexed_input;

/* The input as one of those, or NULL. */
trk_indexed_input *trk_as_indexed(trk_input *input);

/* Gives each entry of a section to a function. The content holds only during the call. */
typedef void trk_entry_visitor(void *self, const trk_entry *e);
trk_status trk_read_section(trk_indexed_input *index, const trk_section *section,
                            trk_entry_visitor *visit, void *self, trk_error *err);

/* Takes the result of reading an index. If that is damage, this makes a note and returns TRK_END.
 */
trk_status trk_ignore_damaged_index(trk_context *ctx, trk_status st, const trk_error *err);

#endif
