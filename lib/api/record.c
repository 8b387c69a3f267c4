#include "lib/api/record.h"

const trk_schema trk_clock_schema = {
    .name = "clock",
    .fields = { { "resolution", TRK_F_U64, 0, 0 },
                { "offset", TRK_F_U64, 0, 0 },
                { "date", TRK_F_U64, 0, 0 } },
    .table = TRK_DETAILS,
};

void trk_record_free(trk_record *record)
{
    trk_arena_free(&record->texts);
    trk_vec_free(&record->words);
    trk_vec_free(&record->attributes);
}

void trk_record_show(trk_record *record, trk_record_view view)
{
    if (record->texts.newest)
        trk_arena_free(&record->texts);
    record->view = view;
    record->changed = record->dropped = false;
    record->given = 0;
}

trk_record_view trk_view_of_definition(const trk_defs *defs, trk_table table, uint64_t ref)
{
    const trk_def *def = trk_defs_get(defs, table, ref);

    return (trk_record_view){
        &trk_def_schema[def->kind], { def->words, def->count, NULL, 0 }, 0, TRK_NONE, ref
    };
}

trk_record_view trk_view_of_clock(const trk_defs *defs, uint64_t *words)
{
    words[TRK_CLOCK_RESOLUTION] = defs->clock.resolution;
    words[TRK_CLOCK_OFFSET] = defs->clock.start;
    words[TRK_CLOCK_DATE] = defs->clock.date;
    return (
        trk_record_view){ &trk_clock_schema, { words, TRK_CLOCK_WORDS, NULL, 0 }, 0, TRK_NONE, 0 };
}

void trk_record_show_event(trk_record *record, const trk_batch *batch, const trk_event *ev)
{
    trk_record_show(record, (trk_record_view){ &trk_event_schema[trk_kind(ev)],
                                               trk_event_payload(batch, ev, record->own_words),
                                               ev->time, trk_location(ev), 0 });
}

void trk_record_blame(const trk_record *record, const char *field, trk_error_code code,
                      const char *cause)
{
    if (record->catalog->mistake.code == TRK_E_NONE)
        trk_error_set(&record->catalog->mistake, code == TRK_E_CORRUPT ? TRK_E_USAGE : code,
                      "%s: %s: %s", record->view.schema->name, field ? field : "NULL", cause);
}

static const trk_schema *kind_at(bool event, size_t index)
{
    if (event)
        return index < TRK_EV_COUNT ? &trk_event_schema[index] : NULL;
    if (index == TRK_DEF_COUNT)
        return &trk_clock_schema;
    return index < TRK_DEF_COUNT ? &trk_def_schema[index] : NULL;
}

trk_status trk_find_kind(const char *name, bool event, const trk_schema **out, trk_error *err)
{
    for (size_t i = 0; name && (*out = kind_at(event, i)); i++)
        if ((*out)->name[0] == name[0] && strcmp((*out)->name, name) == 0)
            return TRK_OK;
    trk_error_set(err, TRK_E_USAGE, "'%s' is not a kind of %s; the kinds are", name ? name : "NULL",
                  event ? "event" : "definition");
    for (size_t i = 0; kind_at(event, i); i++)
        trk_error_append(err, " %s", kind_at(event, i)->name);
    return TRK_ERROR;
}

const char *trk_record_kind(const trk_record *record)
{
    return record ? record->view.schema->name : "";
}

void trk_record_drop(trk_record *event)
{
    static const trk_error misplaced = { TRK_E_USAGE, "trk_record_drop is only for a stage" };

    if (event && event->home == TRK_IN_STAGE)
        event->dropped = true;
    else if (event)
        trk_error_keep(&event->catalog->mistake, &misplaced);
}

void trk_record_lose(const trk_record *record)
{
    static const trk_error misplaced = { TRK_E_USAGE,
                                         "trk_record_lose is only for a format's writer" };
    trk_map *losses = record ? record->losses : NULL;
    uint64_t *count = losses ? trk_map_slot_for(losses, (uintptr_t)record->view.schema) : NULL;

    if (count)
        ++*count;
    else if (record)
        trk_error_keep(&record->catalog->mistake, losses ? &trk_no_memory : &misplaced);
}
