/* The events of one location. Plain enters and leaves have a loop of their own; whatever that does
 * not take goes through the schema, one record at a time. */
#include "formats/otf2/local.h"
#include "lib/model/placeholder.h"

/* A timestamp and an enter or a leave. */
enum { LONGEST_CALL = 9 + 6 };

typedef struct {
    trk_stream stream;
    otf2_reader *reader;
    uint32_t location;
    otf2_chunk_reader chunks;
    otf2_local local;
    otf2_region_table regions; /* its own if it has a mapping of regions */
    uint64_t time;             /* corrected */
    trk_u64_vec attributes;    /* of the next event */
    uint64_t unknown_events;
    trk_error *bad_local; /* for salvage: the damage in its own definitions, until it is told */
    bool damaged;         /* the last call has failed */
    bool scanning;        /* this is the search for missing definitions */
} event_stream;

static TRK_ALWAYS_INLINE void decode_calls(event_stream *s, trk_batch *batch, bool big_endian)
{
    trk_source *source = &s->chunks.source;
    size_t usable = (size_t)TRK_MIN(source->len, s->chunks.chunk_end - source->base);

    if (source->pos + LONGEST_CALL >= usable)
        return;

    const uint8_t *at = source->data + source->pos, *last = source->data + usable - LONGEST_CALL;
    const otf2_clock_line line = s->local.line;
    const otf2_region_table regions = s->regions;
    const uint32_t head = trk_event_head(s->location, 0);
    trk_event *first = batch->events + batch->count, *out = first;
    const trk_event *end = batch->events + batch->limit;
    uint64_t time = s->time;

    while (at < last && out < end) {
        if (at[0] == OTF2_TIMESTAMP) {
            uint64_t local_time = trk_load(at + 1, 8, big_endian);
            if (TRK_UNLIKELY(!otf2_line_covers(&line, local_time)))
                break;
            time = otf2_line_correct(&line, local_time);
            at += 9;
        }
        uint32_t kind = (uint32_t)at[0] - OTF2_FIRST_EVENT, size = at[1];
        if (TRK_UNLIKELY(!trk_is_call(kind) || size > 4))
            break;
        uint64_t id = trk_load(at + 2, size, big_endian);
        if (TRK_UNLIKELY(id >= regions.count || regions.index_of[id] == TRK_NONE))
            break;
        *out++ = (trk_event){ time, head | kind, regions.index_of[id] };
        at += 2 + size;
    }
    s->time = time;
    s->chunks.events += (size_t)(out - first);
    batch->count += (size_t)(out - first);
    source->pos = (size_t)(at - source->data);
}

/* Turns an id of the event file into a reference, in place. */
static trk_status resolve(event_stream *s, trk_table table, uint64_t *word, trk_error *err)
{
    uint64_t id = trk_otf2_map_id(s->local.mappings[table], table, *word);
    uint32_t ref = id == TRK_NO_ID ? TRK_NONE : trk_ids_find(&s->reader->ids, table, id);

    if (TRK_UNLIKELY(ref == TRK_NONE && id != TRK_NO_ID)) {
        if (!s->scanning)
            TRK_TRY(trk_placeholder_scan_now(&s->reader->scan, err));
        TRK_TRY(trk_late_add(s->reader->input.defs, table, id, trk_name_missing(table, id).text,
                             &ref, err));
    }
    *word = ref;
    return TRK_OK;
}

static trk_status read_attributes(event_stream *s, trk_cursor *c, trk_error *err)
{
    for (uint64_t left = otf2_get_number(c, 4); left && !c->failed; left--) {
        if (!trk_vec_reserve(&s->attributes, TRK_ATTR_WORDS))
            return trk_fail_memory(err);

        uint64_t *attribute = s->attributes.items + s->attributes.count;
        attribute[TRK_ATTR_REF] = otf2_get_id(c, TRK_ATTRIBUTES);
        attribute[TRK_ATTR_TYPE] = trk_get_u8(c);
        attribute[TRK_ATTR_VALUE] = trk_otf2_get_value(c, attribute[TRK_ATTR_TYPE]);
        if (c->failed)
            break;
        s->attributes.count += TRK_ATTR_WORDS;
        TRK_TRY(resolve(s, TRK_ATTRIBUTES, &attribute[TRK_ATTR_REF], err));
        trk_table table = trk_type_table(attribute[TRK_ATTR_TYPE]);
        if (table != TRK_NO_TABLE)
            TRK_TRY(resolve(s, table, &attribute[TRK_ATTR_VALUE], err));
    }
    return TRK_OK;
}

