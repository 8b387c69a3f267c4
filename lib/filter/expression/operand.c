#include "lib/filter/expression/operand.h"

#include "lib/base/number.h"
#include "lib/calls/stack.h"
#include "lib/model/placeholder.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"
#include "lib/model/spelling.h"

static const trk_datum missing = { .type = TRK_IS_MISSING };

static trk_datum whole_if(bool defined, trk_i128 value)
{
    return (trk_datum){ defined ? TRK_IS_WHOLE : TRK_IS_MISSING, .whole = value };
}

bool trk_spells_id(const trk_defs *defs, trk_table table, uint64_t ref, const char *text)
{
    uint64_t id;

    return table != TRK_STRINGS && *text++ == '#' && trk_parse_u64(&text, &id) && !*text &&
           id == trk_shown_id(defs, table, ref);
}

static trk_datum typed_datum(uint64_t type, uint64_t bits)
{
    if (trk_type_table(type) != TRK_NO_TABLE)
        return trk_reference_datum(trk_type_table(type), bits);
    if (trk_type_is_real(type))
        return (trk_datum){ TRK_IS_REAL, .real = trk_plain_double((uint64_t[]){ type, bits }) };
    return whole_if(true, trk_type_is_signed(type) ? (trk_i128)(int64_t)bits : (trk_i128)bits);
}

static trk_datum field_datum(const trk_defs *defs, const trk_schema *schema, trk_walk walk,
                             const uint64_t *words)
{
    uint64_t word = words[walk.at];

    switch (walk.field->type) {
    case TRK_F_REF:
        return trk_reference_datum(walk.field->of, word);
    case TRK_F_U32:
    case TRK_F_RANK:
        return whole_if(word != UINT32_MAX, word);
    case TRK_F_I64:
        return whole_if((int64_t)word != INT64_MIN, (int64_t)word);
    case TRK_F_ENUM:
    case TRK_F_FLAGS:
        return (trk_datum){ TRK_IS_NAMED, .whole = word, .field = walk.field };
    case TRK_F_TEXT:
        return (trk_datum){ TRK_IS_TEXT, .text = trk_defs_text(defs, word) };
    case TRK_F_VALUE:
        return typed_datum(word, words[walk.at + 1]);
    case TRK_F_SAMPLE:
        return typed_datum(trk_sample_type(word & UINT8_MAX), words[walk.at + 1]);
    case TRK_F_MEMBER:
        if (trk_walk_table(schema, walk, words) != TRK_NO_TABLE)
            return trk_reference_datum(trk_walk_table(schema, walk, words), word);
        return whole_if(true, word);
    default:
        return whole_if(word != UINT64_MAX, word);
    }
}

/* A rank that a path follows stands for its location. */
static trk_datum rank_datum(const trk_operand *operand, const trk_defs *defs, const trk_subject *s,
                            trk_field_place place)
{
    const uint64_t *words = s->payload.fields;
    uint64_t rank = words[place.at];

    if (place.form == TRK_AS_STORED && !operand->path_length)
        return whole_if(rank < TRK_ROOT_THIS_GROUP, rank);

    uint32_t comm = trk_rank_comm(defs, &trk_event_schema[s->kind], place.field, words);
    uint32_t peer = trk_rank_location(defs->ranks, comm, s->location, rank);
    if (place.form == TRK_AS_STORED)
        return trk_reference_datum(TRK_LOCATIONS, peer);
    if (peer == TRK_NONE)
        return missing;
    /* As the other end has it, so that both ends of a message get one verdict. */
    rank = trk_location_rank(defs->ranks, comm, peer, s->location);
    if (!operand->path_length)
        return whole_if(rank != TRK_NONE, rank);
    return trk_reference_datum(TRK_LOCATIONS, trk_rank_location(defs->ranks, comm, peer, rank));
}

static trk_datum event_field(const trk_operand *operand, const trk_defs *defs, const trk_subject *s)
{
    trk_field_place place = operand->places[s->kind];

    if (!place.field || place.at >= s->payload.field_words)
        return missing;
    if (place.field->type == TRK_F_RANK)
        return rank_datum(operand, defs, s, place);
    if (place.form == TRK_AS_CONTEXT_REGION)
        return trk_reference_datum(TRK_REGIONS,
                                   trk_context_region(defs, s->payload.fields[place.at]));
    return field_datum(defs, &trk_event_schema[s->kind], (trk_walk){ place.field, place.at },
                       s->payload.fields);
}

