#include "lib/split/label.h"

#include <zlib.h>

#include "lib/io/path.h"
#include "lib/model/builder.h"
#include "lib/model/details.h"
#include "lib/model/packing.h"
#include "lib/model/ranks.h"
#include "lib/model/references.h"

#define LABEL_PROPERTY "tracekit::piece"

enum { VERSION = 1, BYTES_PER_PROPERTY = 16384, CHECKSUM_BYTES = 8 };

static uint64_t checksum(const char *bytes, size_t size)
{
    return crc32_z(0, (const Bytef *)bytes, size);
}

/* Strings and locations are found by their texts and their ids. */
static bool lists_origins(trk_table table)
{
    return table != TRK_STRINGS && table != TRK_LOCATIONS && table != TRK_DETAILS;
}

static bool is_label(const trk_defs *defs, const trk_def *def)
{
    return def->kind == TRK_DEF_LOCATION_PROPERTY &&
           def->words[TRK_PROPERTY_TYPE] == TRK_TYPE_STRING &&
           strcmp(trk_name_or_empty(defs, TRK_STRINGS, def->words[TRK_PROPERTY_NAME]),
                  LABEL_PROPERTY) == 0;
}

/* As runs of consecutive numbers, each a length and a start, and then 0. */
static void pack_origins(trk_buf *out, const uint32_t *origins, uint32_t count)
{
    for (uint32_t i = 0, length; i < count; i += length) {
        for (length = 1; i + length < count && origins[i + length] == origins[i] + length;)
            length++;
        trk_add_num(out, length);
        trk_add_num(out, origins[i]);
    }
    trk_add_num(out, 0);
}

static void add_properties(trk_defs *defs, const trk_buf *bytes)
{
    trk_buf text = { 0 };

    for (size_t at = 0; at < bytes->len; text.len = 0) {
        for (size_t end = TRK_MIN(at + BYTES_PER_PROPERTY, bytes->len); at < end; at++)
            trk_buf_printf(&text, "%02x", (uint8_t)bytes->data[at]);
        trk_build_property(&(trk_builder){ .defs = defs }, TRK_DEF_LOCATION_PROPERTY, 0,
                           LABEL_PROPERTY, TRK_TYPE_STRING,
                           trk_defs_add_string(defs, trk_buf_string(&text)));
    }
    defs->failed |= text.failed || bytes->failed;
    trk_buf_free(&text);
}

void trk_add_label(trk_piece_label *label, trk_defs *defs, size_t longest_event)
{
    uint32_t about = trk_defs_add_string(defs, "for tmerge --join");
    trk_buf bytes = { 0 };

    /* The trace that is split may be a piece itself, with a label of its own. */
    TRK_REMOVE_DETAILS(defs, def, is_label(defs, def));

    label->parameter =
        trk_defs_emit(defs, TRK_DEF_PARAMETER, trk_defs_count(defs, TRK_PARAMETERS),
                      trk_defs_add_string(defs, "tracekit::cut"), TRK_PARAMETER_IS_UINT64);
    label->attribute = trk_defs_count(defs, TRK_ATTRIBUTES);
    label->attribute_count = (uint32_t)(1 + (longest_event + 3) * TRK_LONGEST_NUM / 8);
    for (uint32_t i = 0; i < label->attribute_count; i++)
        trk_defs_emit(defs, TRK_DEF_ATTRIBUTE, label->attribute + i,
                      trk_defs_add_string(defs, i ? trk_pathf("tracekit::cut%u", i).text
                                                  : "tracekit::made_up"),
                      TRK_TYPE_UINT64, about);

    const uint64_t head[] = { VERSION,          label->run,           label->number,
                              label->count,     label->digest.events, label->digest.hash,
                              label->parameter, label->attribute,     label->attribute_count };
    for (size_t i = 0; i < TRK_COUNT(head); i++)
        trk_add_num(&bytes, head[i]);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        if (lists_origins(table))
            pack_origins(&bytes, label->origins.index_of[table], label->origins.counts[table]);
    if (label->number == 0)
        trk_pack_definitions(&bytes, label->whole);
    trk_buf_fixed(&bytes, checksum(bytes.data, bytes.len), CHECKSUM_BYTES);
    add_properties(defs, &bytes);
    trk_buf_free(&bytes);
}