static TRK_ALWAYS_INLINE trk_status read_field(event_stream *s, trk_cursor *c,
                                               const trk_field *field, uint64_t *word,
                                               trk_error *err)
{
    if (TRK_UNLIKELY(field->type == TRK_F_TIME)) {
        *word = trk_otf2_correct(&s->local, trk_get_uint(c, 8));
        return TRK_OK;
    }
    otf2_get_field(c, field, word);
    return field->type == TRK_F_REF && !c->failed ? resolve(s, (trk_table)field->of, word, err)
                                                  : TRK_OK;
}

/* Reads the fields into words, which has room for one more than each byte gives, and stores their
 * number in *count. Bytes after the known fields belong to a later version. */
static trk_status read_fields(event_stream *s, trk_cursor *c, const trk_schema *schema,
                              uint64_t *words, size_t *count, trk_error *err)
{
    const trk_field *field = schema->fields;
    size_t at = 0;

    for (; trk_is_fixed(field); field++)
        TRK_TRY(read_field(s, c, field, &words[at++], err));
    if (field->name) {
        uint64_t left = otf2_has_long_count(schema) ? otf2_get_number(c, 4) : trk_get_u8(c);
        for (; left && !c->failed; left--, at += trk_field_words(field))
            TRK_TRY(read_field(s, c, field, &words[at], err));
    }
    *count = at;
    return TRK_OK;
}

static trk_status add_event(event_stream *s, trk_cursor *c, trk_event_kind kind, trk_batch *batch,
                            trk_error *err)
{
    size_t attribute_words = s->attributes.count, field_words;

    /* A word takes at least a byte, apart from those that a failing cursor still fills. */
    if (!trk_batch_reserve(batch, 1, 1 + TRK_MAX_FIELDS + c->len + attribute_words))
        return trk_fail_memory(err);

    uint64_t *sizes = batch->arena.items + batch->arena.count, *fields = sizes + 1;
    TRK_TRY(read_fields(s, c, &trk_event_schema[kind], fields, &field_words, err));

    trk_event *ev = &batch->events[batch->count++];
    *ev = (trk_event){ s->time, trk_event_head(s->location, kind), (uint32_t)batch->arena.count };
    if (trk_is_call(kind) && attribute_words == 0) {
        ev->data = (uint32_t)fields[0];
        return TRK_OK;
    }
    ev->head |= TRK_WIDE;
    *sizes = trk_wide_sizes(field_words, attribute_words / TRK_ATTR_WORDS);
    for (size_t i = 0; i < attribute_words; i++)
        fields[field_words + i] = s->attributes.items[i];
    batch->arena.count += 1 + field_words + attribute_words;
    return TRK_OK;
}

/* Library 1.5 and a fork of 2.0 gave some types to records with other fields. */
static bool is_known(const otf2_anchor *anchor, unsigned kind)
{
    if (anchor->major == 1 && anchor->minor == 5)
        return kind < TRK_EV_CALLING_CONTEXT_ENTER;
    if (anchor->major == 2 && anchor->minor == 0 && kind >= TRK_EV_IO_CREATE_HANDLE)
        return kind > TRK_EV_IO_OPERATION_CANCELLED && kind < TRK_EV_COUNT;
    return kind < TRK_EV_COUNT;
}

static trk_status decode_record(event_stream *s, trk_batch *batch, trk_error *err)
{
    otf2_record record;
    trk_status st = trk_otf2_next_record(&s->chunks, &record, err);

    if (st != TRK_OK)
        return st;

    const char *name = "attribute list";
    unsigned kind = record.type - OTF2_FIRST_EVENT;
    if (record.type == OTF2_TIMESTAMP) {
        s->time = trk_otf2_correct(&s->local, trk_get_uint(&record.body, 8));
    } else if (record.type == OTF2_ATTRIBUTE_LIST) {
        TRK_TRY(read_attributes(s, &record.body, err));
    } else {
        if (is_known(&s->reader->anchor, kind)) {
            name = trk_event_schema[kind].name;
            TRK_TRY(add_event(s, &record.body, kind, batch, err));
        } else {
            s->unknown_events++;
        }
        s->attributes.count = 0;
        s->chunks.events++;
    }
    return record.body.failed ? trk_otf2_bad_record(&s->chunks, &record, name, err) : TRK_OK;
}

/* Takes back the event that was just read if it ends in zeros that go on where the chunk should not
 * end. They have overwritten part of it. */