static trk_datum sample(const trk_operand *operand, const trk_defs *defs, const trk_subject *s)
{
    for (size_t i = 0; s->kind == TRK_EV_METRIC && i < trk_plain_samples(s->payload); i++) {
        uint32_t member = trk_plain_member(defs, s->payload, i);
        const uint64_t *typed = s->payload.fields + TRK_METRIC_VALUES + 2 * i;
        if (member < trk_defs_count(defs, TRK_METRIC_MEMBERS) && operand->named[member])
            return typed_datum(trk_sample_type(typed[0] & UINT8_MAX), typed[1]);
    }
    return missing;
}

static trk_datum attribute(const trk_operand *operand, const trk_defs *defs, trk_payload event)
{
    for (size_t i = 0; i < event.attribute_count; i++) {
        const uint64_t *words = event.attributes + i * TRK_ATTR_WORDS;
        if (words[TRK_ATTR_REF] < trk_defs_count(defs, TRK_ATTRIBUTES) &&
            operand->named[words[TRK_ATTR_REF]])
            return typed_datum(words[TRK_ATTR_TYPE], words[TRK_ATTR_VALUE]);
    }
    return missing;
}

static trk_datum world_rank(const trk_defs *defs, size_t location)
{
    uint32_t rank = defs->ranks->processes[defs->ranks->process_of[location]].rank;

    return whole_if(rank != TRK_NONE, rank);
}

trk_datum trk_operand_start(const trk_operand *operand, const trk_defs *defs, const trk_subject *s)
{
    trk_datum found;

    switch (operand->origin) {
    case TRK_FROM_KIND:
        return (trk_datum){ TRK_IS_KIND, .whole = s->kind };
    case TRK_FROM_TIME:
        return whole_if(true, s->time);
    case TRK_FROM_SECONDS:
        return whole_if(true, (trk_i128)s->time - defs->clock.start);
    case TRK_FROM_LOCATION:
        return trk_reference_datum(TRK_LOCATIONS, s->location);
    case TRK_FROM_RANK:
        return world_rank(defs, s->location);
    case TRK_FROM_THREAD:
        return whole_if(true, defs->ranks->thread_of[s->location]);
    case TRK_FROM_DURATION:
        return whole_if(s->depth, s->duration);
    case TRK_FROM_DEPTH:
        return whole_if(s->depth, s->depth);
    case TRK_FROM_FIELD:
        return event_field(operand, defs, s);
    case TRK_FROM_MEMBER:
        return sample(operand, defs, s);
    default:
        found = attribute(operand, defs, s->payload);
        return found.type == TRK_IS_MISSING ? attribute(operand, defs, s->leave) : found;
    }
}

static trk_datum take_step(const trk_defs *defs, trk_table table, uint64_t ref, trk_name_part step)
{
    const trk_def *def = trk_defs_get(defs, table, ref);
    const trk_schema *schema = &trk_def_schema[def->kind];
    trk_walk walk = trk_schema_field(schema, step.name);
    bool placed = table == TRK_LOCATIONS && ref < trk_defs_count(defs, table);

    if (walk.field) {
        walk.at += step.index * trk_schema_repeat_words(schema);
        return walk.at < def->count ? field_datum(defs, schema, walk, def->words) : missing;
    }
    if (placed && strcmp(step.name, "rank") == 0)
        return world_rank(defs, ref);
    if (placed && strcmp(step.name, "thread") == 0)
        return whole_if(true, defs->ranks->thread_of[ref]);
    return whole_if(strcmp(step.name, "id") == 0, trk_shown_id(defs, table, ref));
}

trk_datum trk_operand_follow(const trk_operand *operand, const trk_defs *defs, trk_datum datum)
{
    for (size_t i = 0; i < operand->path_length; i++) {
        if (datum.type != TRK_IS_REFERENCE || datum.table == TRK_STRINGS)
            return missing;
        datum = take_step(defs, datum.table, (uint64_t)datum.whole, operand->path[i]);
    }
    return datum;
}
