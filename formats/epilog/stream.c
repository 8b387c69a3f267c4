/* Decoding event records: their location, their time, and their ids. */
#include "formats/epilog/stream.h"

#include <inttypes.h>
#include <math.h>

#include "lib/base/number.h"
#include "lib/model/placeholder.h"
#include "lib/model/ranks.h"

static const char *const loss_texts[] = {
    [ELG_NO_COUNTERPART] = "records",
    [ELG_NO_LOCATION] = "records of undefined locations",
    [ELG_NO_ENTER] = "records without an enter",
    [ELG_TOO_EARLY] = "times before the first record of the trace",
};

static const trk_table id_tables[ELG_ID_KINDS] = { TRK_LOCATIONS, TRK_REGIONS, TRK_CALLSITES,
                                                   TRK_COMMS,     TRK_GROUPS,  TRK_RMA_WINS };

#define fail_here(s, err, code, ...)                                                         \
    trk_fail_at(err, code, (s)->file.source.file.name, trk_source_offset(&(s)->file.source), \
                __VA_ARGS__)

/* Late placeholders are numbered as they come, which only a single file does in a fixed order. An
 * undefined location is TRK_NONE. */
static trk_status find_sparse(trk_elg_stream *s, trk_elg_id_kind kind, uint32_t local,
                              uint32_t *index, trk_error *err)
{
    const trk_elg_reader *r = s->r;
    trk_table table = id_tables[kind];
    bool as_comm = kind == ELG_GROUP_IDS && r->main.version < ELG_VERSION_RANKS;
    uint32_t id = trk_elg_map_id(&s->part->maps[as_comm ? ELG_COMM_IDS : kind], local);

    *index = TRK_NONE;
    if (local == ELG_NO_ID && kind != ELG_LOCATION_IDS)
        return TRK_OK;
    if (id == ELG_NO_ID && r->directory)
        return fail_here(s, err, TRK_E_CORRUPT, "an event has %s %u, which " EPIK_MAP " lacks",
                         trk_table_names[table], local);
    *index =
        trk_ids_find(&r->ids, table, (uint64_t)id + (table == TRK_GROUPS ? ELG_FIRST_GROUP : 0));
    if (*index != TRK_NONE)
        return TRK_OK;
    if (r->directory)
        return fail_here(s, err, TRK_E_CORRUPT,
                         "an event has %s %u, which " EPIK_DEFINITIONS " lacks",
                         trk_table_names[table], id);
    if (table == TRK_LOCATIONS)
        return TRK_OK;
    return trk_late_add(r->input.defs, table, id, trk_name_missing(table, id).text, index, err);
}

static inline trk_status find(trk_elg_stream *s, trk_elg_id_kind kind, uint32_t local,
                              uint32_t *index, trk_error *err)
{
    *index = trk_elg_map_id(&s->part->maps[kind], local);
    return TRK_LIKELY(*index < s->r->dense_ids[kind]) ? TRK_OK
                                                      : find_sparse(s, kind, local, index, err);
}

static trk_status read_fields(trk_elg_stream *s, trk_elg_record *rec, const uint8_t *at,
                              trk_error *err)
{
    static const char letters[ELG_ID_KINDS + 1] = "-RSCGW";
    uint64_t *field = rec->fields;

    for (const char *letter = trk_elg_layouts[rec->type].fields; *letter; letter++) {
        if (*letter == 'M') {
            rec->metrics = at;
            at += (size_t)8 * s->r->metric_count;
            continue;
        }

        unsigned size = trk_elg_field_size(*letter);
        uint32_t value = (uint32_t)trk_load(at, size, s->file.big_endian);
        if (*letter <= 'Z' && *letter != 'P')
            TRK_TRY(
                find(s, (trk_elg_id_kind)(strchr(letters, *letter) - letters), value, &value, err));
        *field++ = value;
        at += size;
    }
    return TRK_OK;
}

static inline double ticks_of(const trk_elg_part *part, double origin, double local)
{
    return (trk_elg_common_time(part, local) - origin) * TRK_NANOSECONDS;
}

