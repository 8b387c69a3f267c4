/* From the catalog to the model: all but processes and their groups. */
#include <inttypes.h>

#include "formats/otf1/reader.h"
#include "lib/base/number.h"
#include "lib/model/builder.h"
#include "lib/model/collective_ops.h"

/* Other formats keep a trace's description and properties in a header of limited size. */
#define LONGEST_TEXT (16 * TRK_MIB)

/* The order in which arguments are evaluated is open, and that of the strings must not be. So all
 * strings of the catalog are added first, and this only finds them. */
static uint32_t string(otf1_reader *r, const char *text)
{
    return trk_defs_add_string(r->input.defs, text);
}

static void add_strings(otf1_reader *r)
{
    const otf1_entry *entry;

    r->empty_string = string(r, "");
    for (otf1_kind kind = OTF1_DEF_SOURCE_FILE; kind <= OTF1_DEF_KEY; kind++) {
        for (uint32_t i = 0; kind != OTF1_DEF_COLLECTIVE && (entry = otf1_at(&r->catalog, kind, i));
             i++) {
            string(r, entry->name);
            string(r, entry->text);
        }
    }
}

static void add_property(trk_defs *defs, const char *name, trk_buf *value)
{
    uint32_t name_ref = trk_defs_add_text(defs, name);

    trk_defs_emit(defs, TRK_DEF_TRACE_PROPERTY, 0, name_ref,
                  trk_defs_add_text(defs, trk_buf_string(value)));
    defs->failed |= value->failed;
    trk_buf_free(value);
}

/* VampirTrace has the comment " Start: DATE (MICROSECONDS)". */
static void find_date(trk_clock *clock, const char *comment)
{
    const char *at = strncmp(comment, " Start: ", 8) == 0 ? strchr(comment, '(') : NULL;
    uint64_t microseconds;

    if (!at || clock->start == UINT64_MAX)
        return;
    at++;
    if (trk_parse_u64(&at, &microseconds) && microseconds < UINT64_MAX / 1000)
        clock->date = microseconds * 1000;
}

static bool is_class_comment(const otf1_entry *comment)
{
    return strncmp(comment->name, OTF1_CLASS_COMMENT, strlen(OTF1_CLASS_COMMENT)) == 0;
}

static uint32_t describe(otf1_reader *r)
{
    trk_defs *defs = r->input.defs;
    const otf1_entry *comment;
    trk_buf text = { 0 };

    for (uint32_t i = 0; (comment = otf1_at(&r->catalog, OTF1_DEF_COMMENT, i)); i++) {
        if (is_class_comment(comment))
            continue;
        find_date(&defs->clock, comment->name);
        if (text.len + strlen(comment->name) < LONGEST_TEXT)
            trk_buf_printf(&text, "%s%s", i ? "\n" : "", comment->name);
        else
            trk_lose(r->input.ctx, 1, "OTF1 comments past the first 16 MiB");
    }

    uint32_t description = trk_defs_add_text(defs, trk_buf_string(&text));
    defs->failed |= text.failed;
    trk_buf_free(&text);
    return description;
}

static void add_trace(otf1_reader *r)
{
    trk_defs *defs = r->input.defs;
    const otf1_entry *creator = otf1_last(&r->catalog, OTF1_DEF_CREATOR);
    const otf1_entry *uid = otf1_last(&r->catalog, OTF1_DEF_UID);
    const otf1_entry *version = otf1_at(&r->catalog, OTF1_DEF_VERSION, 0);
    uint32_t machine = trk_defs_add_text(defs, ""), description = describe(r);
    uint64_t number = version ? version->value : 0;
    trk_buf text = { 0 };

    trk_defs_emit(defs, TRK_DEF_TRACE, 0, machine,
                  trk_defs_add_text(defs, creator ? creator->name : ""), description,
                  uid ? uid->value : 0);
    trk_buf_printf(&text, "%" PRIu64 ".%" PRIu64 ".%" PRIu64, number >> 32, number >> 16 & 0xffff,
                   number & 0xffff);
    add_property(defs, OTF1_VERSION_PROPERTY, &text);
    r->closed_files = number >> 16 >= (1 << 16 | 12);
}

static void add_ops(otf1_reader *r)
{
    const otf1_entry *op;
    trk_buf text = { 0 };

    for (uint32_t i = 0; (op = otf1_at(&r->catalog, OTF1_DEF_COLLECTIVE, i)); i++) {
        if (text.len + strlen(op->name) >= LONGEST_TEXT) {
            trk_lose(r->input.ctx, 1, "names of OTF1 collective operations past the first 16 MiB");
            continue;
        }
        otf1_claim_op(r->op_ids, op->id, (uint32_t)op->value);
        trk_otf1_format(&text, &(otf1_record){ OTF1_DEF_COLLECTIVE,
                                               .at = { [OTF1_ID] = op->id, [OTF1_TYPE] = op->type },
                                               .strings = { trk_substr_of(op->name) } });
    }
    if (text.len || text.failed)
        add_property(r->input.defs, OTF1_OPS_PROPERTY, &text);
}