static void collect_bytes(const trk_defs *defs, trk_buf *bytes)
{
    const trk_def_vec *details = &defs->tables[TRK_DETAILS];

    for (size_t i = 0; i < details->count; i++) {
        const trk_def *def = &details->items[i];
        const char *at = is_label(defs, def)
                             ? trk_name_or_empty(defs, TRK_STRINGS, def->words[TRK_PROPERTY_VALUE])
                             : "";
        for (; at[0] && at[1]; at += 2)
            trk_buf_char(bytes, (char)strtoul((const char[]){ at[0], at[1], 0 }, NULL, 16));
    }
}

/* A writer may have added definitions of its own, which have no origin. */
static bool unpack_origins(trk_cursor *c, trk_piece_label *label, trk_table table)
{
    uint32_t count = label->origins.counts[table] = trk_defs_count(label->piece, table), at = 0;
    uint32_t *origins = label->origins.index_of[table] = trk_nones(count);

    for (uint64_t length; origins && !c->failed && (length = trk_get_num(c));) {
        c->failed |= length > count - at;
        for (uint64_t origin = trk_get_num(c); !c->failed && length; length--)
            origins[at++] = (uint32_t)origin++;
    }
    return origins;
}

static trk_status unpack_label(trk_piece_label *label, trk_cursor *c, trk_defs **whole,
                               trk_error *err)
{
    label->run = trk_get_num(c);
    label->number = trk_get_num(c);
    label->count = trk_get_num(c);
    label->digest.events = trk_get_num(c);
    label->digest.hash = trk_get_num(c);
    label->parameter = (uint32_t)trk_get_num(c);
    label->attribute = (uint32_t)trk_get_num(c);
    label->attribute_count = (uint32_t)trk_get_num(c);
    c->failed |= label->number >= label->count || label->count > TRK_MAX_LOCATIONS ||
                 (uint64_t)label->attribute + label->attribute_count >
                     trk_defs_count(label->piece, TRK_ATTRIBUTES);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        if (lists_origins(table) && !unpack_origins(c, label, table))
            return trk_fail_memory(err);
    if (!whole || label->number || c->failed)
        return TRK_OK;
    if (!(*whole = trk_defs_new()))
        return trk_fail_memory(err);
    trk_unpack_definitions(c, *whole);

    trk_status st = c->failed ? TRK_OK : trk_defs_seal(*whole, err);
    if (c->failed || st != TRK_OK)
        trk_defs_free(*whole);
    return st;
}

bool trk_is_piece(const trk_defs *defs)
{
    const trk_def_vec *details = &defs->tables[TRK_DETAILS];

    for (size_t i = 0; i < details->count; i++)
        if (is_label(defs, &details->items[i]))
            return true;
    return false;
}

static trk_status check_label(trk_piece_label *label, const trk_buf *bytes, const char *name,
                              trk_defs **whole, trk_error *err)
{
    trk_cursor c = { .data = (const uint8_t *)bytes->data,
                     .len = bytes->len - TRK_MIN(bytes->len, CHECKSUM_BYTES) };

    if (!c.len || checksum(bytes->data, c.len) != trk_load(c.data + c.len, CHECKSUM_BYTES, false))
        return trk_fail(err, TRK_E_USAGE, "%s: its label, the property %s, is damaged", name,
                        LABEL_PROPERTY);
    if (trk_get_num(&c) != VERSION)
        return trk_fail(err, TRK_E_UNSUPPORTED, "%s: a later release of tsplit wrote this piece",
                        name);
    TRK_TRY(unpack_label(label, &c, whole, err));
    return c.failed ? trk_fail(err, TRK_E_USAGE,
                               "%s: its definitions have been changed since tsplit wrote it", name)
                    : TRK_OK;
}

trk_status trk_read_label(trk_piece_label *label, const trk_pipeline *piece, trk_defs **whole,
                          trk_error *err)
{
    trk_buf bytes = { 0 };

    label->piece = piece->input->defs;
    if (!trk_is_piece(label->piece))
        return trk_fail(err, TRK_E_USAGE, "%s is no piece that tsplit wrote as OTF2, trk or text",
                        piece->name);
    collect_bytes(label->piece, &bytes);

    trk_status st =
        bytes.failed ? trk_fail_memory(err) : check_label(label, &bytes, piece->name, whole, err);
    trk_buf_free(&bytes);
    return st;
}

