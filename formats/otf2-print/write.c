/* The event listing of otf2-print 3.0.2, byte for byte, since users' scripts parse it. */
#include <inttypes.h>

#include "formats/otf2-print/lines.h"
#include "lib/base/number.h"
#include "lib/export/omissions.h"
#include "lib/model/labels.h"
#include "lib/model/placeholder.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"
#include "lib/open/format.h"

enum { KIND_WIDTH = 32, LOCATION_WIDTH = 15, TIME_WIDTH = 20 };

typedef struct {
    const trk_defs *defs;
    trk_labels references[TRK_DETAILS], location_column;
    char kind_column[TRK_EV_COUNT][KIND_WIDTH];
    const trk_def *paradigms[UINT8_MAX + 1];
} writer;

static char capital(char c)
{
    return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

static void put_capitals(trk_buf *out, const char *name)
{
    for (; *name; name++)
        trk_buf_char(out, capital(*name));
}

/* Returns whether the definition has a name. */
static bool put_name(const trk_defs *defs, trk_buf *out, trk_table table, uint64_t ref)
{
    const trk_def *def = table == TRK_STRINGS ? NULL : trk_defs_get(defs, table, ref);
    const char *name = trk_defs_name(defs, table, ref);

    if (def && table == TRK_CALLING_CONTEXTS) {
        if (!put_name(defs, out, TRK_REGIONS, def->words[TRK_CONTEXT_REGION]))
            return false;
        trk_buf_char(out, '@');
        if (!put_name(defs, out, TRK_SOURCE_LOCATIONS, def->words[TRK_CONTEXT_SOURCE]))
            out->len -= !out->failed;
        return true;
    }
    if (def && table == TRK_SOURCE_LOCATIONS) {
        if (!put_name(defs, out, TRK_STRINGS, def->words[TRK_SOURCE_FILE]))
            return false;
        trk_buf_printf(out, ":%d", (int)def->words[TRK_SOURCE_LINE]);
        return true;
    }
    if (def && table == TRK_IO_HANDLES && (!name || !*name)) {
        trk_buf_char(out, '[');
        if (!put_name(defs, out, TRK_IO_PARADIGMS, def->words[TRK_HANDLE_PARADIGM]))
            trk_buf_text(out, "UNDEFINED");
        trk_buf_char(out, ']');
        if (!put_name(defs, out, TRK_IO_FILES, def->words[TRK_HANDLE_FILE]))
            trk_buf_text(out, "UNDEFINED");
        return true;
    }
    if (def && name && table == TRK_IO_FILES)
        trk_buf_text(out, def->kind == TRK_DEF_IO_DIRECTORY ? "directory://" : "file://");
    if (name)
        trk_buf_text(out, name);
    return name != NULL;
}

static void spell_reference(const void *self, trk_buf *out, trk_table table, uint64_t ref)
{
    const trk_defs *defs = self;
    const trk_def *def = table == TRK_STRINGS ? NULL : trk_defs_get(defs, table, ref);
    uint64_t id = def ? def->id : trk_dense_ref(defs, table, ref);

    if (ref == TRK_NONE) {
        trk_buf_text(out, table == TRK_IO_PARADIGMS ? "INVALID <255>" : "UNDEFINED");
    } else if (def && def->placeholder) {
        trk_buf_printf(out, "INVALID <%" PRIu64 ">", id);
    } else {
        trk_buf_char(out, '"');
        if (put_name(defs, out, table, ref)) {
            trk_buf_printf(out, "\" <%" PRIu64 ">", id);
        } else {
            out->len -= !out->failed;
            trk_buf_u64(out, id);
        }
    }
}

static void spell_location_column(const void *self, trk_buf *out, trk_table table, uint64_t ref)
{
    (void)table;
    trk_buf_printf(out, " %*" PRIu64 " ", LOCATION_WIDTH, trk_location_id(self, (uint32_t)ref));
}

static void put_enum(const writer *w, trk_buf *out, trk_enum set, uint64_t value)
{
    const trk_def *paradigm = set == TRK_ENUM_PARADIGM ? w->paradigms[(uint8_t)value] : NULL;
    const char *defined = paradigm ? trk_defs_string(w->defs, paradigm->words[1]) : NULL;

    if (defined)
        trk_buf_printf(out, "\"%s\" <%" PRIu64 ">", defined, value);
    else if (trk_enum_name(set, value))
        put_capitals(out, trk_enum_name(set, value));
    else
        trk_buf_printf(out, "INVALID <%" PRIu64 ">", value);
}

static void put_flags(trk_buf *out, trk_enum set, uint64_t flags)
{
    const char *separator = "{";

    if (!flags) {
        trk_buf_text(out, "NONE");
        return;
    }
    for (unsigned bit = 0; trk_enum_name(set, bit); bit++) {
        if (flags >> bit & 1) {
            trk_buf_text(out, separator);
            put_capitals(out, trk_enum_name(set, bit));
            flags ^= (uint64_t)1 << bit;
            separator = ", ";
        }
    }
    if (flags)
        trk_buf_printf(out, "%sINVALID <0x%" PRIx64 ">", separator, flags);
    trk_buf_char(out, '}');
}

static void put_rank(const writer *w, trk_buf *out, const trk_event *ev, const trk_field *field,
                     const uint64_t *words)
{
    static const char *const roots[] = { "NONE", "SELF", "THIS_GROUP" };
    const trk_schema *schema = &trk_event_schema[trk_kind(ev)];
    uint64_t rank = words[field - schema->fields];

    if (TRK_ROOT_NONE - rank < TRK_COUNT(roots) && strcmp(field->name, "root") == 0) {
        trk_buf_text(out, roots[TRK_ROOT_NONE - rank]);
        return;
    }
    if (rank == TRK_NONE) {
        trk_buf_text(out, "UNDEFINED");
        return;
    }

    uint32_t comm = trk_rank_comm(w->defs, schema, field, words);
    uint32_t peer = trk_rank_location(w->defs->ranks, comm, trk_location(ev), rank);
    trk_buf_u64(out, rank);
    trk_buf_text(out, " (");
    if (peer == TRK_NONE)
        trk_buf_text(out, "INVALID");
    else
        trk_buf_label(out, &w->references[TRK_LOCATIONS], peer);
    trk_buf_char(out, ')');
}

/* An attribute or a sample: (NAME; TYPE; VALUE). */
static void put_typed(const writer *w, trk_buf *out, trk_table owners, uint64_t owner,
                      const uint64_t *typed)
{
    uint64_t type = typed[0];

    trk_buf_char(out, '(');
    trk_buf_label(out, &w->references[owners], owner);
    trk_buf_text(out, "; ");
    put_enum(w, out, TRK_ENUM_TYPE, type);
    trk_buf_text(out, "; ");
    if (owners == TRK_METRIC_MEMBERS && type != TRK_TYPE_UINT64 && type != TRK_TYPE_INT64 &&
        type != TRK_TYPE_DOUBLE)
        trk_buf_printf(out, "%08" PRIx64, typed[1]);
    else if (trk_type_is_real(type))
        trk_buf_printf(out, "%g", trk_plain_double(typed));
    else if (trk_type_table(type) != TRK_NO_TABLE)
        trk_buf_label(out, &w->references[trk_type_table(type)], typed[1]);
    else
        trk_plain_number(out, typed);
    trk_buf_char(out, ')');
}

/* A metric's values, or a program's arguments. */
static void put_list(const writer *w, trk_buf *out, bool samples, trk_payload event)
{
    size_t count = samples ? trk_plain_samples(event) : event.field_words - TRK_PROGRAM_ARGUMENTS;

    trk_buf_u64(out, count);
    trk_buf_text(out, samples ? " Value" : " Argument");
    if (count != 1)
        trk_buf_char(out, 's');
    for (size_t i = 0; i < count; i++) {
        trk_buf_add(out, i ? ", " : ": ", 2);
        if (samples)
            put_typed(w, out, TRK_METRIC_MEMBERS, trk_plain_member(w->defs, event, i),
                      event.fields + TRK_METRIC_VALUES + 2 * i);
        else
            trk_buf_label(out, &w->references[TRK_STRINGS],
                          event.fields[TRK_PROGRAM_ARGUMENTS + i]);
    }
}

/* Most numbers appear as they are, also if they mean "undefined". */
static bool shows_undefined(trk_event_kind kind, const trk_field *field, uint64_t word)
{
    if (kind == TRK_EV_PROGRAM_END)
        return word == (uint64_t)INT64_MIN;
    if (field->type == TRK_F_TIME)
        return word == UINT64_MAX;
    return word == TRK_NONE && strcmp(field->name, "unwind") == 0;
}

/* No typed value precedes another field of an event, so a field's number is that of its word. */
static void put_field(const writer *w, trk_buf *out, const trk_event *ev, trk_payload event,
                      size_t number)
{
    const trk_field *field = &trk_event_schema[trk_kind(ev)].fields[number];

    if (field->flags & TRK_REPEATS) {
        put_list(w, out, field->type == TRK_F_SAMPLE, event);
        return;
    }

    uint64_t word = event.fields[number];
    if (field->type == TRK_F_REF)
        trk_buf_label(out, &w->references[field->of], word);
    else if (field->type == TRK_F_RANK)
        put_rank(w, out, ev, field, event.fields);
    else if (field->type == TRK_F_ENUM)
        put_enum(w, out, field->of, word);
    else if (field->type == TRK_F_FLAGS)
        put_flags(out, field->of, word);
    else if (shows_undefined(trk_kind(ev), field, word))
        trk_buf_text(out, "UNDEFINED");
    else if (field->type == TRK_F_I64)
        trk_buf_i64(out, (int64_t)word);
    else
        trk_buf_u64(out, word);
}

static void put_payload(const writer *w, trk_buf *out, const trk_event *ev, trk_payload event)
{
    static const char indent[] = "\n                                                            "
                                 "           ADDITIONAL ATTRIBUTES: ";
    const char *text = trk_print_lines[trk_kind(ev)].text;

    for (const char *mark; text && (mark = strchr(text, '$')); text = mark + 2) {
        trk_buf_add(out, text, (size_t)(mark - text));
        put_field(w, out, ev, event, (size_t)(mark[1] - '0'));
    }
    for (size_t i = 0; i < event.attribute_count; i++) {
        const uint64_t *attribute = event.attributes + i * TRK_ATTR_WORDS;
        trk_buf_text(out, i ? ", " : indent);
        put_typed(w, out, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF], attribute + TRK_ATTR_TYPE);
    }
}

