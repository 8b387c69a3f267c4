#include "lib/analysis/profile/counters.h"

#include <math.h>

#include "lib/model/spelling.h"

/* An amount counts in 1 / ONE, and wraps around below zero. */
#define ONE ((int64_t)1 << 48)
#define LARGEST 0x1p72

typedef struct {
    uint32_t row;
    uint64_t ticks;
} run;

/* The last value of one counter, and what has run since. */
typedef struct trk_reading {
    trk_u128 amount;
    uint64_t counter; /* the metric instance, or TRK_NONE for a class, << 32 | the member */
    uint32_t column;
    trk_meaning meaning;
    uint64_t ticks;
    TRK_VEC(run) runs; /* that share those ticks, in the order in which they first ran */
    trk_map positions; /* of all runs but the first, by row */
} reading;

static bool add_member(trk_counter_columns *c, const trk_defs *defs, uint64_t member)
{
    trk_counter_column added = { .scale = trk_plain_scale(defs, member) };
    trk_name_room room;
    trk_buf key = { 0 };

    trk_buf_terminated(&key, trk_plain_name(defs, TRK_METRIC_MEMBERS, member, &room));
    trk_buf_add(&key, &added.scale, sizeof added.scale);

    uint32_t column = key.failed ? TRK_NONE : trk_intern_add(&c->names, key.data, key.len);
    trk_buf_free(&key);
    c->column_of[member] = column;
    return column != TRK_NONE && (column < c->columns.count || trk_vec_push(&c->columns, added));
}

bool trk_find_counter_columns(trk_counter_columns *c, const trk_defs *defs, size_t first_sum)
{
    c->first_sum = first_sum;
    c->members = trk_defs_count(defs, TRK_METRIC_MEMBERS);
    if (!(c->column_of = trk_nones(c->members)))
        return false;
    for (uint32_t member = 0; member < c->members; member++)
        if (trk_member_meaning(defs, member) & (TRK_RUNNING_TOTAL | TRK_AMOUNTS) &&
            !add_member(c, defs, member))
            return false;
    return true;
}

void trk_counter_columns_free(trk_counter_columns *c)
{
    trk_intern_free(&c->names);
    trk_vec_free(&c->columns);
    free(c->column_of);
}

/* False for a value that is not finite, or absurd. */
static bool to_amount(trk_counter_column *column, const uint64_t *typed, trk_u128 *amount)
{
    uint64_t type = trk_sample_type(typed[0]);

    trk_set_flag(&column->read);
    if (type != TRK_TYPE_DOUBLE) {
        trk_i128 value = type == TRK_TYPE_INT64 ? (trk_i128)(int64_t)typed[1] : (trk_i128)typed[1];
        *amount = (trk_u128)(value * ONE);
        return true;
    }

    double value = trk_plain_double(typed);
    trk_set_flag(&column->fractional);
    *amount = fabs(value) < LARGEST ? (trk_u128)(trk_i128)(value * (double)ONE) : 0;
    return fabs(value) < LARGEST;
}

static bool add_run(reading *r, uint32_t row, uint64_t ticks)
{
    bool is_first = !r->runs.count || r->runs.items[0].row == row;
    size_t at = is_first ? 0 : (size_t)trk_map_get(&r->positions, row, r->runs.count);

    if (at == r->runs.count &&
        !(trk_vec_push(&r->runs, (run){ row, 0 }) && (!at || trk_map_put(&r->positions, row, at))))
        return false;
    r->runs.items[at].ticks += ticks;
    r->ticks += ticks;
    return true;
}

void trk_readings_run(trk_readings *readings, trk_tally *tally, uint32_t row, uint64_t ticks)
{
    for (size_t i = 0; i < readings->count; i++)
        tally->failed |= !add_run(&readings->items[i], row, ticks);
}

/* The share of a whole number is a whole number. */
static trk_u128 share_of(trk_u128 amount, uint64_t part, uint64_t whole)
{
    double fraction = (double)part / (double)whole;

    /* The usual gain is whole and small, and needs no conversions of 128 bits. */
    if (amount % ONE == 0 && amount / ONE < (uint64_t)1 << 62)
        return (trk_u128)(int64_t)((double)(int64_t)(amount / ONE) * fraction) * ONE;

    trk_i128 share = (trk_i128)((double)(trk_i128)amount * fraction);
    return (trk_u128)((trk_i128)amount % ONE ? share : share / ONE * ONE);
}

static void charge_runs(reading *r, trk_tally *tally, trk_counter_columns *c, trk_u128 gain)
{
    trk_u128 given = 0;
    uint64_t ticks = 0;

    for (size_t i = 0; i < r->runs.count; i++) {
        run next = r->runs.items[i];
        ticks += next.ticks;

        trk_u128 due = ticks == r->ticks ? gain : share_of(gain, ticks, r->ticks);
        if (next.row != TRK_NONE) {
            trk_tally_sums(tally, next.row)[c->first_sum + r->column] += due - given;
            trk_set_flag(&c->columns.items[r->column].charged);
        }
        if (i)
            trk_map_remove(&r->positions, next.row);
        given = due;
    }
    r->runs.count = r->ticks = 0;
}

