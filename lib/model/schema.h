/* The one description of every record kind, which codecs, remapping and comparison all walk.
 *
 * A record is an array of 64-bit words: one for each field, and two for a typed value. The last
 * fields of a kind may repeat, as often as the record's length says. */
#ifndef TRK_MODEL_SCHEMA_H
#define TRK_MODEL_SCHEMA_H

#include "lib/model/enums.h"
#include "lib/model/fields.h"
#include "lib/model/kinds.h"

typedef enum {
    TRK_F_U32,    /* UINT32_MAX means undefined */
    TRK_F_U64,    /* UINT64_MAX means undefined */
    TRK_F_I64,    /* two's complement */
    TRK_F_TIME,   /* a point in time, in ticks */
    TRK_F_ENUM,   /* 8 bits; `of` is the trk_enum */
    TRK_F_FLAGS,  /* 32 bits; `of` is the trk_enum */
    TRK_F_REF,    /* an index into the trk_table `of`, a late placeholder, or TRK_NONE */
    TRK_F_RANK,   /* 32 bits: a rank in the communicator that word number `of` leads to */
    TRK_F_TEXT,   /* an index into trk_defs.texts */
    TRK_F_MEMBER, /* a reference or a plain number, as the enum in word number `of` says */
    /* A TRK_TYPE and the value's bits. A signed value is sign-extended to 64 bits, a float is its
     * 32-bit pattern, and a reference is like a TRK_F_REF. */
    TRK_F_VALUE,
    TRK_F_SAMPLE /* the same for a metric, whose bits are never a reference */
} trk_field_type;

enum {
    TRK_REPEATS = 1, /* this field and all after it occur any number of times, together */
    TRK_DERIVED = 2  /* what the input declared; a writer measures it anew */
};

typedef struct {
    const char *name; /* NULL after a kind's last field */
    uint8_t type, of, flags;
} trk_field;

/* Classes of event kinds, as bits. */
enum {
    TRK_CLASS_REGION = 1 << 0,
    TRK_CLASS_MPI = 1 << 1,
    TRK_CLASS_P2P = 1 << 2,
    TRK_CLASS_COLLECTIVE = 1 << 3,
    TRK_CLASS_RMA = 1 << 4,
    TRK_CLASS_THREAD = 1 << 5,
    TRK_CLASS_TASK = 1 << 6,
    TRK_CLASS_LOCK = 1 << 7,
    TRK_CLASS_IO = 1 << 8,
    TRK_CLASS_METRIC = 1 << 9,
    TRK_CLASS_PARAMETER = 1 << 10,
    TRK_CLASS_SAMPLE = 1 << 11,
    TRK_CLASS_PROGRAM = 1 << 12,
    TRK_CLASS_MEASUREMENT = 1 << 13
};

enum { TRK_CLASS_COUNT = 14, TRK_MAX_FIELDS = 9 };

/* The things that one event opens and another closes. */
typedef enum {
    TRK_NO_FAMILY,
    TRK_FAMILY_REQUEST, /* one end of a message, or a non-blocking collective */
    TRK_FAMILY_COLLECTIVE,
    TRK_FAMILY_RMA_COLLECTIVE,
    TRK_FAMILY_RMA_TRANSFER,
    TRK_FAMILY_RMA_LOCK,
    TRK_FAMILY_TEAM, /* with the fork and the join around it */
    TRK_FAMILY_THREAD,
    TRK_FAMILY_TASK,
    TRK_FAMILY_LOCK,
    TRK_FAMILY_IO_OPERATION,
    TRK_FAMILY_IO_LOCK,
    TRK_FAMILY_PROGRAM,
    /* These have lifetimes. */
    TRK_FAMILY_COMM,
    TRK_FAMILY_WINDOW,
    TRK_FAMILY_IO_HANDLE,
    TRK_FAMILY_THREAD_START, /* from a thread's creation to its begin */
    TRK_FAMILY_THREAD_WAIT,  /* from its end to the wait for it */
    TRK_FAMILY_COUNT
} trk_family;

typedef enum {
    TRK_STANDS_ALONE,
    TRK_OPENS,
    TRK_CONTINUES,
    TRK_OBSERVES, /* like a test of a request, which the request can do without */
    TRK_CLOSES
} trk_effect;

/* What an event does to which thing. */
typedef struct {
    uint8_t family, effect;
    uint8_t key; /* a bit for each field that tells this thing from others of the family */
} trk_action;

typedef struct {
    const char *name;
    trk_field fields[TRK_MAX_FIELDS + 1];
    uint16_t classes; /* of an event */
    uint8_t table;    /* of a definition */
    /* An event group is the events of one process that stay or go together, such as a request with
     * its tests and its completion. */
    trk_action group;
    uint8_t opener; /* the kind that opens what this one acts on, or 0 if several can */
    /* A lifetime has a name by which events of any location refer to it, as an I/O handle has. */
    trk_action lifetime;
} trk_schema;

