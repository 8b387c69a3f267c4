/* The attributes of an event: key-value pairs, and fields that are laid over the record. */
#include "formats/otf1/event_writer.h"
#include "formats/otf1/hex.h"
#include "lib/model/ranks.h"

enum { BYTES_A_LINE = 100 };

uint32_t trk_otf1_process_id(const otf1_event_writer *o, uint64_t location)
{
    const otf1_writer *w = o->writer;

    return location < trk_defs_count(w->defs, TRK_LOCATIONS) ? w->process_ids[location] : 0;
}

uint32_t trk_otf1_group_id(const otf1_event_writer *o, uint64_t comm)
{
    otf1_writer *w = o->writer;
    const trk_ranks *ranks = w->defs->ranks;

    if (comm == TRK_NONE || comm == w->no_group)
        return 0;
    if (!trk_is_self(trk_comm_group(w->defs, comm)))
        return OTF1_FIRST_COMM - 1 + otf1_id(w->defs, TRK_COMMS, comm);
    o->usage->uses_self[o->location] = true;
    return OTF1_FIRST_SELF + ranks->process_of[o->location];
}

/* The slot that an attribute carries, or TRK_NONE. */
static uint32_t carried_slot(const otf1_writer *w, const uint64_t *attribute)
{
    uint64_t ref = attribute[TRK_ATTR_REF];
    uint32_t slot = ref < trk_defs_count(w->defs, TRK_ATTRIBUTES) ? w->slot_of[ref] : TRK_NONE;

    return slot != TRK_NONE && trk_otf1_carriers[slot].type == attribute[TRK_ATTR_TYPE] ? slot
                                                                                        : TRK_NONE;
}

unsigned trk_otf1_overlay(otf1_event_writer *o, trk_payload payload, uint64_t *at)
{
    unsigned carried = 0;

    for (size_t i = 0; i < payload.attribute_count; i++) {
        const uint64_t *attribute = payload.attributes + i * TRK_ATTR_WORDS;
        uint32_t slot = carried_slot(o->writer, attribute);
        trk_table table = trk_type_table(attribute[TRK_ATTR_TYPE]);
        uint64_t value = attribute[TRK_ATTR_VALUE];
        if (slot == TRK_NONE || (table != TRK_NO_TABLE && value == TRK_NONE))
            continue;
        if (table == TRK_LOCATIONS)
            value = trk_otf1_process_id(o, value);
        else if (table == TRK_COMMS)
            value = trk_otf1_group_id(o, value);
        else if (table != TRK_NO_TABLE)
            value = otf1_id(o->writer->defs, table, value);
        at[slot] = value;
        carried |= 1u << slot;
    }
    return carried;
}

/* The next byte of a string, in which the reader may have escaped some. */
static uint8_t take_byte(const char **text, bool escaped)
{
    const char *at = (*text)++;

    if (!escaped || *at != '%' || strspn(at + 1, "0123456789abcdef") < 2)
        return (uint8_t)*at;
    *text += 2;
    return (uint8_t)strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16);
}

static void put_bytes(otf1_event_writer *o, otf1_record pair, const char *text)
{
    bool escaped = o->writer->from_otf1;
    char digits[2 * BYTES_A_LINE + 8];

    for (const char *rest = text; *rest; pair.at[OTF1_BYTES]++)
        take_byte(&rest, escaped);
    while (*text) {
        size_t count = 0;
        for (; count < BYTES_A_LINE && *text; count++)
            otf1_put_digits(digits + 2 * count, take_byte(&text, escaped), 2);
        pair.strings[OTF1_TEXT] = (trk_substr){ digits, 2 * count };
        trk_otf1_format(&o->text, &pair);
        pair.at[OTF1_BYTES] -= count;
    }
}

/* False if no pair can hold it. */
static bool put_pair(otf1_event_writer *o, const uint64_t *attribute)
{
    const trk_defs *defs = o->writer->defs;
    uint32_t type = trk_otf1_key_type(attribute[TRK_ATTR_TYPE]);
    uint64_t value = attribute[TRK_ATTR_VALUE];
    otf1_record pair = {
        OTF1_PAIR,
        .at = { [OTF1_ID] = otf1_id(defs, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]),
                [OTF1_TYPE] = type },
    };
    char digits[24];

    if (type == TRK_NONE)
        return false;
    if (type == OTF1_KEY_BYTES) {
        put_bytes(o, pair, otf1_name(defs, value));
        return *otf1_name(defs, value);
    }
    value &= UINT64_MAX >> (64 - trk_otf1_key_widths[type]);
    pair.strings[OTF1_TEXT] =
        (trk_substr){ digits, (size_t)(otf1_put_hex(digits, value) - digits) };
    trk_otf1_format(&o->text, &pair);
    return true;
}

void trk_otf1_put_pairs(otf1_event_writer *o, trk_payload payload)
{
    for (size_t i = 0; i < payload.attribute_count; i++) {
        const uint64_t *attribute = payload.attributes + i * TRK_ATTR_WORDS;
        if (carried_slot(o->writer, attribute) == TRK_NONE && !put_pair(o, attribute))
            o->counts->lost[OTF1_LOST_ATTRIBUTE]++;
    }
}