static trk_u128 gain_of(const reading *last, trk_u128 amount)
{
    if (last->meaning == TRK_RUNNING_TOTAL)
        return amount - last->amount;
    return last->meaning == TRK_AMOUNT_SINCE ? amount : last->amount;
}

/* False if memory runs out. */
static bool insert_reading(trk_readings *readings, size_t at, reading added)
{
    if (!trk_vec_reserve(readings, 1))
        return false;
    memmove(readings->items + at + 1, readings->items + at,
            (readings->count++ - at) * sizeof added);
    readings->items[at] = added;
    return true;
}

void trk_readings_take(trk_readings *readings, trk_tally *tally, uint32_t row,
                       trk_counter_columns *c, const trk_defs *defs, trk_payload metric)
{
    const trk_def *class = trk_metric_class(defs, metric.fields[TRK_METRIC_REF]);
    size_t members = class ? class->count - TRK_METRIC_CLASS_MEMBERS : 0;
    size_t samples = trk_plain_samples(metric);
    bool is_class = class == trk_defs_listed(defs, TRK_METRICS, metric.fields[TRK_METRIC_REF]);
    uint64_t instance = is_class ? TRK_NONE : metric.fields[TRK_METRIC_REF];

    for (size_t sample = 0, at = 0; sample < samples; sample++, at++) {
        uint64_t member =
            sample < members ? class->words[TRK_METRIC_CLASS_MEMBERS + sample] : TRK_NONE;
        uint32_t column = member < c->members ? c->column_of[member] : TRK_NONE;
        trk_u128 amount;
        if (column == TRK_NONE) {
            trk_set_flag(&c->passed_over);
            continue;
        }
        if (!to_amount(&c->columns.items[column], metric.fields + TRK_METRIC_VALUES + 2 * sample,
                       &amount))
            continue;

        /* The members of a class usually have readings that follow each other. */
        uint64_t counter = instance << 32 | member;
        if (at >= readings->count || readings->items[at].counter != counter) {
            at = 0;
            TRK_BISECT(at, readings->count, i, readings->items[i].counter < counter);
        }
        if (at == readings->count || readings->items[at].counter != counter) {
            reading first = { amount, counter, column,
                              .meaning = trk_member_meaning(defs, member) };
            tally->failed |= !insert_reading(readings, at, first);
            continue;
        }

        reading *last = &readings->items[at];
        tally->failed |= !last->runs.count && !add_run(last, row, 0);
        charge_runs(last, tally, c, gain_of(last, amount));
        last->amount = amount;
    }
}

void trk_readings_free(trk_readings *readings)
{
    for (size_t i = 0; i < readings->count; i++) {
        trk_vec_free(&readings->items[i].runs);
        trk_map_free(&readings->items[i].positions);
    }
    trk_vec_free(readings);
}

bool trk_counters_left_out(const trk_counter_columns *c)
{
    for (size_t i = 0; i < c->columns.count; i++)
        if (c->columns.items[i].read && !c->columns.items[i].charged)
            return true;
    return c->passed_over;
}

static bool is_integer(const trk_counter_column *column)
{
    return !column->fractional && column->scale == 1;
}

static bool is_taken(const trk_rows *table, const char *name)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (strcmp(table->columns.items[i].name, name) == 0)
            return true;
    return strcmp(name, "region") == 0 || strcmp(name, "path") == 0; /* which follow */
}

void trk_counter_headings(const trk_counter_columns *c, trk_rows *table)
{
    trk_buf name = { 0 };

    for (size_t i = 0; i < c->columns.count; i++) {
        if (!c->columns.items[i].charged)
            continue;
        name.len = 0;
        trk_buf_text(&name, c->names.keys.items[i].bytes);
        while (!name.failed && is_taken(table, trk_buf_string(&name)))
            trk_buf_char(&name, '_');
        trk_rows_column(table, trk_buf_string(&name),
                        is_integer(&c->columns.items[i]) ? TRK_COLUMN_SIGNED : TRK_COLUMN_REAL, 0);
    }
    table->failed |= name.failed;
    trk_buf_free(&name);
}

void trk_counter_cells(const trk_counter_columns *c, const trk_u128 *amounts, trk_rows *table)
{
    for (size_t i = 0; i < c->columns.count; i++) {
        const trk_counter_column *column = &c->columns.items[i];
        trk_i128 amount = (trk_i128)amounts[i];
        if (column->charged && is_integer(column))
            trk_rows_signed(table, (int64_t)TRK_CLAMP(amount / ONE, INT64_MIN, INT64_MAX));
        else if (column->charged)
            trk_rows_real(table, (double)amount / (double)ONE * column->scale);
    }
}
