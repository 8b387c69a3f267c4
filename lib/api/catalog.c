#include "lib/api/catalog.h"

#include <inttypes.h>

#include "lib/model/placeholder.h"
#include "lib/model/spelling.h"

#define SHARED_NAME UINT64_MAX

const trk_error trk_no_memory = { TRK_E_MEMORY, "out of memory" };

void trk_catalog_free(trk_catalog *c)
{
    trk_ids_free(&c->ids);
    trk_intern_free(&c->numbered);
    trk_map_free(&c->names);
}

trk_status trk_catalog_link(trk_catalog *c, trk_error *err)
{
    c->linked = true;
    trk_map_free(&c->names);
    memset(c->named, 0, sizeof c->named);
    TRK_TRY(trk_defs_link(c->draft, &c->ids, err));
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        for (size_t i = 0; i < c->defs->tables[table].count; i++) {
            const trk_def *def = &c->defs->tables[table].items[i];
            if (def->placeholder)
                return trk_fail(err, TRK_E_USAGE,
                                "a definition refers to %s %" PRIu64 ", which is not defined",
                                trk_table_names[table], def->id);
        }
    }
    return TRK_OK;
}

static uint32_t find_id(const trk_catalog *c, trk_table table, uint64_t id)
{
    if (table == TRK_LOCATIONS)
        return trk_find_location(c->defs, id);
    if (c->draft)
        return trk_ids_find(&c->ids, table, id);
    return id < trk_full_count(c->defs, table) ? trk_ref_of_dense(c->defs, table, (uint32_t)id)
                                               : TRK_NONE;
}

trk_status trk_catalog_by_id(const trk_catalog *c, trk_table table, uint64_t id, uint64_t *ref,
                             trk_error *err)
{
    if (c->draft && !c->linked) {
        *ref = id;
        return TRK_OK;
    }
    *ref = id == TRK_UNDEFINED ? TRK_NONE : find_id(c, table, id);
    if (*ref == TRK_NONE && id != TRK_UNDEFINED)
        return trk_fail(err, TRK_E_USAGE, "no %s has the id %" PRIu64, trk_table_names[table], id);
    return TRK_OK;
}

/* Adds the entries that a table has gained since the last call. */
static bool index_names(trk_catalog *c, trk_table table)
{
    for (uint32_t *next = &c->named[table]; *next < trk_defs_count(c->defs, table); ++*next) {
        const trk_def *def = &c->defs->tables[table].items[*next];
        trk_walk name = trk_schema_field(&trk_def_schema[def->kind], "name");
        if (!name.field)
            continue;
        uint64_t key = (uint64_t)table << 32 | (uint32_t)def->words[name.at];
        if (!trk_map_put(&c->names, key, trk_map_find(&c->names, key) ? SHARED_NAME : *next))
            return false;
    }
    return true;
}

/* A stage's definitions are sealed, so a string that it brings along is a late one. */
static trk_status add_string(trk_catalog *c, const char *text, uint64_t *ref, trk_error *err)
{
    uint32_t index = c->draft ? trk_defs_add_string(c->draft, text)
                              : trk_intern_find(&c->defs->strings, text, strlen(text));

    if (index == TRK_NONE && c->draft)
        return trk_fail_memory(err);
    if (index == TRK_NONE)
        TRK_TRY(trk_late_add(c->defs, TRK_STRINGS, 0, text, &index, err));
    *ref = index;
    return TRK_OK;
}

trk_status trk_catalog_by_name(trk_catalog *c, trk_table table, const char *name, uint64_t *ref,
                               trk_error *err)
{
    if (table == TRK_STRINGS)
        return add_string(c, name, ref, err);
    if (!index_names(c, table))
        return trk_fail_memory(err);

    uint32_t string = trk_intern_find(&c->defs->strings, name, strlen(name));
    const uint64_t *found =
        string == TRK_NONE ? NULL : trk_map_find(&c->names, (uint64_t)table << 32 | string);
    uint64_t id;

    if (!found && name[0] == '#' && trk_substr_number(trk_substr_of(name + 1), &id))
        return trk_catalog_by_id(c, table, id, ref, err);
    if (!found)
        return trk_fail(err, TRK_E_USAGE, "no %s has the name '%s'", trk_table_names[table], name);
    if (*found == SHARED_NAME)
        return trk_fail(err, TRK_E_USAGE, "more than one %s has the name '%s'; give its id",
                        trk_table_names[table], name);
    *ref = c->draft && !c->linked ? c->defs->tables[table].items[*found].id : *found;
    return TRK_OK;
}
