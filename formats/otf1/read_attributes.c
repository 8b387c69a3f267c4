/* The attributes of an event: the record's key-value pairs, and its carried fields. */
#include "formats/otf1/hex.h"
#include "formats/otf1/stream.h"
#include "lib/model/placeholder.h"

uint32_t trk_otf1_late(otf1_stream *s, trk_table table, uint64_t id, const char *name)
{
    otf1_reader *r = s->reader;
    uint32_t ref = TRK_NONE;

    s->failed |=
        (!s->scanning && trk_placeholder_scan_now(&r->scan, s->err) != TRK_OK) ||
        trk_late_add(r->input.defs, table, id, name ? name : trk_name_missing(table, id).text, &ref,
                     s->err) != TRK_OK;
    return ref;
}

static void add_attribute(otf1_stream *s, uint64_t ref, uint64_t type, uint64_t value)
{
    s->batch->failed |= !(trk_vec_push(&s->attributes, ref) && trk_vec_push(&s->attributes, type) &&
                          trk_vec_push(&s->attributes, value));
}

const uint64_t *trk_otf1_pending(const otf1_stream *s, uint32_t attribute)
{
    for (size_t i = 0; i + TRK_ATTR_WORDS <= s->attributes.count; i += TRK_ATTR_WORDS)
        if (s->attributes.items[i + TRK_ATTR_REF] == attribute)
            return &s->attributes.items[i + TRK_ATTR_VALUE];
    return NULL;
}

/* Adds a line of a byte array to s->bytes. True if it was the last. */
static bool collect_bytes(otf1_stream *s, const otf1_record *pair)
{
    trk_substr digits = pair->strings[OTF1_TEXT];

    for (size_t i = 0; i + 1 < digits.len; i += 2) {
        uint64_t two = trk_load((const uint8_t *)digits.at + i, 2, false);
        uint8_t byte = (uint8_t)otf1_pack(otf1_nibbles(two), 2);
        if (byte >= ' ' && byte <= '~' && byte != '%')
            trk_buf_char(&s->bytes, (char)byte);
        else
            trk_buf_printf(&s->bytes, "%%%02x", byte);
    }
    s->batch->failed |= s->bytes.failed;
    return pair->at[OTF1_BYTES] <= digits.len / 2;
}

static uint64_t number_of(const otf1_record *pair)
{
    uint64_t type = pair->at[OTF1_TYPE], value;
    uint64_t sign = (uint64_t)1 << (trk_otf1_key_widths[type] - 1);

    otf1_get_hex16(pair->strings[OTF1_TEXT].at, &value);
    value &= 2 * sign - 1;
    return type % 2 && type < OTF1_KEY_FLOAT ? (value ^ sign) - sign : value;
}

/* An attribute has the one type of its definition. */
void trk_otf1_take_pair(otf1_stream *s, const otf1_record *record)
{
    uint32_t key = otf1_position(&s->reader->catalog, OTF1_DEF_KEY, record->at[OTF1_ID]);
    const otf1_entry *entry = otf1_at(&s->reader->catalog, OTF1_DEF_KEY, key);
    uint64_t type = record->at[OTF1_TYPE];

    if (type == OTF1_KEY_BYTES && !collect_bytes(s, record))
        return;
    if (!entry || entry->type != type || type >= OTF1_KEY_TYPES || trk_otf1_pending(s, key))
        s->lost[OTF1_LOST_PAIR]++;
    else if (type == OTF1_KEY_BYTES)
        add_attribute(s, key, TRK_TYPE_STRING,
                      trk_otf1_late(s, TRK_STRINGS, 0, trk_buf_string(&s->bytes)));
    else
        add_attribute(s, key, trk_otf1_key_types[type], number_of(record));
    s->bytes.len = 0;
}

uint32_t trk_otf1_comm(const otf1_reader *r, uint64_t group)
{
    uint32_t position = otf1_position(&r->catalog, OTF1_DEF_GROUP, group);

    if (position != TRK_NONE)
        return r->comm_of[position];
    return group ? TRK_NONE : r->all_comm;
}

static uint32_t reference(otf1_stream *s, trk_table table, uint64_t id)
{
    const otf1_catalog *catalog = &s->reader->catalog;

    if (table == TRK_LOCATIONS) {
        uint32_t location = otf1_position(catalog, OTF1_DEF_PROCESS, id);
        s->lost[OTF1_LOST_PEER] += location == TRK_NONE;
        return location;
    }

    uint32_t ref =
        table == TRK_COMMS
            ? trk_otf1_comm(s->reader, id)
            : otf1_position(catalog, table == TRK_IO_FILES ? OTF1_DEF_FILE : OTF1_DEF_SOURCE, id);
    return ref == TRK_NONE ? trk_otf1_late(s, table, id, NULL) : ref;
}

void trk_otf1_carry(otf1_stream *s, const otf1_record *record, unsigned slots)
{
    for (; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        uint8_t type = trk_otf1_carriers[slot].type;
        trk_table table = trk_type_table(type);
        uint64_t value =
            table == TRK_NO_TABLE ? record->at[slot] : reference(s, table, record->at[slot]);
        if (table == TRK_NO_TABLE || value != TRK_NONE)
            add_attribute(s, s->reader->first_carrier + slot, type, value);
    }
}

void trk_otf1_carry_set(otf1_stream *s, const otf1_record *record, unsigned slots)
{
    for (otf1_slot slot = 0; slots >> slot; slot++)
        if (record->at[slot])
            trk_otf1_carry(s, record, slots & 1u << slot);
}

void trk_otf1_add_event(otf1_stream *s, const otf1_record *record, trk_event_kind kind,
                        const uint64_t *fields, size_t field_words)
{
    if (record->at[OTF1_SOURCE])
        trk_otf1_carry(s, record, OTF1_SLOT(SOURCE));
    trk_batch_add(s->batch, s->time, s->process->location, kind,
                  (trk_payload){ fields, field_words, s->attributes.items,
                                 s->attributes.count / TRK_ATTR_WORDS });
    s->attributes.count = 0;
}

void trk_otf1_add_generic(otf1_stream *s, const otf1_record *record)
{
    trk_otf1_carry_set(s, record, ((1u << OTF1_CARRIED_COUNT) - 1) & ~OTF1_SLOT(SOURCE));
    otf1_emit(s, record, TRK_EV_PARAMETER_STRING, OTF1_RECORD_REF,
              s->reader->keywords[record->kind]);
}