bool trk_link_label(trk_piece_label *label)
{
    const trk_defs *piece = label->piece, *whole = label->whole;
    uint32_t *counts = label->origins.counts, **origins = label->origins.index_of;

    origins[TRK_STRINGS] = trk_nones(counts[TRK_STRINGS] = trk_defs_count(piece, TRK_STRINGS));
    origins[TRK_LOCATIONS] =
        trk_nones(counts[TRK_LOCATIONS] = trk_defs_count(piece, TRK_LOCATIONS));
    if (!origins[TRK_STRINGS] || !origins[TRK_LOCATIONS])
        return false;
    for (uint32_t i = 0; i < counts[TRK_STRINGS]; i++)
        origins[TRK_STRINGS][i] = trk_intern_find(
            &whole->strings, piece->strings.keys.items[i].bytes, piece->strings.keys.items[i].len);
    for (uint32_t i = 0; i < counts[TRK_LOCATIONS]; i++)
        origins[TRK_LOCATIONS][i] = trk_find_location(whole, trk_location_id(piece, i));
    return true;
}

static inline void restore_reference(void *self, trk_table table, uint64_t *ref)
{
    const trk_piece_label *label = self;
    uint32_t origin =
        *ref < label->origins.counts[table] ? label->origins.index_of[table][*ref] : TRK_NONE;

    *ref = origin < trk_defs_count(label->whole, table) ? origin : TRK_NONE;
}

/* A piece with some of the locations counts its ranks among those. */
static void restore_rank(const trk_piece_label *label, const trk_event *ev, uint64_t *fields)
{
    const trk_schema *schema = &trk_event_schema[trk_kind(ev)];
    const uint32_t *locations = label->origins.index_of[TRK_LOCATIONS];

    TRK_EACH_FIELD(walk, schema, trk_schema_fixed_words(schema)) {
        if (walk.field->type != TRK_F_RANK)
            continue;

        uint64_t comm = trk_rank_comm(label->piece, schema, walk.field, fields);
        uint32_t peer =
            trk_rank_location(label->piece->ranks, comm, trk_location(ev), fields[walk.at]);
        restore_reference((void *)label, TRK_COMMS, &comm);
        if (peer != TRK_NONE && locations[peer] != TRK_NONE)
            fields[walk.at] = trk_location_rank(label->whole->ranks, comm,
                                                locations[trk_location(ev)], locations[peer]);
    }
}

void trk_restore_event(const trk_piece_label *label, trk_batch *batch, trk_event *ev)
{
    if (trk_is_wide(ev) &&
        label->origins.counts[TRK_LOCATIONS] < trk_defs_count(label->whole, TRK_LOCATIONS))
        restore_rank(label, ev, trk_fields(batch, ev));
    trk_visit_event(batch, ev, restore_reference, (void *)label);
    trk_set_location(ev, label->origins.index_of[TRK_LOCATIONS][trk_location(ev)]);
}

/* Makes room for an event with these sizes, and returns the place of its fields, or NULL. */
static uint64_t *add_wide(trk_batch *to, trk_event at, trk_event_kind kind, uint64_t sizes)
{
    size_t first = to->arena.count;

    if (!trk_batch_reserve(to, 1, trk_wide_words(sizes)))
        return NULL;
    to->events[to->count++] =
        (trk_event){ at.time, trk_event_head(trk_location(&at), kind) | TRK_WIDE, (uint32_t)first };
    to->arena.count += trk_wide_words(sizes);
    to->arena.items[first] = sizes;
    return to->arena.items + first + 1;
}

static uint64_t *put_attribute(uint64_t *at, uint32_t attribute, uint64_t value)
{
    at[TRK_ATTR_REF] = attribute;
    at[TRK_ATTR_TYPE] = TRK_TYPE_UINT64;
    at[TRK_ATTR_VALUE] = value;
    return at + TRK_ATTR_WORDS;
}

void trk_add_made_up(const trk_piece_label *label, trk_batch *to, const trk_batch *from,
                     const trk_event *ev)
{
    uint64_t region;
    trk_payload old = trk_event_payload(from, ev, &region);
    size_t words = old.field_words + old.attribute_count * TRK_ATTR_WORDS;
    uint64_t *fields =
        add_wide(to, *ev, trk_kind(ev), trk_wide_sizes(old.field_words, old.attribute_count + 1));

    if (fields)
        put_attribute((uint64_t *)memcpy(fields, old.fields, words * sizeof *fields) + words,
                      label->attribute, 1);
}