static void put_time_column(trk_buf *out, uint64_t time)
{
    char *at = trk_buf_room(out, TIME_WIDTH + TRK_NUMBER_MAX);
    unsigned digits = trk_count_digits(time);

    if (!at)
        return;
    memset(at, ' ', TIME_WIDTH);
    at = trk_put_padded(at + TIME_WIDTH - digits, time, digits);
    memset(at, ' ', 2);
    trk_buf_commit(out, at + 2);
}

static trk_status put_events(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    const writer *w = self;

    (void)err;
    for (size_t i = 0; i < batch->count; i++) {
        const trk_event *ev = &batch->events[i];
        trk_buf_add(out, w->kind_column[trk_kind(ev)], KIND_WIDTH);
        trk_buf_label(out, &w->location_column, trk_location(ev));
        put_time_column(out, ev->time);
        if (trk_is_wide(ev)) {
            put_payload(w, out, ev, trk_event_payload(batch, ev, &(uint64_t){ 0 }));
        } else {
            trk_buf_text(out, "Region: ");
            trk_buf_label(out, &w->references[TRK_REGIONS], ev->data);
        }
        trk_buf_char(out, '\n');
    }
    return TRK_OK;
}

static trk_status put_header(void *self, trk_buf *out, trk_error *err)
{
    (void)self, (void)err;
    trk_buf_text(
        out, "\n=== OTF2-PRINT ===\n"
             "=== Events =====================================================================\n"
             "Event                                   Location            Timestamp  Attributes\n"
             "--------------------------------------------------------------------------------\n");
    return TRK_OK;
}