static trk_status odd_time(trk_elg_stream *s, unsigned type, double ticks, double local,
                           trk_error *err)
{
    if (!(ticks < 0) || isinf(ticks))
        return fail_here(s, err, TRK_E_CORRUPT,
                         "%s record has the time %g s, which is out of range",
                         trk_elg_type_name(type).text, local);
    if (ticks < -0.5)
        trk_elg_drop(s, ELG_TOO_EARLY, type);
    return TRK_OK;
}

/* The time of one location may fall, as in any format. */
static trk_status check_order(trk_elg_stream *s, uint32_t location, trk_error *err)
{
    if (location == s->latest_on || !s->r->input.order_matters)
        return TRK_OK;
    if (!s->r->directory)
        return fail_here(s, err, TRK_E_UNSUPPORTED,
                         "this event is earlier than one before it; to have the events sorted, "
                         "pass the file through a pipe");
    trk_note(s->r->input.ctx, "%s: the threads' events are not in time order",
             s->file.source.file.name);
    s->latest = 0;
    return TRK_OK;
}

static trk_status add_other(trk_elg_stream *s, const uint8_t *bytes, trk_error *err)
{
    unsigned type = bytes[1];
    uint64_t offset = trk_source_offset(&s->file.source), next = offset + 2 + bytes[0];

    if (type == 0)
        return fail_here(s, err, TRK_E_CORRUPT, "a record has the type 0; expected an event");
    s->events += type >= ELG_FIRST_EVENT;
    if (type == ELG_ATTR_UI4 && bytes[0] == 5 && bytes[2] == ELG_ATTR_REQUEST) {
        s->request = trk_load(bytes + 3, 4, s->file.big_endian);
        s->request_at = next;
        s->attributes++;
        return TRK_OK;
    }
    if (trk_elg_is_attribute(type) && s->request_at == offset)
        s->request_at = next;
    trk_elg_drop(s, ELG_NO_COUNTERPART, type);
    return TRK_OK;
}

static trk_status decode(trk_elg_stream *s, const uint8_t *bytes, trk_error *err)
{
    const trk_elg_reader *r = s->r;
    const uint8_t *at = bytes + 2;
    unsigned len = bytes[0], type = bytes[1], size = r->event_sizes[type];
    uint32_t location;

    if (TRK_UNLIKELY(size == 0))
        return add_other(s, bytes, err);
    s->events++;

    /* The rank files of a run without threads leave the location out. */
    if (len == size) {
        TRK_TRY(find(s, ELG_LOCATION_IDS, (uint32_t)trk_load(at, 4, s->file.big_endian), &location,
                     err));
        at += ELG_LID_SIZE;
    } else if (len + ELG_LID_SIZE == size && r->directory) {
        location = r->input.defs->ranks->processes[s->lane.index].master;
    } else {
        return fail_here(s, err, TRK_E_CORRUPT,
                         "%s record has %u bytes; with %u metrics, expected %u",
                         trk_elg_type_name(type).text, len, r->metric_count, size);
    }
    if (TRK_UNLIKELY(location == TRK_NONE)) {
        trk_elg_drop(s, ELG_NO_LOCATION, type);
        return TRK_OK;
    }
    if (TRK_UNLIKELY(r->input.stream_of[location] != s->lane.index))
        return fail_here(s, err, TRK_E_CORRUPT,
                         "an event has location %" PRIu64 ", which belongs to another rank",
                         trk_location_id(r->input.defs, location));

    double local = trk_bits_to_double(trk_load(at, 8, s->file.big_endian));
    double ticks = ticks_of(s->part, r->origin, local);
    uint64_t time = 0;
    if (TRK_LIKELY(ticks >= 0 && ticks < (double)INT64_MAX))
        time = (uint64_t)llrint(ticks);
    else
        TRK_TRY(odd_time(s, type, ticks, local, err));
    if (TRK_LIKELY(time >= s->latest)) {
        s->latest = time;
        s->latest_on = location;
    } else {
        TRK_TRY(check_order(s, location, err));
    }

    trk_elg_record rec = { .type = type, .location = location, .time = time };
    TRK_TRY(read_fields(s, &rec, at + 8, err));
    return trk_elg_translate(s, &rec, err);
}

