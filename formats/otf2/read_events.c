/* The events of one location. One loop decodes the records that lie whole in the buffer. It leaves
 * the ends of buffers and chunks, and all damage, to the chunk reader. Both go by the same plans.
 */
#include "formats/otf2/seek.h"
#include "lib/model/placeholder.h"

/* A timestamp and an enter or a leave, which is longer than what precedes any other short body. */
enum { LONGEST_CALL = 9 + 6 };

typedef struct {
    trk_stream stream;
    otf2_reader *reader;
    uint32_t location;
    unsigned known_kinds; /* all below this one are */
    otf2_chunk_reader chunks;
    otf2_local local;
    otf2_id_table regions;  /* its own if it has a mapping of regions */
    uint64_t time;          /* corrected */
    trk_u64_vec attributes; /* of the next event */
    uint64_t unknown_events;
    bool many_wide; /* in the last run of records */
    /* The last reference that took a search. Attributes often repeat a location. */
    struct {
        uint64_t local_id;
        uint32_t ref;
        trk_table table;
    } searched;
    trk_error *err;       /* of the call of fill that is under way */
    bool stopped;         /* a record has failed for the reason in err, and not for its bytes */
    trk_error *bad_local; /* for salvage: the damage in its own definitions, until it is told */
    bool damaged;         /* the last call has failed */
    bool scanning;        /* this is the search for missing definitions */
    /* For a chunk that is decoded before those that precede it: what it takes them to end with. */
    struct {
        bool pending;
        uint64_t events;
        size_t interval;
    } guess;
} event_stream;

/* Turns an id of the event file into a reference. */
static uint32_t resolve(event_stream *s, trk_table table, uint64_t local_id)
{
    if (s->searched.local_id == local_id && s->searched.table == table &&
        s->searched.ref != TRK_NONE)
        return s->searched.ref;

    uint64_t id = trk_otf2_map_id(s->local.mappings[table], table, local_id);
    uint32_t ref = id == TRK_NO_ID ? TRK_NONE : trk_ids_find(&s->reader->ids, table, id);

    if (TRK_UNLIKELY(ref == TRK_NONE && id != TRK_NO_ID && !s->stopped))
        s->stopped =
            s->guess.pending ||
            (!s->scanning && trk_placeholder_scan_now(&s->reader->scan, s->err) != TRK_OK) ||
            trk_late_add(s->reader->input.defs, table, id, trk_name_missing(table, id).text, &ref,
                         s->err) != TRK_OK;
    s->searched.local_id = local_id;
    s->searched.table = table;
    s->searched.ref = s->stopped ? TRK_NONE : ref;
    return ref;
}

/* The word for bits that may mean more than their value. */
static uint64_t interpret(event_stream *s, uint64_t bits, otf2_form form)
{
    uint64_t word = otf2_widen(bits, form);

    if (form.meaning == OTF2_REFERENCE)
        return resolve(s, (trk_table)form.table, word);
    return form.meaning == OTF2_TIME ? trk_otf2_correct(&s->local, word) : word;
}

static bool out_of_memory(event_stream *s)
{
    s->stopped = trk_fail_memory(s->err) != TRK_OK;
    return false;
}

/* The body of a record. This is a cursor that fits into two registers: it has failed once `at` is
 * past `end`, which is tested after each word. Until then it stays within the source's padding. */
typedef struct {
    const uint8_t *at, *end;
} body;

static TRK_ALWAYS_INLINE uint64_t read_number(body *b, unsigned width, bool big_endian)
{
    const uint8_t *at = b->at;
    unsigned size = *at;

    if (TRK_LIKELY(size <= width)) {
        b->at += 1 + size;
        return trk_load(at + 1, size, big_endian);
    }
    b->at = (size == OTF2_ALL_ONES ? at : b->end) + 1;
    return otf2_all_ones(width);
}