static trk_status drop_torn(event_stream *s, trk_batch *batch, trk_error *err)
{
    trk_source *source = &s->chunks.source;

    if (source->data[source->pos - 1] != 0 || s->chunks.events == s->chunks.last_event ||
        batch->events[batch->count - 1].time != s->time)
        return TRK_OK;
    TRK_TRY(trk_source_need(source, 1, err));
    batch->count -= trk_source_left(source) && source->data[source->pos] == OTF2_END_OF_CHUNK;
    return TRK_OK;
}

static trk_status decode(event_stream *s, trk_batch *batch, trk_error *err)
{
    const bool salvage = s->reader->input.ctx->salvage;
    trk_status st = TRK_OK;

    if (s->chunks.chunk_end == 0 && s->reader->input.pass.last_events_only && !s->scanning)
        st = trk_otf2_skip_to_tail(&s->chunks, err);
    while (st == TRK_OK && !trk_batch_full(batch)) {
        size_t count = batch->count;
        if (s->attributes.count == 0 && s->chunks.big_endian)
            decode_calls(s, batch, true);
        else if (s->attributes.count == 0)
            decode_calls(s, batch, false);
        if (TRK_UNLIKELY(salvage) && batch->count > count)
            TRK_TRY(drop_torn(s, batch, err));
        if (trk_batch_full(batch))
            break;
        count = batch->count;
        st = decode_record(s, batch, err);
        if (st == TRK_ERROR)
            batch->count = count;
        else if (TRK_UNLIKELY(salvage) && batch->count > count)
            st = drop_torn(s, batch, err);
    }
    return st;
}

static trk_status fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    event_stream *s = (event_stream *)stream;

    if (s->bad_local) {
        trk_error_set(err, TRK_E_CORRUPT, "%s; ids and times may be wrong", s->bad_local->message);
        free(s->bad_local);
        s->bad_local = NULL;
        return TRK_ERROR;
    }
    if (!trk_batch_reserve(batch, batch->limit, 0))
        return trk_fail_memory(err);

    trk_status st = s->damaged ? trk_otf2_skip_damage(&s->chunks, err) : TRK_OK;
    if (st == TRK_OK)
        st = decode(s, batch, err);
    s->damaged = st == TRK_ERROR;
    if (s->damaged)
        s->attributes.count = 0;
    return st;
}

static void release_stream(trk_stream *stream)
{
    event_stream *s = (event_stream *)stream;

    if (!s->scanning)
        trk_lose(s->reader->input.ctx, s->unknown_events, "events of a type that is unknown");
    if (s->local.mappings[TRK_REGIONS])
        free(s->regions.index_of);
    trk_otf2_free_local(&s->local);
    trk_source_close(&s->chunks.source);
    free(s->attributes.items);
    free(s->bad_local);
}

static trk_status open_files(event_stream *s, size_t memory, trk_error *err)
{
    otf2_reader *reader = s->reader;

    /* A location that others refer to, but that has no definition, has no files either. */
    s->stream.ended = reader->input.defs->tables[TRK_LOCATIONS].items[s->location].placeholder;
    if (s->stream.ended)
        return TRK_OK;
    if (trk_otf2_read_local(reader, s->location, memory, &s->local, err) != TRK_OK) {
        if (!reader->input.ctx->salvage || !trk_is_damage(err))
            return TRK_ERROR;
        if (!(s->bad_local = malloc(sizeof *err)))
            return trk_fail_memory(err);
        *s->bad_local = *err;
    }
    if (!s->local.mappings[TRK_REGIONS])
        s->regions = reader->regions;
    else if (!trk_otf2_region_table(reader, s->local.mappings[TRK_REGIONS], &s->regions))
        return trk_fail_memory(err);
    s->chunks.holds_events = true;
    return trk_otf2_open_chunks(&s->chunks, trk_otf2_location_path(reader, s->location, "evt").text,
                                reader->anchor.event_chunk, memory, NULL, err);
}

trk_status trk_otf2_open_events(trk_input *input, uint32_t location, size_t memory,
                                trk_stream **out, trk_error *err)
{
    event_stream *s = trk_stream_new(sizeof *s, fill, release_stream);

    if (!s)
        return trk_fail_memory(err);
    s->reader = (otf2_reader *)input;
    s->location = location;
    return trk_stream_opened(&s->stream, open_files(s, memory, err), out);
}

void trk_otf2_enlist(trk_stream *stream)
{
    ((event_stream *)stream)->scanning = true;
}