extern const trk_schema trk_event_schema[TRK_EV_COUNT];
extern const trk_schema trk_def_schema[TRK_DEF_COUNT];
extern const char *const trk_class_names[TRK_CLASS_COUNT]; /* by bit number */
extern const char *const trk_table_names[TRK_TABLE_COUNT]; /* singular, for messages */

/* Each of these covers both forms: with a calling context or a region, blocking or not. */
static inline bool trk_is_enter(trk_event_kind kind)
{
    return kind == TRK_EV_ENTER || kind == TRK_EV_CALLING_CONTEXT_ENTER;
}

static inline bool trk_is_leave(trk_event_kind kind)
{
    return kind == TRK_EV_LEAVE || kind == TRK_EV_CALLING_CONTEXT_LEAVE;
}

static inline bool trk_is_send(trk_event_kind kind)
{
    return kind == TRK_EV_MPI_SEND || kind == TRK_EV_MPI_ISEND;
}

static inline bool trk_is_receive(trk_event_kind kind)
{
    return kind == TRK_EV_MPI_RECV || kind == TRK_EV_MPI_IRECV;
}

static inline bool trk_has_envelope(trk_event_kind kind)
{
    return trk_is_send(kind) || trk_is_receive(kind);
}

static inline bool trk_is_grouped(trk_event_kind kind)
{
    return trk_event_schema[kind].group.family != TRK_NO_FAMILY;
}

static inline bool trk_is_task_switch(trk_event_kind kind)
{
    return kind == TRK_EV_THREAD_TASK_SWITCH || kind == TRK_EV_OMP_TASK_SWITCH;
}

/* The first field of an action's key, such as the id of a request. */
static inline uint64_t trk_key_field(trk_action action, const uint64_t *fields)
{
    return fields[__builtin_ctz(action.key)];
}

/* Whether an event refers to something that no event opens: an implicit task, or a thread that has
 * no number. */
static inline bool trk_names_nothing(trk_action action, const uint64_t *fields)
{
    if (action.family == TRK_FAMILY_TASK)
        return (uint32_t)fields[31 - __builtin_clz(action.key)] == 0;
    return action.family >= TRK_FAMILY_THREAD_START &&
           (fields[TRK_THREAD_CONTINGENT] == TRK_NONE || fields[TRK_THREAD_SEQUENCE] == UINT64_MAX);
}

static inline size_t trk_field_words(const trk_field *field)
{
    return field->type >= TRK_F_VALUE ? 2 : 1;
}

/* False for a field that repeats, and after the last one. */
static inline bool trk_is_fixed(const trk_field *field)
{
    return field->name && !(field->flags & TRK_REPEATS);
}

typedef struct {
    const trk_field *field;
    size_t at; /* the field's first word */
} trk_walk;

static inline void trk_walk_next(trk_walk *walk)
{
    const trk_field *field = walk->field;

    walk->at += trk_field_words(field);
    walk->field = field + 1;
    /* No kind starts with a repeating field, so this stays inside the row. */
    for (; !walk->field->name && field->flags & TRK_REPEATS; field--)
        if (!(field[-1].flags & TRK_REPEATS))
            walk->field = field;
}

/* Loops over the fields of a record of count words, with a trk_walk of the given name. */
#define TRK_EACH_FIELD(walk, schema, count) \
    for (trk_walk walk = { (schema)->fields, 0 }; (walk).at < (count); trk_walk_next(&(walk)))

/* The words before the repeating fields, and the words of one repetition, which may be 0. */
size_t trk_schema_fixed_words(const trk_schema *schema);
size_t trk_schema_repeat_words(const trk_schema *schema);

/* The first occurrence of the field of that name. Its `field` is NULL if there is none. */
trk_walk trk_schema_field(const trk_schema *schema, const char *name);

static inline bool trk_type_is_signed(uint64_t type)
{
    return type >= TRK_TYPE_INT8 && type <= TRK_TYPE_INT64;
}

static inline bool trk_type_is_real(uint64_t type)
{
    return type == TRK_TYPE_FLOAT || type == TRK_TYPE_DOUBLE;
}

/* The table that a typed value refers to, or TRK_NO_TABLE if it is a number. */
trk_table trk_type_table(uint64_t type);

/* The table that a field of this record refers to, or TRK_NO_TABLE. The reference is the field's
 * last word, at trk_walk_last(walk). */
trk_table trk_walk_table(const trk_schema *schema, trk_walk walk, const uint64_t *words);

static inline size_t trk_walk_last(trk_walk walk)
{
    return walk.at + trk_field_words(walk.field) - 1;
}

#endif
