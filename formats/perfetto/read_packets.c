/* Packets, and the state of their sequences: defaults and clocks. */
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "formats/perfetto/reader.h"

enum { MOST_CLOCKS = 256 };

typedef struct {
    uint64_t time, clock, sequence, flags;
    bool has_time, after_loss, has_other_data;
    /* The data of each is NULL if the packet lacks it. */
    trk_cursor event, descriptor, interned, defaults, snapshot, deflated, zstd;
} packet;

static packet parse_packet(pb_reader *r, trk_cursor bytes)
{
    packet p = { 0 };

    /* clang-format off */
    PB_EACH_FIELD(r, field, &bytes) {
        switch (field.tag) {
        case PB_NUM(PB_PACKET_TIME): p.time = field.value; p.has_time = true; break;
        case PB_NUM(PB_PACKET_CLOCK): p.clock = field.value; break;
        case PB_NUM(PB_PACKET_SEQUENCE): p.sequence = field.value; break;
        case PB_NUM(PB_PACKET_FLAGS): p.flags |= field.value; break;
        case PB_NUM(PB_PACKET_CLEARED): p.flags |= field.value ? PB_FLAG_CLEARS : 0; break;
        case PB_NUM(PB_PACKET_AFTER_LOSS): p.after_loss = field.value != 0; break;
        case PB_LEN(PB_PACKET_EVENT): p.event = field.bytes; break;
        case PB_LEN(PB_PACKET_TRACK): p.descriptor = field.bytes; break;
        case PB_LEN(PB_PACKET_INTERNED): p.interned = field.bytes; break;
        case PB_LEN(PB_PACKET_DEFAULTS): p.defaults = field.bytes; break;
        case PB_LEN(PB_PACKET_SNAPSHOT): p.snapshot = field.bytes; break;
        case PB_LEN(PB_PACKET_DEFLATED): p.deflated = field.bytes; break;
        case PB_LEN(PB_PACKET_ZSTD): p.zstd = field.bytes; break;
        /* These are about the recording, and not about the program. */
        case PB_LEN(PB_PACKET_CONFIG): case PB_LEN(PB_PACKET_STATS): case PB_LEN(PB_PACKET_MARKER):
        case PB_LEN(PB_PACKET_SYSTEM): case PB_LEN(PB_PACKET_SERVICE): case PB_LEN(PB_PACKET_UUID):
            break;
        default: p.has_other_data |= (field.tag & 7) == PB_BYTES;
        }
    }
    /* clang-format on */
    return p;
}

static pb_sequence *find_sequence(pb_reader *r, uint64_t id)
{
    uint64_t *index = trk_map_slot_for(&r->sequence_of, id);

    if (index && !*index && trk_vec_push(&r->sequences, (pb_sequence){ 0 }))
        *index = r->sequences.count;
    return index && *index ? &r->sequences.items[*index - 1] : NULL;
}

static void read_defaults(pb_reader *r, pb_sequence *sequence, trk_cursor defaults)
{
    trk_cursor event = { 0 };

    sequence->clock = sequence->track = 0;
    sequence->extra_tracks[0].count = sequence->extra_tracks[1].count = 0;
    PB_EACH_FIELD(r, field, &defaults)
    {
        if (field.tag == PB_NUM(PB_PACKET_CLOCK))
            sequence->clock = field.value;
        else if (field.tag == PB_LEN(PB_PACKET_EVENT))
            event = field.bytes;
    }
    PB_EACH_FIELD(r, field, &event)
    {
        uint64_t number = field.tag >> 3;
        if (field.tag == PB_NUM(PB_EVENT_TRACK))
            sequence->track = field.value;
        else if (number == PB_EVENT_EXTRA_TRACK || number == PB_EVENT_EXTRA_DOUBLE_TRACK)
            trk_pb_read_numbers(r, &field, false,
                                &sequence->extra_tracks[number != PB_EVENT_EXTRA_TRACK]);
    }
}

static bool is_own_clock(uint64_t id)
{
    return id >= PB_FIRST_OWN_CLOCK && id < PB_OWN_CLOCKS_END;
}

static pb_clock *find_clock(const pb_clocks *clocks, uint64_t id)
{
    for (size_t i = 0; i < clocks->count; i++)
        if (clocks->items[i].id == id)
            return &clocks->items[i];
    return NULL;
}

static pb_clock read_clock(pb_reader *r, trk_cursor bytes)
{
    pb_clock clock = { .unit = 1 };

    PB_EACH_FIELD(r, field, &bytes)
    {
        if (field.tag == PB_NUM(PB_CLOCK_ID))
            clock.id = field.value;
        else if (field.tag == PB_NUM(PB_CLOCK_TIME))
            clock.last = field.value;
        else if (field.tag == PB_NUM(PB_CLOCK_INCREMENTAL))
            clock.incremental = field.value != 0;
        else if (field.tag == PB_NUM(PB_CLOCK_UNIT) && field.value)
            clock.unit = field.value;
    }
    clock.last *= clock.unit;
    return clock;
}

