/* Things that one event opens, others use and another closes: teams, tasks, locks, I/O handles. */
#include "lib/analysis/check/checker.h"

typedef enum { ON_LOCATION, IN_PROCESS, IN_TRACE } scope;

typedef enum {
    FORK,
    TEAM,
    THREAD_LIFE,
    THREAD_START,
    THREAD_JOIN,
    TASK,
    OMP_TASK,
    LOCK,
    HANDLE,
    OPERATION,
    PROGRAM
} span_type;

static const struct {
    trk_fault fault;
    scope scope;
    const char *opening, *closing; /* no closing: it may stay open */
} types[] = {
    [FORK] = { TRK_FAULT_FORK_JOIN, ON_LOCATION, "fork", "join" },
    [TEAM] = { TRK_FAULT_TEAM, ON_LOCATION, "begin", "end" },
    [THREAD_LIFE] = { TRK_FAULT_THREAD, ON_LOCATION, "thread_begin", "thread_end" },
    [THREAD_START] = { TRK_FAULT_THREAD, IN_TRACE, "thread_create", "thread_begin" },
    [THREAD_JOIN] = { TRK_FAULT_THREAD, IN_TRACE, "thread_end", NULL },
    [TASK] = { TRK_FAULT_TASK, IN_PROCESS, "creation", "completion" },
    [OMP_TASK] = { TRK_FAULT_TASK, IN_PROCESS, "creation", "completion" },
    [LOCK] = { TRK_FAULT_LOCK, IN_PROCESS, "acquisition", "release" },
    [HANDLE] = { TRK_FAULT_IO_HANDLE, IN_PROCESS, "open handle", NULL },
    [OPERATION] = { TRK_FAULT_IO_OPERATION, IN_PROCESS, "begin", "completion" },
    [PROGRAM] = { TRK_FAULT_PROGRAM, IN_PROCESS, "program_begin", "program_end" },
};

enum { CLOSES = -1, USES = 0, OPENS = 1 };

typedef struct {
    uint8_t type;
    int8_t effect;
    uint8_t key; /* the words that tell one span from another, as bits; 0 ends a list */
} role;

enum { W0 = 1, W1 = 2, W2 = 4, W4 = 16, NO_KEY = 128 };

#define ROLES(kind, ...) [TRK_EV_##kind] = { __VA_ARGS__ }
#define USES_HANDLE      \
    {                    \
        HANDLE, USES, W0 \
    }

/* clang-format off */
static const role roles[TRK_EV_COUNT][2] = {
    ROLES(OMP_FORK, { FORK, OPENS, NO_KEY }),
    ROLES(OMP_JOIN, { FORK, CLOSES, NO_KEY }),
    ROLES(THREAD_FORK, { FORK, OPENS, W0 }),
    ROLES(THREAD_JOIN, { FORK, CLOSES, W0 }),
    ROLES(THREAD_TEAM_BEGIN, { TEAM, OPENS, W0 }),
    ROLES(THREAD_TEAM_END, { TEAM, CLOSES, W0 }),
    ROLES(THREAD_CREATE, { THREAD_START, OPENS, W0 | W1 }),
    ROLES(THREAD_BEGIN, { THREAD_START, CLOSES, W0 | W1 }, { THREAD_LIFE, OPENS, NO_KEY }),
    ROLES(THREAD_END, { THREAD_JOIN, OPENS, W0 | W1 }, { THREAD_LIFE, CLOSES, NO_KEY }),
    ROLES(THREAD_WAIT, { THREAD_JOIN, CLOSES, W0 | W1 }),
    ROLES(THREAD_TASK_CREATE, { TASK, OPENS, W0 | W1 | W2 }),
    ROLES(THREAD_TASK_SWITCH, { TASK, USES, W0 | W1 | W2 }),
    ROLES(THREAD_TASK_COMPLETE, { TASK, CLOSES, W0 | W1 | W2 }),
    ROLES(OMP_TASK_CREATE, { OMP_TASK, OPENS, W0 }),
    ROLES(OMP_TASK_SWITCH, { OMP_TASK, USES, W0 }),
    ROLES(OMP_TASK_COMPLETE, { OMP_TASK, CLOSES, W0 }),
    ROLES(THREAD_ACQUIRE_LOCK, { LOCK, OPENS, W0 | W1 | W2 }),
    ROLES(THREAD_RELEASE_LOCK, { LOCK, CLOSES, W0 | W1 | W2 }),
    ROLES(OMP_ACQUIRE_LOCK, { LOCK, OPENS, W0 | W1 }),
    ROLES(OMP_RELEASE_LOCK, { LOCK, CLOSES, W0 | W1 }),
    ROLES(IO_CREATE_HANDLE, { HANDLE, OPENS, W0 }),
    ROLES(IO_DUPLICATE_HANDLE, USES_HANDLE, { HANDLE, OPENS, W1 }),
    ROLES(IO_DESTROY_HANDLE, { HANDLE, CLOSES, W0 }),
    ROLES(IO_SEEK, USES_HANDLE),
    ROLES(IO_CHANGE_STATUS_FLAGS, USES_HANDLE),
    ROLES(IO_ACQUIRE_LOCK, USES_HANDLE),
    ROLES(IO_RELEASE_LOCK, USES_HANDLE),
    ROLES(IO_TRY_LOCK, USES_HANDLE),
    ROLES(IO_OPERATION_BEGIN, USES_HANDLE, { OPERATION, OPENS, W0 | W4 }),
    ROLES(IO_OPERATION_TEST, { OPERATION, USES, W0 | W1 }),
    ROLES(IO_OPERATION_ISSUED, { OPERATION, USES, W0 | W1 }),
    ROLES(IO_OPERATION_COMPLETE, { OPERATION, CLOSES, W0 | W2 }),
    ROLES(IO_OPERATION_CANCELLED, { OPERATION, CLOSES, W0 | W1 }),
    ROLES(PROGRAM_BEGIN, { PROGRAM, OPENS, NO_KEY }),
    ROLES(PROGRAM_END, { PROGRAM, CLOSES, NO_KEY }),
};
/* clang-format on */

