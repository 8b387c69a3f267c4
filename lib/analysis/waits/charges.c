/* What the patterns charge. A thread adds it up for a while before it takes the lock. */
#include "lib/analysis/waits/workspace.h"

enum { MOST_CELLS = 8192, LOCATION_BITS = 24, PATH_BITS = 28 };

typedef struct trk_charged {
    uint32_t property, path, location;
    uint64_t amount, blame, instances;
    trk_worst worst;
} cell;

void trk_offer(trk_workspace *ws, trk_occasion occasion, trk_instance *in)
{
    const trk_u32_vec *patterns = &ws->search->patterns[occasion];
    unsigned left_out = in->bytes ? TRK_WITHOUT_DATA : TRK_WITH_DATA;

    in->waits = ws->w;
    in->workspace = ws;
    in->variety = in->variety ? in->variety : in->calls->kind;
    for (size_t i = 0; i < patterns->count && !ws->failed; i++) {
        const trk_property *property = &ws->w->properties.items[in->property = patterns->items[i]];
        if (property->only != left_out && (!property->variety || property->variety == in->variety))
            property->pattern(in);
    }
}

static uint64_t key_of(uint32_t property, uint32_t path, uint32_t location)
{
    return ((uint64_t)property << PATH_BITS | path) << LOCATION_BITS | location;
}

static bool is_cell(const cell *c, uint32_t property, uint32_t path, uint32_t location)
{
    return c->path == path && c->location == location && c->property == property;
}

void trk_add_charge(trk_waits *w, uint32_t location, trk_sent_charge charge)
{
    trk_found *found = trk_waits_found_for(w, charge.property, charge.path);

    if (found) {
        trk_waits_add(w, &found->amounts, location, charge.amount);
        trk_waits_add(w, &found->blame, location, charge.blame);
    }
}

void trk_deliver_charges(trk_workspace *ws)
{
    trk_waits *w = ws->w;

    pthread_mutex_lock(&ws->search->lock);
    for (size_t i = 0; i < ws->charged.count; i++) {
        const cell *c = &ws->charged.items[i];
        trk_found *found = trk_waits_found_for(w, c->property, c->path);
        if (!found)
            break;
        found->instances += c->instances;

        trk_sent_charge charge = { c->property, c->path, c->amount, c->blame };
        if (trk_owns(ws->search->ctx, ws->search->owners, c->location))
            trk_add_charge(w, c->location, charge);
        else
            trk_send(ws, TRK_CHARGES, c->location, &charge, sizeof charge, 0);
        if (trk_is_worse(&c->worst, &found->worst))
            found->worst = c->worst;
    }
    pthread_mutex_unlock(&ws->search->lock);
    ws->charged.count = 0;
    trk_map_free(&ws->charged_at);
    memset(ws->last_charged, 0, w->properties.count * sizeof *ws->last_charged);
}

/* Two cells share a key if their numbers are too large for it. The map then leads to the newer. */
static cell *find_cell(trk_workspace *ws, uint32_t property, uint32_t path, uint32_t location)
{
    if (ws->charged.count == MOST_CELLS)
        trk_deliver_charges(ws);

    uint64_t *link = trk_map_slot_for(&ws->charged_at, key_of(property, path, location));
    if (!link || !trk_vec_reserve(&ws->charged, 1)) {
        ws->failed = true;
        return NULL;
    }
    if (!*link || !is_cell(&ws->charged.items[*link - 1], property, path, location)) {
        ws->charged.items[ws->charged.count++] = (cell){ property, path, .location = location };
        *link = ws->charged.count;
    }
    return &ws->charged.items[*link - 1];
}

void trk_span_instance(trk_instance *in)
{
    for (size_t i = 0; !in->spanned && i < in->count; i++)
        if (in->calls[i].leave) {
            in->from = in->to ? TRK_MIN(in->from, in->calls[i].enter) : in->calls[i].enter;
            in->to = TRK_MAX(in->to, in->calls[i].leave);
        }
    in->spanned = true;
}

static void note_worst(trk_instance *in, trk_worst *worst, const trk_call *call, uint64_t amount,
                       const trk_call *cause)
{
    trk_span_instance(in);

    trk_worst new = { amount,   call->enter,      call->leave, call->location,
                      TRK_NONE, .from = in->from, .to = in->to };
    if (cause) {
        new.cause = cause->location;
        new.cause_enter = cause->enter;
        new.cause_leave = cause->leave;
    }
    if (trk_is_worse(&new, worst))
        *worst = new;
}

void trk_charge_ticks(trk_instance *in, const trk_call *call, uint64_t amount,
                      const trk_call *cause)
{
    trk_workspace *ws = in->workspace;
    const trk_property *property = &ws->w->properties.items[in->property];
    uint32_t *last = &ws->last_charged[in->property];
    cell *c = *last ? &ws->charged.items[*last - 1] : NULL;

    if (!amount)
        return;
    if (!c || !is_cell(c, in->property, call->path, call->location)) {
        if (!(c = find_cell(ws, in->property, call->path, call->location)))
            return;
        *last = (uint32_t)(c - ws->charged.items) + 1;
    }
    c->instances++;
    c->amount += amount;
    if (amount >= c->worst.amount && property->unit == TRK_UNIT_SECONDS)
        note_worst(in, &c->worst, call, amount, cause);
    if (cause && property->advice && (c = find_cell(ws, in->property, call->path, cause->location)))
        c->blame += amount;
}

/* A wait counts only in a call of its own category. Otherwise a barrier inside MPI_Finalize would
 * count twice under `mpi`. MPI_Wait is point-to-point, unless it waits for a collective. */
static bool belongs_in(const trk_waits *w, uint32_t property, uint32_t category)
{
    if (property == w->nonblocking && category == w->point_to_point)
        return true;
    return w->properties.items[property].added || trk_property_holds(w, category, property);
}

uint64_t trk_charge_after(trk_instance *in, const trk_call *call, uint64_t after, uint64_t amount,
                          const trk_call *cause)
{
    const trk_waits *w = in->waits;

    amount = TRK_MIN(amount, call->own);
    if (!amount || !belongs_in(w, in->property, in->workspace->paths.items[call->path].category))
        return 0;
    trk_charge_ticks(in, call, trk_reported(w, call->location, call->enter + after, amount), cause);
    return amount;
}

void trk_charge(trk_instance *in, const trk_call *call, uint64_t amount, const trk_call *cause)
{
    trk_unit unit = (trk_unit)in->waits->properties.items[in->property].unit;

    if (unit == TRK_UNIT_SECONDS)
        trk_charge_after(in, call, 0, amount, cause);
    else if (amount && trk_touches_part(in->waits, call->location, call->enter, call->leave))
        trk_charge_ticks(in, call, unit == TRK_UNIT_INSTANCES ? 1 : amount, cause);
}

void trk_deliver_times(trk_workspace *ws, uint32_t property, uint32_t location,
                       trk_path_times *times, double factor)
{
    if (!times->count)
        return;
    pthread_mutex_lock(&ws->search->lock);
    for (uint32_t i = 0; i < times->count; i++)
        trk_add_amount(ws->w, property, times->paths[i], location,
                       times->ticks[times->paths[i]] * factor);
    pthread_mutex_unlock(&ws->search->lock);
    trk_path_times_clear(times);
}