/* The time of a snapshot on the trace's clock. Without that clock, one will do whose offset is
 * known, or else the first that all sequences share. */
static uint64_t snapshot_time(pb_reader *r, trk_cursor snapshot)
{
    uint64_t time = 0;
    unsigned best = 0;

    PB_EACH_FIELD(r, field, &snapshot)
    {
        if (field.tag != PB_LEN(PB_SNAPSHOT_CLOCK))
            continue;

        pb_clock clock = read_clock(r, field.bytes);
        const pb_clock *known = find_clock(&r->clocks, clock.id);
        unsigned score = clock.id == r->primary ? 4 : known ? 3 : is_own_clock(clock.id) ? 1 : 2;
        if (score > best)
            time = clock.last + (score == 3 ? known->offset : 0);
        best = TRK_MAX(best, score);
    }
    return time;
}

static void read_snapshot(pb_reader *r, pb_sequence *sequence, trk_cursor snapshot)
{
    trk_cursor again = snapshot;

    PB_EACH_FIELD(r, field, &again)
    {
        if (field.tag == PB_NUM(PB_SNAPSHOT_PRIMARY) && !r->clocks.count && r->first > r->last)
            r->primary = field.value;
    }

    uint64_t time = snapshot_time(r, snapshot);
    PB_EACH_FIELD(r, field, &snapshot)
    {
        if (field.tag != PB_LEN(PB_SNAPSHOT_CLOCK))
            continue;

        pb_clock clock = read_clock(r, field.bytes);
        pb_clocks *clocks = is_own_clock(clock.id) ? &sequence->clocks : &r->clocks;
        pb_clock *known = find_clock(clocks, clock.id);
        clock.offset = time - clock.last;
        if (known)
            *known = clock;
        else if (clocks->count < MOST_CLOCKS)
            r->input.defs->failed |= !trk_vec_push(clocks, clock);
    }
}

/* Every timestamp moves an incremental clock on, also that of a packet without an event. A shared
 * clock that no snapshot has is taken for that of the trace. */
static bool convert_time(pb_reader *r, pb_sequence *sequence, const packet *p, uint64_t *time)
{
    uint64_t id = p->clock ? p->clock : sequence->clock ? sequence->clock : PB_BOOT_TIME;
    pb_clock *clock = find_clock(is_own_clock(id) ? &sequence->clocks : &r->clocks, id);

    *time = p->time;
    if (clock) {
        clock->last = (clock->incremental ? clock->last : 0) + p->time * clock->unit;
        *time = clock->last + clock->offset;
    }
    return (clock || !is_own_clock(id)) && *time <= INT64_MAX;
}

uint64_t trk_pb_date(const pb_reader *r, uint64_t time)
{
    const pb_clock *real = find_clock(&r->clocks, PB_REAL_TIME);

    return real ? time - real->offset : time >= TRK_EARLIEST_DATE ? time : UINT64_MAX;
}

static trk_status take_packet(pb_reader *r, const packet *p, trk_error *err)
{
    pb_sequence *sequence = find_sequence(r, p->sequence);
    uint64_t time = 0;

    if (!sequence)
        return trk_fail_memory(err);
    sequence->valid = p->flags & PB_FLAG_CLEARS || (sequence->valid && !p->after_loss);
    if (p->flags & PB_FLAG_CLEARS) {
        trk_map_free(&sequence->interned);
        trk_map_free(&sequence->totals);
        read_defaults(r, sequence, (trk_cursor){ 0 });
    }
    if (p->defaults.data)
        read_defaults(r, sequence, p->defaults);
    if (p->interned.data)
        trk_pb_read_interned(r, sequence, p->interned);
    if (p->descriptor.data)
        trk_pb_read_descriptor(r, p->descriptor);
    if (p->snapshot.data)
        read_snapshot(r, sequence, p->snapshot);
    r->lost.packets += p->has_other_data && !p->event.data;

    bool timed = p->has_time && !p->snapshot.data && convert_time(r, sequence, p, &time);
    if (!p->event.data || r->malformed)
        return TRK_OK;
    if (p->flags & PB_FLAG_NEEDS && !sequence->valid)
        r->lost.stateless++;
    else if (!timed)
        r->lost.timeless++;
    else
        return trk_pb_read_event(r, sequence, time, p->event, err);
    return TRK_OK;
}