static const char *source_file(const otf1_reader *r, const otf1_entry *source)
{
    const otf1_entry *file =
        source ? otf1_find(&r->catalog, OTF1_DEF_SOURCE_FILE, source->ref) : NULL;

    return file ? file->name : NULL;
}

static void add_sources(otf1_reader *r)
{
    const otf1_entry *source;
    trk_map used = { 0 };

    for (uint32_t i = 0; (source = otf1_at(&r->catalog, OTF1_DEF_SOURCE, i)); i++) {
        const char *file = source_file(r, source);
        trk_defs_emit(r->input.defs, TRK_DEF_SOURCE_LOCATION, source->id,
                      file ? string(r, file) : TRK_NONE, source->value);
        r->input.defs->failed |= file && !trk_map_put(&used, source->ref, 0);
    }
    /* The model has no record for a file by itself. */
    for (uint32_t i = 0; (source = otf1_at(&r->catalog, OTF1_DEF_SOURCE_FILE, i)); i++)
        if (!trk_map_find(&used, source->id))
            trk_defs_emit(r->input.defs, TRK_DEF_SOURCE_LOCATION, UINT32_MAX + source->id + 1,
                          string(r, source->name), 0);
    trk_map_free(&used);
}

static void add_regions(otf1_reader *r, trk_builder *b)
{
    const otf1_catalog *catalog = &r->catalog;
    const otf1_entry *function;

    for (uint32_t i = 0; (function = otf1_at(catalog, OTF1_DEF_FUNCTION, i)); i++) {
        const otf1_entry *group = otf1_find(catalog, OTF1_DEF_FUNCTION_GROUP, function->ref);
        const otf1_entry *source = otf1_find(catalog, OTF1_DEF_SOURCE, function->value);
        trk_build_region(
            b, function->id,
            (trk_region_fields){
                function->name, source_file(r, source), .role = trk_role_of_name(function->name),
                .paradigm = trk_otf1_paradigm(group ? group->name : NULL, function->name),
                .begin = source ? source->value : 0 });
    }
}

/* Makes a group of the given type of each function group or counter group. */
static void add_groups(otf1_reader *r, otf1_kind kind, otf1_kind member_kind, uint64_t type)
{
    const otf1_catalog *catalog = &r->catalog;
    trk_defs *defs = r->input.defs;
    uint32_t count = otf1_count(catalog, kind);
    trk_builder *groups = trk_zeroed(count, sizeof *groups);
    const otf1_entry *entry;

    defs->failed |= !groups;
    for (uint32_t i = 0; groups && (entry = otf1_at(catalog, member_kind, i)); i++) {
        uint32_t group = otf1_position(catalog, kind, entry->ref);
        trk_counter_place place =
            type == TRK_GROUP_OF_METRIC ? r->counters[i] : (trk_counter_place){ .metric = i };
        defs->failed |= group != TRK_NONE && place.position == 0 &&
                        !trk_vec_push(&groups[group].list, place.metric);
    }
    for (uint32_t i = 0; groups && i < count; i++) {
        groups[i].defs = defs;
        trk_build_group(&groups[i], trk_defs_count(defs, TRK_GROUPS),
                        otf1_at(catalog, kind, i)->name, type, TRK_PARADIGM_UNKNOWN);
        trk_vec_free(&groups[i].list);
    }
    free(groups);
}

static uint64_t metric_type(const char *name)
{
    if (strncmp(name, "PAPI_", 5) == 0)
        return TRK_METRIC_TYPE_PAPI;
    return strncmp(name, "ru_", 3) == 0 ? TRK_METRIC_TYPE_RUSAGE : TRK_METRIC_TYPE_OTHER;
}

/* Lists the words of the class that a comment describes, and gives its counters their places. False
 * if one of them is undefined or has a place already. */
static bool claim_counters(otf1_reader *r, const char *text, trk_u64_vec *words)
{
    uint64_t number;

    while (*text == ' ') {
        text++;
        if (!trk_parse_u64(&text, &number))
            return false;
        bool is_member = words->count >= TRK_METRIC_CLASS_MEMBERS;
        if (is_member)
            number = otf1_position(&r->catalog, OTF1_DEF_COUNTER, number);
        if (is_member ? number == TRK_NONE || r->counters[number].size : number > UINT8_MAX)
            return false;
        if (!trk_vec_push(words, number)) {
            r->input.defs->failed = true;
            return false;
        }
        if (is_member)
            r->counters[number].size = 1;
    }
    return !*text && words->count > TRK_METRIC_CLASS_MEMBERS;
}