static trk_status prepare(writer *w, trk_error *err)
{
    const trk_def_vec *details = &w->defs->tables[TRK_DETAILS];

    memset(w->kind_column, ' ', sizeof w->kind_column);
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        const char *name = trk_print_lines[kind].name;
        name = name ? name : trk_event_schema[kind].name;
        for (size_t i = 0; name[i] && i < KIND_WIDTH; i++)
            w->kind_column[kind][i] = capital(name[i]);
    }
    for (size_t i = 0; i < details->count; i++)
        if (details->items[i].kind == TRK_DEF_PARADIGM)
            w->paradigms[(uint8_t)details->items[i].words[0]] = &details->items[i];
    for (trk_table table = 0; table < TRK_DETAILS; table++)
        TRK_TRY(
            trk_labels_init(&w->references[table], w->defs, table, spell_reference, w->defs, err));
    return trk_labels_init(&w->location_column, w->defs, TRK_LOCATIONS, spell_location_column,
                           w->defs, err);
}

static trk_status write_listing(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_encoder encoder = { .head = put_header, .batch = put_events };
    writer w = { .defs = pipeline->input->defs };
    trk_status st = prepare(&w, err);

    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, &encoder, &w, out, err);
    trk_lose_markers(pipeline);
    for (trk_table table = 0; table < TRK_DETAILS; table++)
        trk_labels_free(&w.references[table]);
    trk_labels_free(&w.location_column);
    return st;
}

const trk_format trk_format_otf2_print = {
    .name = "otf2-print",
    .summary = "the event listing of that tool, for scripts that parse it",
    .write = write_listing,
};