/* Fills r->expanded, which ends with the padding that a cursor needs. */
static trk_status expand(pb_reader *r, const packet *p, trk_cursor *out, trk_error *err)
{
    for (size_t room = TRK_MIB; room <= PB_LONGEST_PACKET; room *= 2) {
        uint8_t *to = (uint8_t *)trk_buf_room(&r->expanded, room + sizeof(uint64_t));
        uLongf len = room;
        bool ok, fits;

        if (!to)
            return trk_fail_memory(err);
        if (p->deflated.data) {
            int result = uncompress(to, &len, p->deflated.data, p->deflated.len);
            ok = result == Z_OK;
            fits = result != Z_BUF_ERROR;
        } else {
            len = ZSTD_decompress(to, room, p->zstd.data, p->zstd.len);
            ok = !ZSTD_isError(len);
            fits = ZSTD_getErrorCode(len) != ZSTD_error_dstSize_tooSmall;
        }
        if (fits && !ok)
            return trk_fail_at(err, TRK_E_CORRUPT, r->file, r->offset,
                               "the compressed packets are damaged");
        if (ok) {
            memset(to + len, 0, sizeof(uint64_t));
            *out = (trk_cursor){ .data = to, .len = len };
            return TRK_OK;
        }
    }
    return trk_fail_at(err, TRK_E_CORRUPT, r->file, r->offset,
                       "the compressed packets expand to over %d MiB", PB_LONGEST_PACKET >> 20);
}

static trk_status read_packet(pb_reader *r, const trk_source *source, trk_cursor bytes,
                              trk_error *err)
{
    r->malformed = false;

    packet p = parse_packet(r, bytes);
    trk_cursor inner = { 0 };
    if (!r->malformed && (p.deflated.data || p.zstd.data)) {
        TRK_TRY(expand(r, &p, &inner, err));
        TRK_TRY(trk_source_check_expansion(source, r->expanded_bytes += inner.len, err));
    } else if (!r->malformed) {
        TRK_TRY(take_packet(r, &p, err));
    }
    PB_EACH_FIELD(r, field, &inner)
    {
        p = parse_packet(r, field.bytes);
        r->malformed |= field.tag != PB_LEN(PB_TRACE_PACKET) || p.deflated.data || p.zstd.data;
        if (r->malformed)
            break;
        TRK_TRY(take_packet(r, &p, err));
    }
    if (r->input.defs->failed)
        return trk_fail_memory(err);
    if (r->malformed)
        return trk_fail_at(
            err, TRK_E_CORRUPT, r->file, r->offset,
            "a field of this packet has no valid type, or is longer than its message");
    return TRK_OK;
}

/* Consumes a packet, or returns TRK_END. */
static trk_status next_packet(pb_reader *r, trk_source *source, trk_cursor *bytes, trk_error *err)
{
    TRK_TRY(trk_source_need(source, 1 + TRK_LONGEST_NUM, err));
    r->offset = trk_source_offset(source);
    if (!trk_source_left(source))
        return TRK_END;

    trk_cursor head = { .data = source->data + source->pos, .len = trk_source_left(source) };
    uint8_t tag = trk_get_u8(&head);
    uint64_t len = trk_get_num(&head);
    if (tag != PB_LEN(PB_TRACE_PACKET))
        return trk_fail_at(err, TRK_E_CORRUPT, r->file, r->offset,
                           "a packet starts with the byte 0x0a, but here is 0x%02x", tag);
    if (len > PB_LONGEST_PACKET || (head.failed && head.len > TRK_LONGEST_NUM))
        return trk_fail_at(err, TRK_E_CORRUPT, r->file, r->offset,
                           "the packet is longer than the limit of %d MiB",
                           PB_LONGEST_PACKET >> 20);
    TRK_TRY(trk_source_need(source, head.pos + len, err));
    if (head.failed || trk_source_left(source) < head.pos + len)
        return trk_fail_at(err, TRK_E_TRUNCATED, r->file, r->offset,
                           "the file ends inside this packet");
    *bytes = (trk_cursor){ .data = source->data + source->pos + head.pos, .len = len };
    source->pos += head.pos + len;
    return TRK_OK;
}

/* A salvage goes on after a packet whose length is sound, and otherwise keeps what came before. */
trk_status trk_pb_read_packets(pb_reader *r, trk_source *source, trk_error *err)
{
    trk_context *ctx = r->input.ctx;
    trk_cursor bytes;
    trk_status st;

    while ((st = next_packet(r, source, &bytes, err)) == TRK_OK)
        if (read_packet(r, source, bytes, err) != TRK_OK && !trk_salvages(ctx, err))
            return TRK_ERROR;
    return st == TRK_END || (r->first <= r->last && trk_salvages(ctx, err)) ? TRK_OK : TRK_ERROR;
}