static void add_class(otf1_reader *r, const char *text)
{
    trk_u64_vec words = { 0 };
    uint32_t metric = trk_defs_count(r->input.defs, TRK_METRICS);
    bool valid = claim_counters(r, text, &words);

    for (size_t i = TRK_METRIC_CLASS_MEMBERS; i < words.count; i++)
        r->counters[words.items[i]] =
            (trk_counter_place){ metric, (uint32_t)i - TRK_METRIC_CLASS_MEMBERS,
                                 valid ? (uint32_t)words.count - TRK_METRIC_CLASS_MEMBERS : 0 };
    if (valid)
        trk_defs_add(r->input.defs, TRK_DEF_METRIC_CLASS, metric, words.items, words.count);
    trk_lose(r->input.ctx, !valid, "OTF1 comments that describe no valid metric class");
    trk_vec_free(&words);
}

/* A counter that no comment puts into a class has one of its own. */
static void add_classes(otf1_reader *r, trk_builder *b)
{
    const otf1_entry *entry;

    for (uint32_t i = 0; (entry = otf1_at(&r->catalog, OTF1_DEF_COMMENT, i)); i++)
        if (is_class_comment(entry))
            add_class(r, entry->name + strlen(OTF1_CLASS_COMMENT));
    for (uint32_t i = 0; (entry = otf1_at(&r->catalog, OTF1_DEF_COUNTER, i)); i++)
        if (!r->counters[i].size)
            r->counters[i] =
                (trk_counter_place){ (uint32_t)trk_build_counter(b, entry->id, i), 0, 1 };
}

static void add_metrics(otf1_reader *r, trk_builder *b)
{
    const otf1_entry *counter;

    for (uint32_t i = 0; (counter = otf1_at(&r->catalog, OTF1_DEF_COUNTER, i)); i++) {
        uint64_t mode = trk_otf1_metric_mode(counter->type);
        uint64_t type = otf1_value_type(counter->type);
        trk_member_fields member = { counter->name, "",  counter->text, metric_type(counter->name),
                                     mode,          type };
        trk_build_metric_member(b, counter->id, member);
        trk_lose(r->input.ctx, trk_otf1_counter_properties(mode, type) != counter->type,
                 "widths and scopes of OTF1 counters");
    }
}

static uint32_t add_io_paradigm(otf1_reader *r, const char *name)
{
    static const char *const known[][2] = {
        { "fileio", "POSIX" },    { "stdio", "ISOC" },     { "MPI I/O", "MPI-IO" },
        { "POSIX I/O", "POSIX" }, { "ISO C I/O", "ISOC" },
    };
    const char *identification = name;
    uint32_t name_ref = string(r, name);

    for (size_t i = 0; i < TRK_COUNT(known); i++)
        if (strcmp(name, known[i][0]) == 0)
            identification = known[i][1];
    return trk_defs_emit(
        r->input.defs, TRK_DEF_IO_PARADIGM, trk_defs_count(r->input.defs, TRK_IO_PARADIGMS),
        string(r, identification), name_ref,
        strcmp(identification, "MPI-IO") == 0 ? TRK_IO_CLASS_PARALLEL : TRK_IO_CLASS_SERIAL, 0);
}

/* A file's handle stands for all of its openings. OTF1 does not record those that are inherited or
 * duplicated, so the handle counts as open from the start. */
static void add_files(otf1_reader *r)
{
    trk_defs *defs = r->input.defs;
    const otf1_entry *entry;
    uint32_t no_group = TRK_NONE;

    for (uint32_t i = 0; (entry = otf1_at(&r->catalog, OTF1_DEF_FILE_GROUP, i)); i++)
        add_io_paradigm(r, entry->name);
    for (uint32_t i = 0; (entry = otf1_at(&r->catalog, OTF1_DEF_FILE, i)); i++) {
        uint32_t name = string(r, entry->name);
        uint32_t paradigm = otf1_position(&r->catalog, OTF1_DEF_FILE_GROUP, entry->ref);
        if (paradigm == TRK_NONE && no_group == TRK_NONE)
            no_group = add_io_paradigm(r, OTF1_OWN_NAME);
        trk_defs_emit(defs, TRK_DEF_IO_REGULAR_FILE, entry->id, name, 0);
        trk_defs_emit(defs, TRK_DEF_IO_HANDLE, entry->id, name, i,
                      paradigm == TRK_NONE ? no_group : paradigm, TRK_IO_HANDLE_FLAG_PRE_CREATED,
                      TRK_NONE, TRK_NONE);
        trk_defs_emit(defs, TRK_DEF_IO_HANDLE_STATE, 0, i, TRK_IO_ACCESS_READ_WRITE, 0);
    }
}

