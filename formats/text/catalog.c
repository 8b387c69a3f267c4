#include "formats/text/catalog.h"

#include <inttypes.h>

#include "lib/model/placeholder.h"

/* Marks an id in id_by_name. Only a location's id can be so high, and no label names those. */
#define SHARED ((uint64_t)1 << 63)

static const trk_def *def_by_id(const trk_text_catalog *c, trk_table table, uint64_t id)
{
    return trk_defs_listed(c->defs, table, trk_ids_find(&c->ids, table, id));
}

static uint64_t ref_of(const trk_text_catalog *c, trk_table table, const trk_def *def)
{
    return c->linked ? (uint64_t)(def - c->defs->tables[table].items) : def->id;
}

static trk_walk name_field(const trk_def *def)
{
    return trk_schema_field(&trk_def_schema[def->kind], "name");
}

const char *trk_text_def_name(const trk_text_catalog *c, const trk_def *def)
{
    trk_walk field = name_field(def);

    return field.field ? trk_name_or_empty(c->defs, TRK_STRINGS, def->words[field.at]) : "";
}

/* Adds a definition that has nothing but a name, if its kind has one. */
static trk_status add_blank(trk_text_catalog *c, trk_table table, uint64_t id, const char *name,
                            trk_def **def, trk_error *err)
{
    *def = trk_build_placeholder(&c->build, table, id, TRK_NONE, name);
    if (!*def)
        return trk_fail_memory(err);
    if (name && name_field(*def).field)
        (*def)->words[name_field(*def).at] = trk_defs_add_string(c->defs, name);
    if (table == TRK_LOCATIONS)
        (*def)->words[TRK_LOCATION_EVENTS] = UINT64_MAX;
    return c->defs->failed ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_text_declare(trk_text_catalog *c, trk_table table, uint64_t id, trk_substr name,
                            trk_def **def, trk_error *err)
{
    trk_map *id_by_name = &c->tables[table].id_by_name;
    bool nameless = trk_substr_is(name, "-") && table != TRK_MARKER_CLASSES;

    id = id == TRK_NO_ID ? trk_text_fresh_id(c) : id;
    if (def_by_id(c, table, id))
        return trk_fail(err, TRK_E_CORRUPT, "an earlier %s has the id %" PRIu64 " too",
                        trk_table_names[table], id);
    TRK_TRY(trk_text_unescape(&c->name, name, err));
    TRK_TRY(add_blank(c, table, id, nameless ? NULL : c->name.data, def, err));
    if (nameless || !name_field(*def).field)
        return TRK_OK;

    uint64_t string = (*def)->words[name_field(*def).at];
    const uint64_t *first = trk_map_find(id_by_name, string);
    return trk_map_put(id_by_name, string, first ? *first | SHARED : id) ? TRK_OK
                                                                         : trk_fail_memory(err);
}

static trk_status add_late(trk_text_catalog *c, trk_table table, uint64_t id, const char *name,
                           uint64_t *ref, trk_error *err)
{
    uint32_t late;

    if (table != TRK_STRINGS && trk_late_count(c->defs, table) == 0)
        trk_note(c->ctx, "the header lacks the %s '%s'; missing definitions get placeholders",
                 trk_table_names[table], name);
    TRK_TRY(trk_late_add(c->defs, table, id, name, &late, err));
    *ref = late;
    return TRK_OK;
}

/* Gives the reference for a label that no definition answers to. id is TRK_NO_ID without one. */
static trk_status add_unknown(trk_text_catalog *c, trk_table table, trk_substr stem, uint64_t id,
                              uint64_t *ref, trk_error *err)
{
    trk_numbered_name missing = trk_name_missing(table, id);
    bool bare_id = id != TRK_NO_ID && stem.len == 0;
    trk_def *def;

    TRK_TRY(trk_text_unescape(&c->name, stem, err));
    if (c->linked && id != TRK_NO_ID)
        /* Namesakes stay apart, and the name does not pass for a label with an id. */
        trk_buf_printf(&c->name, " (%" PRIu64 ")", id);

    const char *name = bare_id && !c->inventing ? missing.text : trk_buf_string(&c->name);
    if (c->linked)
        return add_late(c, table, id == TRK_NO_ID ? 0 : id, name, ref, err);

    uint64_t region = TRK_NO_ID;
    *ref = id == TRK_NO_ID ? trk_text_fresh_id(c) : id;
    TRK_TRY(add_blank(c, table, *ref, name, &def, err));
    if (table == TRK_CALLING_CONTEXTS && stem.len) {
        TRK_TRY(trk_text_resolve(c, TRK_REGIONS, stem, &region, err));
        def->words[TRK_CONTEXT_REGION] = region;
    }
    return TRK_OK;
}

/* The entry of id_by_name for c->name, or NULL. */
static const uint64_t *find_named(const trk_text_catalog *c, trk_table table)
{
    uint32_t string = trk_intern_find(&c->defs->strings, c->name.data, c->name.len);

    return trk_map_find(&c->tables[table].id_by_name, string);
}

static trk_status look_up(trk_text_catalog *c, trk_table table, trk_substr label, uint64_t *ref,
                          trk_error *err)
{
    trk_substr stem = label;
    uint64_t id = trk_text_split_id(&stem);
    const trk_def *def = def_by_id(c, table, id);

    TRK_TRY(trk_text_unescape(&c->name, stem, err));
    if (def && (!stem.len || !name_field(def).field ||
                strcmp(trk_text_def_name(c, def), c->name.data) == 0)) {
        *ref = ref_of(c, table, def);
        return TRK_OK;
    }

    /* What looked like an id may be the end of a name. */
    TRK_TRY(trk_text_unescape(&c->name, label, err));
    const uint64_t *named = find_named(c, table);
    if (!named)
        return add_unknown(c, table, def ? label : stem, def ? TRK_NO_ID : id, ref, err);
    if (*named & SHARED)
        return trk_fail(err, TRK_E_CORRUPT, "more than one %s is named '%.*s'; write '%.*s#ID'",
                        trk_table_names[table], TRK_SUBSTR_ARGS(label), TRK_SUBSTR_ARGS(label));
    *ref = ref_of(c, table, def_by_id(c, table, *named));
    return TRK_OK;
}

trk_status trk_text_resolve_any(trk_text_catalog *c, trk_table table, trk_substr name,
                                uint64_t *ref, trk_error *err)
{
    const uint64_t *known = trk_text_recall(c, table, name);
    trk_def *def;

    TRK_TRY(trk_text_unescape(&c->name, name, err));
    if (known || (known = find_named(c, table))) {
        *ref = *known & ~SHARED;
        return TRK_OK;
    }
    TRK_TRY(trk_text_declare(c, table, TRK_NO_ID, name, &def, err));
    *ref = def->id;
    return TRK_OK;
}

static trk_status resolve_string(trk_text_catalog *c, trk_substr text, uint64_t *ref,
                                 trk_error *err)
{
    TRK_TRY(trk_text_unescape(&c->name, text, err));
    *ref = c->linked ? trk_intern_find(&c->defs->strings, c->name.data, c->name.len)
                     : trk_defs_add_string(c->defs, c->name.data);
    if (*ref != TRK_NONE)
        return TRK_OK;
    return c->linked ? add_late(c, TRK_STRINGS, 0, c->name.data, ref, err) : trk_fail_memory(err);
}

trk_status trk_text_resolve_location(trk_text_catalog *c, uint64_t id, uint64_t *ref,
                                     trk_error *err)
{
    const trk_def *def = def_by_id(c, TRK_LOCATIONS, id);

    if (!def)
        return add_unknown(c, TRK_LOCATIONS, trk_substr_of(""), id, ref, err);
    *ref = ref_of(c, TRK_LOCATIONS, def);
    return TRK_OK;
}

trk_status trk_text_remember(trk_text_catalog *c, trk_table table, trk_substr label, uint64_t ref,
                             trk_error *err)
{
    trk_u64_vec *refs = &c->tables[table].refs;
    uint32_t number = trk_vec_reserve(refs, 1)
                          ? trk_intern_add(&c->tables[table].labels, label.at, label.len)
                          : TRK_NONE;

    if (number == refs->count)
        refs->items[refs->count++] = ref;
    return number == TRK_NONE ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_text_resolve(trk_text_catalog *c, trk_table table, trk_substr label, uint64_t *ref,
                            trk_error *err)
{
    const uint64_t *known = trk_text_recall(c, table, label);
    uint64_t id;

    if (known || trk_substr_is(label, "-")) {
        *ref = known ? *known : c->linked ? TRK_NONE : TRK_NO_ID;
        return TRK_OK;
    }
    if (table == TRK_STRINGS)
        return resolve_string(c, label, ref, err);
    if (table != TRK_LOCATIONS) {
        TRK_TRY(look_up(c, table, label, ref, err));
        return trk_text_remember(c, table, label, *ref, err);
    }
    if (!trk_substr_number(label, &id) || id == TRK_NO_ID)
        return trk_fail(err, TRK_E_CORRUPT, "'%.*s' is not the id of a location",
                        TRK_SUBSTR_ARGS(label));
    return trk_text_resolve_location(c, id, ref, err);
}

trk_status trk_text_link(trk_text_catalog *c, trk_error *err)
{
    TRK_TRY(trk_defs_link(c->defs, &c->ids, err));
    c->linked = true;
    c->build.ids = NULL;
    c->inventing = false;
    for (trk_table table = 0; table < TRK_DETAILS; table++) {
        trk_u64_vec *refs = &c->tables[table].refs;
        for (size_t i = 0; i < refs->count; i++)
            refs->items[i] = trk_ids_find(&c->ids, table, refs->items[i]);
    }
    return trk_defs_seal(c->defs, err);
}

void trk_text_catalog_free(trk_text_catalog *c)
{
    for (trk_table table = 0; table < TRK_DETAILS; table++) {
        trk_map_free(&c->tables[table].id_by_name);
        trk_intern_free(&c->tables[table].labels);
        free(c->tables[table].refs.items);
    }
    trk_ids_free(&c->ids);
    trk_vec_free(&c->build.list);
    trk_buf_free(&c->name);
}