/* With no openings left it is an orphan: a use or a closing that waits until the time moves on,
 * because its opening may stand at the same time on a location that sorts later. */
typedef struct trk_span {
    uint64_t hash;
    trk_spot spot; /* of the oldest opening, or of the orphan */
    int64_t openings;
    uint32_t handle; /* or TRK_NONE */
    uint8_t type, kind;
} span;

static uint64_t hash_key(const trk_checker *c, role r, const trk_event *ev, const uint64_t *fields)
{
    uint64_t owner = types[r.type].scope == ON_LOCATION ? trk_location(ev)
                     : types[r.type].scope == IN_PROCESS
                         ? c->defs->ranks->process_of[trk_location(ev)]
                         : 0;
    uint64_t hash = trk_hash_u64(owner << 8 | r.type);

    for (unsigned word = 0; word < 5; word++)
        if (r.key >> word & 1)
            hash = trk_hash_u64(trk_hash_u64(hash) ^ fields[word]);
    return hash;
}

static void report(trk_checker *c, const span *s)
{
    trk_fault fault = types[s->type].fault;
    bool named = s->handle != TRK_NONE;

    if (trk_check_count(c, fault, s->spot, (uint64_t)TRK_MAX(llabs(s->openings), 1)))
        trk_check_place(c, fault, s->spot, "%s%s%s has no %s", trk_event_schema[s->kind].name,
                        named ? " of " : "",
                        named ? trk_label_def(c->defs, TRK_IO_HANDLES, s->handle).text : "",
                        s->openings > 0 ? types[s->type].closing : types[s->type].opening);
}

static void remove_span(trk_checker *c, span *s)
{
    const span *last = &c->spans.items[--c->spans.count];

    *trk_map_find(&c->span_of, last->hash) = (uint64_t)(s - c->spans.items);
    trk_map_remove(&c->span_of, s->hash);
    *s = *last;
}

/* The implicit task, a thread that nobody made or waits for, and a handle that was open before the
 * trace began, which processes may share. */
static bool is_exempt(const trk_checker *c, role r, const uint64_t *fields)
{
    const trk_def *handle;

    switch (r.type) {
    case TASK:
        return fields[TRK_TASK_GENERATION] == 0;
    case OMP_TASK:
        return (uint32_t)fields[0] == 0;
    case THREAD_START:
    case THREAD_JOIN:
        return fields[TRK_THREAD_SEQUENCE] == UINT64_MAX ||
               fields[TRK_THREAD_CONTINGENT] == TRK_NONE;
    case HANDLE:
        handle = trk_defs_get(c->defs, TRK_IO_HANDLES, fields[r.key == W1]);
        return !handle || handle->placeholder ||
               handle->words[TRK_HANDLE_FLAGS] & TRK_IO_HANDLE_FLAG_PRE_CREATED;
    default:
        return false;
    }
}

static void play(trk_checker *c, role r, const trk_event *ev, const uint64_t *fields)
{
    span now = { .hash = hash_key(c, r, ev, fields),
                 .spot = trk_spot_of(ev),
                 .openings = r.effect,
                 .handle = r.type == HANDLE || r.type == OPERATION ? (uint32_t)fields[0] : TRK_NONE,
                 .type = r.type,
                 .kind = (uint8_t)trk_kind(ev) };
    const uint64_t *found = trk_map_find(&c->span_of, now.hash);

    if (!found) {
        c->failed |= !trk_vec_reserve(&c->spans, 1) ||
                     !trk_map_put(&c->span_of, now.hash, c->spans.count) ||
                     !trk_vec_push(&c->spans, now);
        return;
    }

    span *s = &c->spans.items[*found];
    bool orphan = s->openings <= 0;
    if (orphan &&
        (s->spot.time != ev->time || (r.effect == OPENS && s->spot.location == trk_location(ev)))) {
        report(c, s);
        *s = now;
        return;
    }

    int64_t openings = s->openings + r.effect;
    if (orphan && openings > 0)
        *s = now;
    else if (openings == 0 && r.effect != USES)
        remove_span(c, s);
    else
        s->openings = openings;
}

void trk_check_span(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    const role *list = roles[trk_kind(ev)];
    const uint64_t *fields = trk_fields(batch, ev);

    for (size_t i = 0; i < 2 && list[i].key; i++)
        if (!is_exempt(c, list[i], fields))
            play(c, list[i], ev, fields);
}

void trk_check_spans_end(trk_checker *c)
{
    for (size_t i = 0; i < c->spans.count; i++)
        if (c->spans.items[i].openings <= 0 || types[c->spans.items[i].type].closing)
            report(c, &c->spans.items[i]);
}
