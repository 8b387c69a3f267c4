/* The search for wait states, with a user's patterns among those of the table. */
#include <math.h>

#include "lib/analysis/waits/derive.h"
#include "lib/analysis/waits/workspace.h"
#include "lib/api/callback.h"
#include "lib/api/driver.h"
#include "lib/model/ranks.h"

typedef struct {
    trk_analysis *analysis;
    trk_pattern_fn *find;
    void *self;
} user_pattern;

struct trk_analysis {
    trk_driver *driver;
    trk_waits waits;
    trk_error failure;    /* the first mistake, or the error of a pattern */
    pthread_mutex_t lock; /* lets one pattern run at a time */
    bool started, done;
    trk_row row; /* the last that was asked for */
    uint32_t row_property, row_path;
};

static const user_pattern *pattern_of(const trk_instance *instance)
{
    return instance->waits->properties.items[instance->property].user;
}

trk_status trk_analysis_open(const char *path, const trk_config *config, trk_analysis **out,
                             trk_error *err)
{
    trk_analysis *analysis = calloc(1, sizeof *analysis);

    *out = NULL;
    if (!analysis)
        return trk_fail_memory(err);

    locale_t before = trk_enter_c_locale();
    trk_driver *d = analysis->driver = trk_driver_new(config, path, false, err);
    trk_status st = d ? trk_waits_init(&analysis->waits, d->pipeline.input->defs, err) : TRK_ERROR;
    analysis->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    analysis->row_property = TRK_NONE;
    if (st == TRK_OK)
        *out = analysis;
    else
        trk_analysis_close(analysis);
    trk_leave_locale(before);
    return st;
}

void trk_analysis_close(trk_analysis *analysis)
{
    if (!analysis)
        return;
    trk_waits_free(&analysis->waits);
    trk_driver_delete(analysis->driver);
    free(analysis);
}

static void call_user(trk_instance *instance)
{
    const user_pattern *pattern = pattern_of(instance);
    trk_analysis *a = pattern->analysis;
    trk_error err;

    pthread_mutex_lock(&a->lock);
    if (!a->failure.code) {
        trk_callback_begin(&err);
        if (trk_callback_end(pattern->find(pattern->self, instance, &err), "a pattern", &err) !=
            TRK_OK)
            trk_error_keep(&a->failure, &err);
    }
    instance->workspace->failed |= a->failure.code != TRK_E_NONE;
    pthread_mutex_unlock(&a->lock);
}

static trk_occasion occasion_of(const char *kind)
{
    static const char *const kinds[TRK_AT_COUNT] = { [TRK_AT_CALL] = "call",
                                                     [TRK_AT_MESSAGE] = "message",
                                                     [TRK_AT_COLLECTIVE] = "collective",
                                                     [TRK_AT_BARRIER] = "thread_barrier" };

    for (size_t i = 0; i < TRK_AT_COUNT; i++)
        if (kinds[i] && strcmp(kinds[i], kind) == 0)
            return (trk_occasion)i;
    return TRK_AT_NOTHING;
}

static trk_status add_pattern(user_pattern pattern, const char *name, const char *parent,
                              const char *kind, trk_error *err)
{
    trk_waits *w = &pattern.analysis->waits;
    uint32_t above = parent ? trk_waits_property(w, parent) : TRK_NONE;
    user_pattern *kept = trk_arena_alloc(&w->arena, sizeof *kept);

    if (!name || !kind || !pattern.find)
        return trk_fail(err, TRK_E_USAGE, "a pattern needs a name, a kind and a function");
    if (pattern.analysis->started)
        return trk_fail(err, TRK_E_USAGE, "the pattern '%s' comes after the run has begun", name);
    if (occasion_of(kind) == TRK_AT_NOTHING)
        return trk_fail(err, TRK_E_USAGE,
                        "'%s' is no kind of instance: expected call, message, collective or "
                        "thread_barrier",
                        kind);
    if (parent && (above == TRK_NONE || w->properties.items[above].unit != TRK_UNIT_SECONDS))
        return trk_fail(err, TRK_E_USAGE, "there is no property '%s' in seconds", parent);
    if (!kept)
        return trk_fail_memory(err);
    TRK_TRY(trk_waits_add_property(w, name, above, err));

    trk_property *property = &w->properties.items[w->properties.count - 1];
    *kept = pattern;
    property->on = (uint8_t)occasion_of(kind);
    property->pattern = call_user;
    property->user = kept;
    return TRK_OK;
}

void trk_analysis_add_pattern(trk_analysis *analysis, const char *name, const char *parent,
                              const char *kind, trk_pattern_fn *pattern, void *self)
{
    if (analysis && !analysis->failure.code)
        add_pattern((user_pattern){ analysis, pattern, self }, name, parent, kind,
                    &analysis->failure);
}