static TRK_ALWAYS_INLINE uint64_t read_word(event_stream *s, body *b, const otf2_form *form,
                                            bool big_endian)
{
    uint64_t bits;

    if (TRK_UNLIKELY(form->fixed)) {
        bits = trk_load(b->at, form->width, big_endian);
        b->at += form->width;
        if (form->meaning == OTF2_UNSIGNED)
            return bits;
    } else {
        bits = read_number(b, form->width, big_endian);
        if (form->meaning == OTF2_UNSIGNED)
            return bits;
        if (TRK_LIKELY(form->meaning == OTF2_REFERENCE)) {
            uint32_t ref = otf2_direct_index(&s->reader->direct[form->table],
                                             s->local.mappings[form->table], bits);
            if (TRK_LIKELY(ref != TRK_NONE))
                return ref;
        }
    }
    return b->at <= b->end ? interpret(s, bits, *form) : 0;
}

/* This and read_event return false, and add nothing, if the body is bad or the stream stops. */
static TRK_ALWAYS_INLINE bool read_attributes(event_stream *s, body b, bool big_endian)
{
    static const otf2_form name = { .width = 4,
                                    .meaning = OTF2_REFERENCE,
                                    .table = TRK_ATTRIBUTES };

    /* An attribute takes at least three bytes, apart from one that is cut short. */
    if (!trk_vec_reserve(&s->attributes, (size_t)(b.end - b.at) + TRK_ATTR_WORDS))
        return out_of_memory(s);

    uint64_t *attribute = s->attributes.items + s->attributes.count;
    for (uint64_t left = read_number(&b, 4, big_endian); left && b.at <= b.end; left--) {
        attribute[TRK_ATTR_REF] = read_word(s, &b, &name, big_endian);
        uint8_t type = *b.at++;
        attribute[TRK_ATTR_TYPE] = type;
        attribute[TRK_ATTR_VALUE] = read_word(s, &b, &s->reader->plans.values[type], big_endian);
        attribute += TRK_ATTR_WORDS;
    }
    if (TRK_UNLIKELY(b.at > b.end || s->stopped))
        return false;
    s->attributes.count = (size_t)(attribute - s->attributes.items);
    return true;
}

/* For a constant pattern, the compiler leaves neither the loop nor a test of the forms. */
static TRK_ALWAYS_INLINE uint64_t *read_pattern(event_stream *s, body *b, const otf2_plan *plan,
                                                unsigned pattern, uint64_t *word, bool big_endian)
{
    const int count = 31 - __builtin_clz(pattern);

#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        otf2_form form = { .width = plan->forms[i].width,
                           .meaning = pattern >> i & 1 ? OTF2_REFERENCE : OTF2_UNSIGNED,
                           .table = plan->forms[i].table };
        word[i] = read_word(s, b, &form, big_endian);
        if (TRK_UNLIKELY(b->at > b->end))
            break;
    }
    return word + count;
}

/* Returns the end of the words, or NULL. Bytes after the known fields belong to a later version. */
static TRK_ALWAYS_INLINE uint64_t *read_fields(event_stream *s, body b, const otf2_plan *plan,
                                               uint64_t *word, bool big_endian)
{
#define UNROLLED(pattern)                                            \
    case pattern:                                                    \
        word = read_pattern(s, &b, plan, pattern, word, big_endian); \
        break
    switch (big_endian ? 0 : plan->pattern) {
        UNROLLED(0x02); /* a request */
        UNROLLED(0x03); /* a call, or a metric */
        UNROLLED(0x05); /* a calling context */
        UNROLLED(0x12); /* a blocking message */
        UNROLLED(0x22); /* a message with a request */
    default:
        for (const otf2_form *form = plan->forms; form->width && b.at <= b.end; form++)
            *word++ = read_word(s, &b, form, big_endian);
    }
#undef UNROLLED
    if (TRK_UNLIKELY(b.at > b.end))
        return NULL;
    if (plan->tail == OTF2_NO_TAIL)
        return word;
    if (TRK_LIKELY(plan->tail == OTF2_SAMPLES)) {
        for (unsigned left = *b.at++; left && b.at <= b.end; left--) {
            *word++ = *b.at++;
            *word++ = read_number(&b, 8, big_endian);
        }
    } else {
        for (uint64_t left = read_number(&b, 4, big_endian); left && b.at <= b.end; left--)
            *word++ = read_word(s, &b, &plan->item, big_endian);
    }
    return b.at <= b.end ? word : NULL;
}