static void add_attributes(otf1_reader *r, trk_builder *b)
{
    trk_defs *defs = r->input.defs;
    const otf1_entry *key;
    uint64_t id = 0;

    r->offset_key = r->whence_key = TRK_NONE;
    for (uint32_t i = 0; (key = otf1_at(&r->catalog, OTF1_DEF_KEY, i)); i++) {
        uint64_t type = key->type < OTF1_KEY_TYPES ? trk_otf1_key_types[key->type] : TRK_TYPE_UINT8;
        trk_build_attribute(b, id = key->id, key->name, type, key->text);
        trk_lose(r->input.ctx, key->type == OTF1_KEY_CHAR, "char types of OTF1 keys, now uint8");
        if (strcmp(key->name, "file offset") == 0)
            r->offset_key = i;
        if (strcmp(key->name, "seek whence") == 0)
            r->whence_key = i;
    }
    r->first_carrier = trk_defs_count(defs, TRK_ATTRIBUTES);
    for (otf1_slot slot = 0; slot < OTF1_CARRIED_COUNT; slot++)
        trk_build_attribute(b, ++id, trk_otf1_carriers[slot].name, trk_otf1_carriers[slot].type,
                            slot == OTF1_DURATION ? TRK_DURATION_DESCRIPTION : "");
    trk_defs_emit(defs, TRK_DEF_PARAMETER, OTF1_RECORD_REF, string(r, OTF1_RECORD_PARAMETER),
                  TRK_PARAMETER_IS_STRING);
    trk_defs_emit(defs, TRK_DEF_PARAMETER, OTF1_COMMENT_REF, string(r, OTF1_COMMENT_PARAMETER),
                  TRK_PARAMETER_IS_STRING);
    for (otf1_kind kind = OTF1_FIRST_GENERIC; kind < OTF1_EVENT_KINDS; kind++)
        r->keywords[kind] = string(r, trk_otf1_rows[kind].long_keyword);
}

static void add_markers(otf1_reader *r)
{
    const otf1_catalog *catalog = &r->catalog;
    trk_defs *defs = r->input.defs;
    const otf1_entry *entry;

    for (uint32_t i = 0; (entry = otf1_at(catalog, OTF1_DEF_MARKER, i)); i++) {
        uint32_t group = trk_defs_add_text(defs, OTF1_OWN_NAME);
        trk_defs_emit(
            defs, TRK_DEF_MARKER_CLASS, entry->id, group, trk_defs_add_text(defs, entry->name),
            trk_otf1_severities[entry->type < TRK_COUNT(trk_otf1_severities) ? entry->type : 0]);
    }
    for (uint32_t i = 0; (entry = otf1_at(catalog, OTF1_MARKER, i)); i++) {
        uint32_t class = otf1_position(catalog, OTF1_DEF_MARKER, entry->id);
        uint32_t location = otf1_position(catalog, OTF1_DEF_PROCESS, entry->ref);
        bool global = location == TRK_NONE;
        if (class == TRK_NONE)
            trk_lose(r->input.ctx, 1, "OTF1 markers without a definition");
        else
            trk_defs_emit(defs, TRK_DEF_MARKER, 0, entry->value, 0, class,
                          global ? TRK_MARKER_SCOPE_GLOBAL : TRK_MARKER_SCOPE_LOCATION,
                          global ? 0 : location, trk_defs_add_text(defs, entry->name));
    }
}

void trk_otf1_add_definitions(otf1_reader *r)
{
    const otf1_catalog *catalog = &r->catalog;
    trk_context *ctx = r->input.ctx;
    trk_builder b = { .defs = r->input.defs };

    r->counters = trk_zeroed(otf1_count(catalog, OTF1_DEF_COUNTER), sizeof *r->counters);
    if (!r->counters) {
        b.defs->failed = true;
        return;
    }
    add_strings(r);
    add_trace(r);
    add_ops(r);
    add_sources(r);
    add_regions(r, &b);
    add_groups(r, OTF1_DEF_FUNCTION_GROUP, OTF1_DEF_FUNCTION, TRK_GROUP_OF_REGIONS);
    add_metrics(r, &b);
    add_classes(r, &b);
    add_groups(r, OTF1_DEF_COUNTER_GROUP, OTF1_DEF_COUNTER, TRK_GROUP_OF_METRIC);
    add_files(r);
    add_attributes(r, &b);
    add_markers(r);
    trk_lose(ctx, otf1_count(catalog, OTF1_DEF_SUBSTITUTES), "OTF1 process substitutes");
    trk_lose(ctx, otf1_count(catalog, OTF1_DEF_ASSIGNMENTS), "OTF1 counter assignments");
    trk_lose(ctx, otf1_count(catalog, OTF1_DEF_SAMPLE_POINT),
             "OTF1 sample points of snapshots and statistics");
}