/* Takes a run of plain enters and exits without metrics, which are most of most traces. It stops at
 * anything out of the ordinary, and leaves that to decode. */
static TRK_ALWAYS_INLINE void decode_calls(trk_elg_stream *s, unsigned lid_size, bool big_endian)
{
    const trk_elg_reader *r = s->r;
    const trk_elg_part part = *s->part;
    const double origin = r->origin;
    const uint32_t regions = r->dense_ids[ELG_REGION_IDS],
                   locations = r->dense_ids[ELG_LOCATION_IDS];
    trk_source *source = &s->file.source;
    const uint8_t *at = source->data + source->pos, *end = source->data + source->len;
    trk_event *first = s->batch->events + s->batch->count, *out = first;
    const trk_event *full = s->batch->events + s->batch->limit;
    uint32_t location = lid_size ? 0 : r->input.defs->ranks->processes[s->lane.index].master;
    uint64_t latest = s->latest;

    for (; out < full && end - at >= ELG_MAX_RECORD; at += 2 + at[0]) {
        bool enter = at[1] == ELG_ENTER;
        if ((!enter && at[1] != ELG_EXIT) || at[0] != lid_size + (enter ? 12 : 8))
            break;
        if (lid_size) {
            location = trk_elg_map_id(&part.maps[ELG_LOCATION_IDS],
                                      (uint32_t)trk_load(at + 2, 4, big_endian));
            if (location >= locations || r->input.stream_of[location] != s->lane.index)
                break;
        }

        double ticks =
            ticks_of(&part, origin, trk_bits_to_double(trk_load(at + 2 + lid_size, 8, big_endian)));
        if (!(ticks >= 0 && ticks < (double)INT64_MAX) || (uint64_t)llrint(ticks) < latest)
            break;

        trk_stack *stack = trk_elg_stack_of(s, location);
        uint32_t region = trk_stack_depth(stack) ? trk_stack_top(stack)->region : TRK_NONE;
        if (enter)
            region = trk_elg_map_id(&part.maps[ELG_REGION_IDS],
                                    (uint32_t)trk_load(at + 10 + lid_size, 4, big_endian));
        if (region >= regions || r->regions[region].call != ELG_PLAIN)
            break;
        latest = (uint64_t)llrint(ticks);
        if (!enter)
            trk_stack_leave(stack, region);
        else if (!trk_stack_enter(stack, latest, region).opened_count)
            s->batch->failed = true;
        *out++ = (trk_event){ latest, trk_event_head(location, enter ? TRK_EV_ENTER : TRK_EV_LEAVE),
                              region };
    }
    if (out > first)
        s->latest_on = trk_location(out - 1);
    s->latest = latest;
    s->events += (size_t)(out - first);
    s->batch->count += (size_t)(out - first);
    source->pos = (size_t)(at - source->data);
}

static void skip_calls(trk_elg_stream *s)
{
    trk_source *source = &s->file.source;
    const uint8_t *at = source->data + source->pos, *end = source->data + source->len;
    uint64_t events = 0;

    for (; end - at >= ELG_MAX_RECORD && (at[1] == ELG_ENTER || at[1] == ELG_EXIT); at += 2 + at[0])
        events++;
    s->events += events;
    source->pos = (size_t)(at - source->data);
}

static void take_calls(trk_elg_stream *s)
{
    const uint8_t *next = s->file.source.data + s->file.source.pos;
    bool has_lid = !s->r->directory || next[0] == s->r->event_sizes[next[1]];

    if (s->r->skimming)
        skip_calls(s);
    else if (s->r->metric_count ||
             !trk_batch_reserve(s->batch, s->batch->limit - s->batch->count, 0))
        return;
    else if (has_lid && !s->file.big_endian)
        decode_calls(s, ELG_LID_SIZE, false);
    else
        decode_calls(s, has_lid ? ELG_LID_SIZE : 0, s->file.big_endian);
}