/* Completes *ev, which has its time and which the caller counts. */
static TRK_ALWAYS_INLINE bool read_event(event_stream *s, body b, trk_event_kind kind,
                                         trk_batch *batch, trk_event *ev, bool big_endian)
{
    /* A word takes at least a byte, apart from a sample that is cut short. */
    size_t most = 3 + (size_t)(b.end - b.at) + s->attributes.count;

    if (!trk_vec_reserve(&batch->arena, most))
        return out_of_memory(s);
    (void)TRK_ASSUME(batch->arena.items);
    ev->head = trk_event_head(s->location, kind) | TRK_WIDE;
    ev->data = (uint32_t)batch->arena.count;

    uint64_t *fields = batch->arena.items + batch->arena.count + 1;
    uint64_t *end = read_fields(s, b, &s->reader->plans.events[kind], fields, big_endian);
    if (TRK_UNLIKELY(!end || s->stopped))
        return false;

    uint64_t sizes = trk_wide_sizes((size_t)(end - fields), 0);
    if (s->attributes.count) {
        const uint64_t *from = s->attributes.items, *last = from + s->attributes.count;
        for (; from < last; from += TRK_ATTR_WORDS, end += TRK_ATTR_WORDS) {
            memcpy(end, from, TRK_ATTR_WORDS * sizeof *end);
            sizes += trk_wide_sizes(0, 1);
        }
        s->attributes.count = 0;
    } else if (TRK_UNLIKELY(trk_is_call(kind))) {
        *ev = (trk_event){ ev->time, ev->head ^ TRK_WIDE, (uint32_t)fields[0] };
        return true;
    }
    fields[-1] = sizes;
    batch->arena.count = (size_t)(end - batch->arena.items);
    return true;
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

/* Finds the body of the record at `at`. False unless it is short and ends two bytes after `last` at
 * the latest. */
static TRK_ALWAYS_INLINE bool frame(const uint8_t *at, const uint8_t *last, bool lacks_length,
                                    body *b)
{
    size_t size = at[1];

    if (TRK_UNLIKELY(size >= (lacks_length ? 9 : OTF2_ALL_ONES) || (ptrdiff_t)size > last - at))
        return false;
    *b = (body){ at + 2 - lacks_length, at + 2 + size };
    return true;
}

/* Decodes any event, with the attributes before it. Returns its end, or NULL to leave it to
 * decode_record. */
static TRK_ALWAYS_INLINE const uint8_t *decode_any(event_stream *s, const uint8_t *at,
                                                   const uint8_t *last, trk_batch *batch,
                                                   trk_event *ev, bool big_endian)
{
    body b;

    if (at[0] == OTF2_ATTRIBUTE_LIST) {
        if (!frame(at, last, false, &b) || !read_attributes(s, b, big_endian))
            return NULL;
        at = b.end;
    }

    unsigned kind = (unsigned)at[0] - OTF2_FIRST_EVENT;
    if (TRK_LIKELY(kind < s->known_kinds &&
                   frame(at, last, s->reader->plans.events[kind].lacks_length, &b) &&
                   read_event(s, b, kind, batch, ev, big_endian)))
        return b.end;
    s->attributes.count = 0;
    return NULL;
}

/* Kept apart, so that the loop over plain calls has the registers to itself. */
static __attribute__((noinline)) const uint8_t *decode_little(event_stream *s, const uint8_t *at,
                                                              const uint8_t *last, trk_batch *batch,
                                                              trk_event *ev)
{
    return decode_any(s, at, last, batch, ev, false);
}

static TRK_ALWAYS_INLINE void decode_buffer(event_stream *s, trk_batch *batch, bool big_endian,
                                            bool many_wide)
{
    trk_source *source = &s->chunks.source;
    size_t usable = (size_t)TRK_MIN(source->len, s->chunks.chunk_end - source->base);

    if (source->pos + LONGEST_CALL >= usable)
        return;

    const uint8_t *at = source->data + source->pos, *last = source->data + usable - LONGEST_CALL;
    const otf2_clock_line *line = &s->local.line;
    trk_event *out = batch->events + batch->count;
    const trk_event *end = batch->events + batch->limit;
    uint64_t time = s->time;

    /* In a merge of many locations, the buffer has left the cache since the last batch. */
    for (size_t ahead = 0; ahead < TRK_MIN((size_t)(last - at), TRK_KIB); ahead += 64)
        __builtin_prefetch(at + ahead);
    while (at < last && out < end) {
        if (at[0] == OTF2_TIMESTAMP) {
            uint64_t local_time = trk_load(at + 1, 8, big_endian);
            if (TRK_UNLIKELY(!otf2_line_covers(line, local_time)))
                break;
            time = otf2_line_correct(line, local_time);
            at += 9;
        }
        out->time = time;

        uint32_t kind = (uint32_t)at[0] - OTF2_FIRST_EVENT, size = at[1];
        if (TRK_LIKELY(trk_is_call(kind) && size <= 4)) {
            uint64_t id = trk_load(at + 2, size, big_endian);
            if (TRK_LIKELY(id < s->regions.count && s->regions.index_of[id] != TRK_NONE)) {
                out->data = s->regions.index_of[id];
                out++->head = trk_event_head(s->location, kind);
                at += 2 + size;
                continue;
            }
        }

        const uint8_t *next = many_wide ? decode_any(s, at, last, batch, out, big_endian)
                                        : decode_little(s, at, last, batch, out);
        if (TRK_UNLIKELY(!next))
            break;
        at = next;
        out++;
        if (batch->arena.count >= batch->limit * TRK_ARENA_WORDS_PER_EVENT)
            break;
    }
    s->time = time;
    s->chunks.events += (size_t)(out - batch->events) - batch->count;
    batch->count = (size_t)(out - batch->events);
    source->pos = (size_t)(at - source->data);
}

static __attribute__((noinline)) void decode_wide_buffer(event_stream *s, trk_batch *batch)
{
    decode_buffer(s, batch, false, true);
}

/* Where events have a word each on average, a call for each wide one costs more than it saves. */
static void decode_run(event_stream *s, trk_batch *batch)
{
    size_t count = batch->count, words = batch->arena.count;

    if (s->chunks.big_endian)
        decode_buffer(s, batch, true, true);
    else if (s->many_wide)
        decode_wide_buffer(s, batch);
    else
        decode_buffer(s, batch, false, false);
    if (batch->count > count)
        s->many_wide = batch->arena.count - words >= batch->count - count;
}

static trk_status decode_record(event_stream *s, trk_batch *batch, trk_error *err)
{
    otf2_record record;
    trk_status st = trk_otf2_next_record(&s->chunks, &record, err);

    if (st != TRK_OK)
        return st;

    const char *name = "attribute list";
    unsigned kind = record.type - OTF2_FIRST_EVENT;
    body b = { record.body.data, record.body.data + record.body.len };
    bool sound = true;
    if (record.type == OTF2_TIMESTAMP) {
        s->time = trk_otf2_correct(&s->local, trk_get_uint(&record.body, 8));
    } else if (record.type == OTF2_ATTRIBUTE_LIST) {
        sound = read_attributes(s, b, record.body.big_endian);
    } else {
        if (is_known(&s->reader->anchor, kind)) {
            trk_event *ev = &batch->events[batch->count];
            name = trk_event_schema[kind].name;
            ev->time = s->time;
            sound = read_event(s, b, kind, batch, ev, record.body.big_endian);
            batch->count += sound;
        } else {
            s->unknown_events++;
        }
        s->attributes.count = 0;
        s->chunks.events++;
    }
    if (sound)
        return TRK_OK;
    return s->stopped ? TRK_ERROR : trk_otf2_bad_record(&s->chunks, &record, name, err);
}

/* Takes back the event that was just read if it ends in zeros that go on where the chunk should not
 * end. They have overwritten part of it. */
static trk_status drop_overwritten(event_stream *s, trk_batch *batch, trk_error *err)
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
        if (s->attributes.count == 0)
            decode_run(s, batch);
        if (s->stopped)
            return TRK_ERROR;
        if (TRK_UNLIKELY(salvage) && batch->count > count)
            TRK_TRY(drop_overwritten(s, batch, err));
        if (trk_batch_full(batch))
            break;
        count = batch->count;
        st = decode_record(s, batch, err);
        if (TRK_UNLIKELY(salvage) && batch->count > count)
            st = drop_overwritten(s, batch, err);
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
    s->err = err;
    s->stopped = false;

    trk_status st = s->damaged ? trk_otf2_skip_damage(&s->chunks, err) : TRK_OK;
    if (st == TRK_OK)
        st = decode(s, batch, err);
    s->damaged = st == TRK_ERROR;
    if (s->damaged)
        s->attributes.count = 0;
    return st;
}

