/* The state in which definition records become the model's, before they are linked. */
#ifndef TRK_EPILOG_READ_DEFS_H
#define TRK_EPILOG_READ_DEFS_H

#include "formats/epilog/reader.h"
#include "lib/model/builder.h"
#include "lib/model/placeholder.h"

typedef struct {
    uint64_t key; /* process << 32 | thread number */
    uint32_t location, node;
} trk_elg_thread;

typedef struct {
    trk_elg_reader *r;
    trk_defs *defs; /* whose `failed` stands for any lack of memory here */
    trk_builder build;
    const char *name; /* of the file */
    trk_status status;
    trk_error *err;

    TRK_VEC(trk_elg_def) records;
    trk_arena bodies;
    bool has_teams, has_self_comm;

    trk_map strings, files; /* by id: the index of the string */
    trk_map names;          /* the same by a thread's key; a process has ELG_NO_ID as its thread */
    trk_map locations, self_groups; /* the ids so far */
    TRK_VEC(trk_elg_thread) threads;
} trk_elg_loader;

static inline uint64_t trk_elg_ref(uint64_t id)
{
    return id == ELG_NO_ID ? TRK_NO_ID : id;
}

static inline void trk_elg_note(trk_elg_loader *l, trk_map *map, uint64_t key, uint64_t value)
{
    l->defs->failed |= !trk_map_put(map, key, value);
}

/* The index of the string with this id. Names are never undefined, so ELG_NO_ID gives "". */
static inline uint64_t trk_elg_string_ref(trk_elg_loader *l, uint64_t id)
{
    const uint64_t *known = trk_map_find(&l->strings, id);

    if (known)
        return *known;
    return trk_defs_add_string(l->defs,
                               id == ELG_NO_ID ? "" : trk_name_missing(TRK_STRINGS, id).text);
}

static inline const char *trk_elg_string(trk_elg_loader *l, uint64_t id)
{
    return trk_name_or_empty(l->defs, TRK_STRINGS, trk_elg_string_ref(l, id));
}

/* The steps of read_system.c, in the order in which they have to be taken. */
void trk_elg_add_machine(trk_elg_loader *l, trk_elg_def *def);
void trk_elg_add_node(trk_elg_loader *l, trk_elg_def *def);
void trk_elg_add_name(trk_elg_loader *l, trk_elg_def *def);
void trk_elg_add_location(trk_elg_loader *l, trk_elg_def *def);
void trk_elg_add_processes(trk_elg_loader *l, trk_elg_def *none);
void trk_elg_add_group(trk_elg_loader *l, trk_elg_def *def);
void trk_elg_add_comm(trk_elg_loader *l, trk_elg_def *def);
void trk_elg_add_comm_ref(trk_elg_loader *l, trk_elg_def *def);
void trk_elg_add_window(trk_elg_loader *l, trk_elg_def *def);
void trk_elg_add_topology(trk_elg_loader *l, trk_elg_def *def);
/* After the definitions are sealed. */
void trk_elg_add_coordinates(trk_elg_loader *l, trk_elg_def *def);

#endif