static trk_status finish(trk_elg_stream *s, trk_error *err)
{
    trk_context *ctx = s->r->input.ctx;
    trk_elg_part *part = s->part;

    if (part->counted && s->events < part->events)
        return fail_here(s, err, TRK_E_TRUNCATED,
                         "the file ends after %" PRIu64 " events; %s announces %u", s->events,
                         s->r->directory ? EPIK_MAP : "its NUM_EVENTS record", part->events);
    /* Two streams of a pass may read one file. */
    if (part->reported || s->r->input.pass.survey)
        return TRK_END;
    part->reported = true;
    trk_lose(ctx, s->attributes, "ATTR_UI4 records");
    trk_lose(ctx, s->issued_gets, "MPI_GET_1TO records");
    for (size_t i = 0; i < s->losses.capacity; i++) {
        const trk_map_slot *slot = &s->losses.slots[i];
        if (slot->used)
            trk_lose(ctx, slot->value, "%s %s", trk_elg_type_name(slot->key & 0xff).text,
                     loss_texts[slot->key >> 8]);
    }
    return TRK_END;
}

static trk_status fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    trk_elg_stream *s = (trk_elg_stream *)stream;
    trk_source *source = &s->file.source;

    s->batch = batch;
    while (!trk_batch_full(batch)) {
        take_calls(s);
        if (trk_source_left(source) < ELG_MAX_RECORD) {
            trk_status st = trk_elg_peek(&s->file, 0, err);
            if (st != TRK_OK)
                return st == TRK_END ? finish(s, err) : st;
        }

        const uint8_t *bytes = source->data + source->pos;
        TRK_TRY(decode(s, bytes, err));
        source->pos += 2u + bytes[0];
    }
    return TRK_OK;
}

static void release_stream(trk_stream *stream)
{
    trk_elg_stream *s = (trk_elg_stream *)stream;

    for (uint32_t slot = 0; s->stacks && slot < s->lane.count; slot++)
        trk_stack_free(&s->stacks[slot]);
    free(s->stacks);
    trk_source_close(&s->file.source);
    trk_map_free(&s->acquisitions);
    trk_map_free(&s->lock_orders);
    trk_map_free(&s->losses);
}

/* The path of a stream's file. */
static trk_path part_path(const trk_elg_reader *r, uint32_t index)
{
    if (!r->directory)
        return trk_pathf("%s", r->path);
    return trk_pathf("%s" EPIK_RANK_FILE, r->path,
                     (unsigned)trk_defs_get(r->input.defs, TRK_LOCATION_GROUPS, index)->id);
}

uint64_t trk_elg_part_size(const trk_input *input, uint32_t index)
{
    return trk_file_size(part_path((const trk_elg_reader *)input, index).text);
}

trk_status trk_elg_open_part(trk_elg_reader *r, uint32_t index, size_t piece, trk_elg_file *file,
                             trk_error *err)
{
    if (r->input.once) {
        *file = r->main;
        r->main.source = (trk_source){ 0 };
        return TRK_OK;
    }
    TRK_TRY(trk_elg_open(file, part_path(r, index).text, piece, NULL, err));
    return r->directory ? TRK_OK : trk_source_seek(&file->source, r->first_event, err);
}

trk_status trk_elg_open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err)
{
    trk_elg_stream *s = trk_stream_new(sizeof *s, fill, release_stream);

    if (!s)
        return trk_fail_memory(err);
    s->r = (trk_elg_reader *)input;
    s->part = &s->r->parts[index];
    s->lane = trk_input_lane(input, index, 0);
    s->stacks = trk_zeroed(s->lane.count, sizeof *s->stacks);

    trk_status st = s->stacks
                        ? trk_elg_open_part(s->r, index, trk_buffer_size(memory), &s->file, err)
                        : trk_fail_memory(err);
    return trk_stream_opened(&s->stream, st, out);
}