static void report_unknown_events(event_stream *s)
{
    if (!s->scanning && !s->guess.pending)
        trk_lose(s->reader->input.ctx, s->unknown_events, "events of a type that is unknown");
    s->unknown_events = 0;
}

static void release_stream(trk_stream *stream)
{
    event_stream *s = (event_stream *)stream;

    report_unknown_events(s);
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
        s->regions = reader->direct[TRK_REGIONS];
    else if (!trk_otf2_id_table(reader, TRK_REGIONS, s->local.mappings[TRK_REGIONS], &s->regions))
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
    s->searched.ref = TRK_NONE;
    while (is_known(&s->reader->anchor, s->known_kinds))
        s->known_kinds++;
    return trk_stream_opened(&s->stream, open_files(s, memory, err), out);
}

void trk_otf2_enlist(trk_stream *stream)
{
    ((event_stream *)stream)->scanning = true;
}

otf2_stream_state trk_otf2_stream_state(trk_stream *stream)
{
    event_stream *s = (event_stream *)stream;

    return (otf2_stream_state){ &s->chunks, &s->local, &s->time, s->attributes.count == 0 };
}

/* libotf2 starts each chunk with a timestamp, but does not ask for one. */
static trk_status enter_chunk(trk_stream *stream, uint64_t number, trk_error *err)
{
    event_stream *s = (event_stream *)stream;
    otf2_record first;

    report_unknown_events(s);
    s->chunks.confined = true;
    s->guess.pending = number > 0;
    if (number == 0)
        return TRK_OK;
    TRK_TRY(trk_otf2_skip_to_chunk(&s->chunks, number, err));
    if (trk_otf2_next_record(&s->chunks, &first, err) != TRK_OK || first.type != OTF2_TIMESTAMP)
        return trk_fail(err, TRK_E_UNSUPPORTED, "the chunk does not start with a timestamp");
    s->time = trk_otf2_correct(&s->local, trk_get_uint(&first.body, 8));
    s->guess.events = s->chunks.events;
    s->guess.interval = s->local.interval;
    return TRK_OK;
}

static bool join_chunks(trk_stream *ended, trk_stream *next)
{
    event_stream *a = (event_stream *)ended, *b = (event_stream *)next;

    if (!b || !a->chunks.has_next || a->attributes.count || a->chunks.events != b->guess.events ||
        a->local.interval > b->guess.interval) {
        a->chunks.confined = false;
        return false;
    }
    b->guess.pending = false;
    return true;
}

const trk_parts trk_otf2_parts = { enter_chunk, join_chunks };