/* The bytes are numbers: the kind, the ticks before the carrier, the counts of the fields' words
 * and of the attributes, and all their words. Eight of them are a value, the first the lowest. */
void trk_add_carrier(const trk_piece_label *label, trk_batch *to, trk_event at,
                     const trk_batch *from, const trk_event *ev, trk_buf *bytes)
{
    uint64_t region;
    trk_payload payload = trk_event_payload(from, ev, &region);

    bytes->len = 0;
    trk_add_num(bytes, trk_kind(ev));
    trk_add_num(bytes, at.time - ev->time);
    trk_add_num(bytes, payload.field_words);
    trk_add_num(bytes, payload.attribute_count);
    for (size_t i = 0; i < payload.field_words + payload.attribute_count * TRK_ATTR_WORDS; i++)
        trk_add_num(bytes, payload.fields[i]);
    to->failed |= bytes->failed;

    size_t values = (bytes->len + 7) / 8;
    uint64_t *words =
        to->failed ? NULL
                   : add_wide(to, at, TRK_EV_PARAMETER_UNSIGNED_INT, trk_wide_sizes(2, values - 1));
    for (size_t i = 0; words && i < values; i++) {
        uint64_t value = 0;
        for (size_t k = TRK_MIN(8 * i + 8, bytes->len); k > 8 * i; k--)
            value = value << 8 | (uint8_t)bytes->data[k - 1];
        if (i) {
            words = put_attribute(words, label->attribute + (uint32_t)i, value);
        } else {
            *words++ = label->parameter;
            *words++ = value;
        }
    }
}

static bool unpack_carrier(const trk_piece_label *label, trk_batch *to, trk_event at,
                           trk_payload carrier, trk_buf *bytes)
{
    bytes->len = 0;
    trk_buf_fixed(bytes, carrier.fields[TRK_PARAM_VALUE], 8);
    for (size_t i = 0; i < carrier.attribute_count; i++)
        trk_buf_fixed(bytes, carrier.attributes[i * TRK_ATTR_WORDS + TRK_ATTR_VALUE], 8);
    to->failed |= bytes->failed;

    trk_cursor c = { .data = (const uint8_t *)bytes->data, .len = bytes->len };
    uint64_t kind = trk_get_num(&c);
    at.time -= trk_get_num(&c);

    uint64_t field_words = trk_get_num(&c), attributes = trk_get_num(&c);
    if (kind >= TRK_EV_COUNT || field_words > c.len || attributes > c.len)
        return to->failed;
    trk_set_location(&at, label->origins.index_of[TRK_LOCATIONS][trk_location(&at)]);

    uint64_t *words =
        add_wide(to, at, (trk_event_kind)kind, trk_wide_sizes(field_words, attributes));
    if (!words)
        return true;
    for (size_t i = 0; i < field_words + attributes * TRK_ATTR_WORDS; i++)
        words[i] = trk_get_num(&c);
    if (c.failed || !trk_accept_event(label->whole, NULL, (trk_event_kind)kind, words - 1))
        return false;
    if (trk_is_call((trk_event_kind)kind) && !attributes)
        to->events[to->count - 1] =
            (trk_event){ at.time, trk_event_head(trk_location(&at), (trk_event_kind)kind),
                         (uint32_t)*words };
    return true;
}

bool trk_add_original(const trk_piece_label *label, trk_batch *to, const trk_batch *from,
                      const trk_event *ev, trk_buf *bytes)
{
    uint64_t region;
    trk_payload payload = trk_event_payload(from, ev, &region);

    if (trk_kind(ev) == TRK_EV_PARAMETER_UNSIGNED_INT &&
        payload.fields[TRK_PARAM_REF] == label->parameter)
        return unpack_carrier(label, to, *ev, payload, bytes);
    for (size_t i = 0; i < payload.attribute_count; i++)
        if (payload.attributes[i * TRK_ATTR_WORDS + TRK_ATTR_REF] == label->attribute)
            return true;
    trk_batch_copy(to, from, ev);
    if (!to->failed)
        trk_restore_event(label, to, &to->events[to->count - 1]);
    return true;
}
