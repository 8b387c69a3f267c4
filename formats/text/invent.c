/* Valid definitions for a text without a complete header, from what its events show. */
#include "formats/text/reader.h"

/* Fills in the references that other tools cannot do without. */
static trk_status add_essentials(trk_text_catalog *c, trk_error *err)
{
    static const struct {
        trk_def_kind kind;
        size_t word;
        const char *name;
    } essentials[] = {
        { TRK_DEF_LOCATION_GROUP, TRK_LOCATION_GROUP_NODE, "machine" },
        { TRK_DEF_RMA_WIN, TRK_WIN_COMM, TRK_WORLD_NAME },
        { TRK_DEF_CART_TOPOLOGY, TRK_TOPOLOGY_COMM, TRK_WORLD_NAME },
        { TRK_DEF_CALLING_CONTEXT, TRK_CONTEXT_REGION, "unknown" },
        { TRK_DEF_CALLPATH, TRK_CALLPATH_REGION, "unknown" },
        { TRK_DEF_IO_HANDLE, TRK_HANDLE_PARADIGM, "POSIX" },
    };

    for (size_t i = 0; i < TRK_COUNT(essentials); i++) {
        const trk_schema *schema = &trk_def_schema[essentials[i].kind];
        size_t at = essentials[i].word;
        for (TRK_TEXT_EACH_DEF(def, c, schema->table))
            if (def->words[at] == TRK_NO_ID)
                TRK_TRY(trk_text_resolve_any(c, schema->fields[at].of,
                                             trk_substr_of(essentials[i].name), &def->words[at],
                                             err));
    }
    return TRK_OK;
}

/* The number of ranks if location ids look like thread << 32 | rank, or else 0. */
static uint64_t ranks_by_id(const trk_text_catalog *c, uint64_t demand)
{
    uint64_t ranks = demand;

    for (TRK_TEXT_EACH_DEF(location, c, TRK_LOCATIONS))
        ranks = TRK_MAX(ranks, (location->id & UINT32_MAX) + 1);
    /* grep may have left few of the ranks, but process ids and addresses are far sparser. */
    return ranks <= 1024 + 4 * TRK_MAX(demand, trk_defs_count(c->defs, TRK_LOCATIONS)) ? ranks : 0;
}

static trk_status join_process(trk_text_catalog *c, trk_def *location, uint64_t process,
                               uint64_t thread, trk_error *err)
{
    uint64_t *words = location->words;

    if (location->placeholder)
        words[TRK_LOCATION_NAME] =
            trk_defs_add_string(c->defs, trk_name_by_number("Thread", thread).text);
    if (words[TRK_LOCATION_GROUP] != TRK_NO_ID)
        return TRK_OK;
    return trk_text_resolve_any(c, TRK_LOCATION_GROUPS,
                                trk_substr_of(trk_name_by_number("Process", process).text),
                                &words[TRK_LOCATION_GROUP], err);
}

/* Adds a location for each rank that has none, puts all in processes, and lists their ids. */
static trk_status add_processes(trk_text_catalog *c, uint64_t demand, trk_u64_vec *ids,
                                trk_error *err)
{
    uint64_t ranks = ranks_by_id(c, demand), next = 0, ref;
    uint64_t own_groups = trk_defs_count(c->defs, TRK_LOCATION_GROUPS);

    /* Where the text has processes of its own, the gaps between its ids are no ranks. */
    for (uint64_t id = 0; demand && id < (own_groups ? demand : ranks); id++)
        if (ranks && own_groups < demand)
            TRK_TRY(trk_text_resolve_location(c, id, &ref, err));
    for (TRK_TEXT_EACH_DEF(location, c, TRK_LOCATIONS))
        next = TRK_MAX(next, location->id + 1);
    for (; trk_defs_count(c->defs, TRK_LOCATIONS) < demand && next != TRK_NO_ID; next++)
        TRK_TRY(trk_text_resolve_location(c, next, &ref, err));
    for (TRK_TEXT_EACH_DEF(location, c, TRK_LOCATIONS))
        if (!trk_vec_push(ids, location->id))
            return trk_fail_memory(err);
    trk_vec_sort(ids, trk_compare_u64);

    for (size_t i = 0; i < ids->count; i++) {
        uint64_t id = ids->items[i];
        TRK_TRY(join_process(c, trk_built(&c->build, TRK_LOCATIONS, id),
                             ranks ? id & UINT32_MAX : i, ranks ? id >> 32 : 0, err));
    }
    return TRK_OK;
}

/* Gives a placeholder the defaults of a definition that has only a name, where no event has said
 * better. */
static void promote(trk_text_catalog *c, trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];
    trk_substr name = trk_substr_of(trk_text_def_name(c, def));

    def->placeholder = false;
    TRK_EACH_FIELD(walk, schema, trk_schema_fixed_words(schema)) {
        const trk_field *field = walk.field;
        trk_substr usual = trk_field_default(schema, field, name);
        uint64_t *word = &def->words[walk.at];
        if (field->type == TRK_F_ENUM && *word == 0)
            *word = trk_enum_find(field->of, usual.at, usual.len);
        if (field->type == TRK_F_REF && field->of == TRK_STRINGS && (uint32_t)*word == TRK_NONE)
            *word = trk_defs_add_string(c->defs, usual.at);
    }
}

trk_status trk_text_invent(trk_text_survey *s, trk_text_catalog *c, trk_error *err)
{
    /* Once for the communicators that it adds, and again for the processes that those add. */
    TRK_TRY(add_essentials(c, err));
    TRK_TRY(add_processes(c, trk_text_ranks_needed(s, c), &s->locations, err));
    TRK_TRY(add_essentials(c, err));
    TRK_TRY(trk_text_add_groups(s, c, TRK_PARADIGM_MPI, err));
    TRK_TRY(trk_text_add_groups(s, c, TRK_PARADIGM_OPENMP, err));
    TRK_TRY(trk_text_add_groups(s, c, TRK_PARADIGM_PTHREAD, err));
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS; table++)
        for (TRK_TEXT_EACH_DEF(def, c, table))
            if (def->placeholder)
                promote(c, def);
    return TRK_OK;
}