static trk_status run(trk_analysis *a, trk_error *err)
{
    TRK_TRY(trk_error_repeat(&a->failure, TRK_OK, err));
    if (a->started)
        return trk_fail(err, TRK_E_USAGE, "an analysis runs only once");
    a->started = true;

    trk_status st = trk_waits_run(&a->waits, &a->driver->pipeline, err);
    TRK_TRY(trk_error_repeat(&a->failure, TRK_OK, err));
    if (st == TRK_OK && !trk_row_init(&a->row, &a->waits, &a->waits.arena))
        st = trk_fail_memory(err);
    a->done = st == TRK_OK;
    trk_waits_note_warnings(&a->waits, &a->driver->ctx);
    return st;
}

trk_status trk_analysis_run(trk_analysis *analysis, trk_error *err)
{
    if (!analysis)
        return trk_fail(err, TRK_E_USAGE, "the analysis is not open");

    locale_t before = trk_enter_c_locale();
    trk_status st = trk_driver_conclude(analysis->driver, run(analysis, err), err);

    trk_leave_locale(before);
    return st;
}

const char *trk_analysis_property(const trk_analysis *analysis, size_t index)
{
    if (!analysis || index >= analysis->waits.properties.count)
        return NULL;
    return analysis->waits.properties.items[index].name;
}

static bool has_path(const trk_analysis *analysis, uint64_t path)
{
    return analysis && analysis->done && path < analysis->waits.paths.count;
}

const char *trk_analysis_region(const trk_analysis *analysis, uint64_t path)
{
    return has_path(analysis, path) ? trk_path_region(&analysis->waits, (uint32_t)path)->name
                                    : NULL;
}

uint64_t trk_analysis_caller(const trk_analysis *analysis, uint64_t path)
{
    uint32_t parent =
        has_path(analysis, path) ? trk_path_parent(&analysis->waits, (uint32_t)path) : TRK_NONE;

    return parent == TRK_NONE ? TRK_UNDEFINED : parent;
}

uint64_t trk_analysis_location(const trk_analysis *analysis, size_t index)
{
    if (!analysis || index >= analysis->waits.locations)
        return TRK_UNDEFINED;
    return trk_location_id(analysis->waits.defs, (uint32_t)index);
}

double trk_analysis_value(trk_analysis *analysis, const char *property, uint64_t path,
                          uint64_t location)
{
    if (!analysis || !analysis->done || !property)
        return NAN;

    const trk_waits *w = &analysis->waits;
    uint32_t number = trk_waits_property(w, property);
    uint32_t index = location == TRK_UNDEFINED ? TRK_NONE : trk_find_location(w->defs, location);

    if (number == TRK_NONE || (index == TRK_NONE && location != TRK_UNDEFINED) ||
        (!has_path(analysis, path) && path != TRK_UNDEFINED))
        return NAN;
    if (number != analysis->row_property || (uint32_t)path != analysis->row_path)
        trk_row_load(&analysis->row, number, (uint32_t)path);
    analysis->row_property = number;
    analysis->row_path = (uint32_t)path;
    return index == TRK_NONE ? analysis->row.sum : trk_row_value(&analysis->row, index);
}

size_t trk_instance_calls(const trk_instance *instance)
{
    return instance->count;
}

static const trk_call *call_of(const trk_instance *instance, size_t call)
{
    trk_error *failure = &pattern_of(instance)->analysis->failure;

    if (call < instance->count)
        return &instance->calls[call];
    if (!failure->code)
        trk_error_set(failure, TRK_E_USAGE, "an instance has no call %zu, but only %zu calls", call,
                      instance->count);
    return NULL;
}

const char *trk_instance_region(const trk_instance *instance, size_t call)
{
    const trk_call *c = call_of(instance, call);

    return c ? instance->workspace->paths.items[c->path].name : "";
}

double trk_instance_value(const trk_instance *instance, size_t call, const char *field)
{
    const trk_waits *w = instance->waits;
    const trk_call *c = call_of(instance, call);
    trk_error *failure = &pattern_of(instance)->analysis->failure;

    if (!c)
        return NAN;

    const struct {
        const char *name;
        uint64_t value;
        bool ticks;
    } facts[] = {
        { "enter", c->enter - TRK_MIN(w->start, c->enter), true },
        { "leave", c->leave - TRK_MIN(w->start, c->leave), true },
        { "own", c->own, true },
        { "sent", c->sent, false },
        { "received", c->received, false },
        { "rank", w->rank[c->location], false },
        { "thread", w->defs->ranks->thread_of[c->location], false },
        { "root", c->root, false },
    };
    field = field ? field : "NULL";
    for (size_t i = 0; i < TRK_COUNT(facts); i++)
        if (strcmp(facts[i].name, field) == 0)
            return (double)facts[i].value /
                   (facts[i].ticks ? (double)w->defs->clock.resolution : 1);
    if (!failure->code)
        trk_error_set(failure, TRK_E_USAGE, "a call of an instance has no field '%s'", field);
    return NAN;
}

void trk_instance_charge(trk_instance *instance, size_t call, double seconds)
{
    const trk_call *c = call_of(instance, call);
    double ticks = round(seconds * (double)instance->waits->defs->clock.resolution);

    if (c && ticks > 0)
        trk_charge(instance, c, ticks < (double)c->own ? (uint64_t)ticks : c->own, NULL);
}
