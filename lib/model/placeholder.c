#include "lib/model/placeholder.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

struct trk_late {
    pthread_mutex_t lock;
    trk_intern names[TRK_TABLE_COUNT];
    TRK_VEC(trk_def *) defs[TRK_TABLE_COUNT];
    trk_arena arena;
};

trk_numbered_name trk_name_by_number(const char *noun, uint64_t number)
{
    trk_numbered_name name;

    snprintf(name.text, sizeof name.text, "%s %" PRIu64, noun, number);
    return name;
}

trk_numbered_name trk_name_missing(trk_table table, uint64_t id)
{
    trk_numbered_name name;

    snprintf(name.text, sizeof name.text, "<missing %s %" PRIu64 ">", trk_table_names[table], id);
    return name;
}

trk_def trk_blank_def(trk_table table, uint64_t id, uint64_t name, uint64_t *words)
{
    trk_def def = { .id = id, .words = words, .placeholder = true };

    while (trk_def_schema[def.kind].table != table)
        def.kind++;

    const trk_schema *schema = &trk_def_schema[def.kind];
    def.count = (uint32_t)trk_schema_fixed_words(schema);
    TRK_EACH_FIELD(walk, schema, def.count) {
        bool named = strcmp(walk.field->name, "name") == 0;
        words[walk.at] = named ? name : walk.field->type == TRK_F_REF ? TRK_NONE : 0;
    }
    return def;
}

/* Returns the index in the store, or TRK_NONE if memory runs out. */
static uint32_t add_locked(struct trk_late *late, trk_table table, uint64_t id, const char *name)
{
    size_t len = strlen(name);
    uint32_t string = trk_intern_add(&late->names[TRK_STRINGS], name, len);

    if (table == TRK_STRINGS || string == TRK_NONE)
        return string;

    trk_def *def = trk_arena_alloc(&late->arena, sizeof *def);
    uint64_t *words = trk_arena_alloc(&late->arena, TRK_MAX_FIELDS * sizeof *words);
    if (!def || !words || !trk_vec_reserve(&late->defs[table], 1))
        return TRK_NONE;
    uint32_t index = trk_intern_add(&late->names[table], name, len);
    if (index != TRK_NONE) {
        *def = trk_blank_def(table, id, TRK_LATE_FIRST + string, words);
        late->defs[table].items[late->defs[table].count++] = def;
    }
    return index;
}

trk_status trk_late_add(const trk_defs *defs, trk_table table, uint64_t id, const char *name,
                        uint32_t *ref, trk_error *err)
{
    struct trk_late *late = defs->late;

    pthread_mutex_lock(&late->lock);
    /* Every placeholder has a string, so no table has more than that one. */
    bool full = late->names[TRK_STRINGS].keys.count >= TRK_LATE_MAX;
    uint32_t index = trk_intern_find(&late->names[table], name, strlen(name));
    if (index == TRK_NONE && !full)
        index = add_locked(late, table, id, name);
    pthread_mutex_unlock(&late->lock);

    if (index == TRK_NONE && full)
        return trk_fail(err, TRK_E_UNSUPPORTED, "events refer to more than %u missing definitions",
                        TRK_LATE_MAX);
    if (index == TRK_NONE)
        return trk_fail_memory(err);
    *ref = TRK_LATE_FIRST + index;
    return TRK_OK;
}

uint32_t trk_late_count(const trk_defs *defs, trk_table table)
{
    pthread_mutex_lock(&defs->late->lock);
    size_t count = defs->late->names[table].keys.count;
    pthread_mutex_unlock(&defs->late->lock);
    return (uint32_t)count;
}

const trk_def *trk_late_def(const trk_defs *defs, trk_table table, uint64_t ref)
{
    pthread_mutex_lock(&defs->late->lock);
    const trk_def *def = defs->late->defs[table].items[ref - TRK_LATE_FIRST];
    pthread_mutex_unlock(&defs->late->lock);
    return def;
}

const char *trk_late_name(const trk_defs *defs, trk_table table, uint64_t ref)
{
    pthread_mutex_lock(&defs->late->lock);
    const char *name = defs->late->names[table].keys.items[ref - TRK_LATE_FIRST].bytes;
    pthread_mutex_unlock(&defs->late->lock);
    return name;
}

struct trk_late *trk_late_new(void)
{
    struct trk_late *late = calloc(1, sizeof *late);

    if (late)
        pthread_mutex_init(&late->lock, NULL);
    return late;
}

void trk_late_free(struct trk_late *late)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        trk_intern_free(&late->names[table]);
        free(late->defs[table].items);
    }
    trk_arena_free(&late->arena);
    pthread_mutex_destroy(&late->lock);
    free(late);
}
