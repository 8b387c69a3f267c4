/* A field in an expression: where each kind of event has it, and its value in one event. */
#ifndef TRK_FILTER_EXPRESSION_OPERAND_H
#define TRK_FILTER_EXPRESSION_OPERAND_H

#include "lib/model/batch.h"
#include "lib/model/placeholder.h"

/* What an expression judges: an event, or a call in the form of its enter. */
typedef struct {
    trk_event_kind kind;
    uint32_t location;
    uint64_t time;
    trk_payload payload;
    /* Of a call. */
    trk_payload leave;
    uint64_t depth;    /* from 1; 0 for a leave without a call, which has no duration either */
    uint64_t duration; /* UINT64_MAX if it never ends */
} trk_subject;

typedef struct {
    enum {
        TRK_IS_MISSING,
        TRK_IS_WHOLE,
        TRK_IS_REAL,
        TRK_IS_NAMED, /* the number of an enumeration or of flags, which `field` spells */
        TRK_IS_KIND,
        TRK_IS_TEXT,
        TRK_IS_REFERENCE
    } type;
    trk_table table;
    union {
        trk_i128 whole; /* also of a name, a kind or a reference */
        double real;
        const char *text;
    };
    const trk_field *field;
} trk_datum;

/* The first part of an operand's name. */
typedef enum {
    TRK_FROM_KIND,
    TRK_FROM_TIME,
    TRK_FROM_SECONDS,
    TRK_FROM_LOCATION,
    TRK_FROM_RANK,
    TRK_FROM_THREAD,
    TRK_FROM_DURATION, /* this and the next only in a call */
    TRK_FROM_DEPTH,
    TRK_FROM_FIELD,
    TRK_FROM_MEMBER,
    TRK_FROM_ATTRIBUTE
} trk_origin;

/* Where a kind of event has a field. */
typedef struct {
    const trk_field *field; /* NULL if it has none */
    uint32_t at;
    /* Where the kind has the value in another form. */
    enum { TRK_AS_STORED, TRK_AS_OWN_RANK, TRK_AS_CONTEXT_REGION } form;
} trk_field_place;

/* A later part of the name, such as "group" or "member[2]". */
typedef struct {
    const char *name;
    uint32_t index;
} trk_name_part;

typedef struct {
    trk_origin origin;
    trk_field_place *places; /* of a field, by kind */
    bool *named;             /* by attribute or by member: it is the one that is meant */
    trk_name_part *path;
    size_t path_length;
} trk_operand;

/* What the first part of the name gives. */
trk_datum trk_operand_start(const trk_operand *operand, const trk_defs *defs,
                            const trk_subject *subject);

/* What the rest of the name makes of that. */
trk_datum trk_operand_follow(const trk_operand *operand, const trk_defs *defs, trk_datum datum);

static inline trk_datum trk_reference_datum(trk_table table, uint64_t ref)
{
    return (trk_datum){ ref == TRK_NONE ? TRK_IS_MISSING : TRK_IS_REFERENCE, table, .whole = ref };
}

/* Whether a text is trk_shown_id after a "#". */
bool trk_spells_id(const trk_defs *defs, trk_table table, uint64_t ref, const char *text);

#endif
