#include "formats/csv/table.h"

#include <strings.h>

#include "formats/csv/csv.h"
#include "formats/csv/numeral.h"
#include "lib/base/number.h"

/* The second keeps a quote that is never closed from taking all memory. */
#define HEADER_REACH (64 * TRK_KIB)
#define LONGEST_ROW (16 * TRK_MIB)

#define fail(t, err, ...) \
    trk_fail_line(err, TRK_E_CORRUPT, (t)->source->file.name, (t)->line, __VA_ARGS__)

static const char *cell(const trk_csv_table *t, size_t role)
{
    return trk_csv_cell(&t->row, t->header.columns[role]);
}

static trk_status next_row(trk_csv_table *t, trk_error *err)
{
    trk_source *source = t->source;
    trk_csv_shape shape;

    t->line = t->next_line;
    for (;;) {
        size_t left = trk_source_left(source);
        shape =
            trk_csv_split(&t->row, (char *)source->data + source->pos, left, t->header.separator);
        if (shape == TRK_CSV_WHOLE || shape == TRK_CSV_AFTER_QUOTE || source->ended)
            break;
        if (left >= LONGEST_ROW)
            return fail(t, err, "this row is longer than %zu MiB; is a closing quote missing?",
                        LONGEST_ROW / TRK_MIB);
        TRK_TRY(trk_source_need(source, 2 * left + 1, err));
    }
    if (t->row.text.failed)
        return trk_fail_memory(err);
    if (shape == TRK_CSV_OPEN_QUOTE)
        return fail(t, err, "a quote in this row is never closed");
    if (shape == TRK_CSV_AFTER_QUOTE)
        return fail(t, err, "text follows a closing quote; write a quote inside a cell as \"\"");
    if (memchr(source->data + source->pos, '\0', t->row.size))
        return fail(t, err, "this row has a zero byte; expected text");
    source->pos += t->row.size;
    t->next_line += t->row.lines;
    return t->row.size ? TRK_OK : TRK_END;
}

static void report_unused_columns(const trk_csv_table *t)
{
    for (size_t column = 0; column < t->row.filled; column++) {
        const char *title = trk_csv_cell(&t->row, column);
        bool used = !*title; /* as that of the index that pandas writes */
        for (size_t role = 0; role < TRK_CSV_ROLES; role++)
            used |= t->header.columns[role] == column;
        if (!used)
            trk_lose(t->ctx, 1, "column '%.60s'", title);
    }
}

trk_status trk_csv_open(trk_csv_table *t, trk_context *ctx, trk_source *source, trk_error *err)
{
    *t = (trk_csv_table){ .ctx = ctx, .source = source };
    TRK_TRY(trk_source_retain(source, err));
    TRK_TRY(trk_source_need(source, HEADER_REACH, err));
    t->header = trk_csv_find_header((char *)source->data, TRK_MIN(source->len, HEADER_REACH));
    t->line = t->next_line = TRK_MAX(t->header.line, 1);
    if (trk_csv_missing_column(&t->header))
        return fail(t, err,
                    "no column is named '%s'; only a table of events can be read, with Timestamp "
                    "(ns) or (s), Event Type, Name and Process",
                    trk_csv_missing_column(&t->header));
    source->pos = t->header.offset;
    TRK_TRY(next_row(t, err));
    if (t->header.repeated != SIZE_MAX)
        return fail(t, err, "two columns are named '%s'; rename one",
                    trk_csv_cell(&t->row, t->header.repeated));
    t->width = t->row.starts.count;
    report_unused_columns(t);
    return TRK_OK;
}

/* The mark that a time gives away for the others. Without groups, it is the one that they have. */
static char mark_shown_by(const char *time, char in_doubt)
{
    size_t digits = strspn(time, "0123456789");

    return (char)(digits > 3 && !time[digits] ? in_doubt : trk_csv_decimal_mark(time));
}

/* Settles what the mark in a time such as "1,234" means, by the rows after it. */
static trk_status look_ahead(trk_csv_table *t, const char *time, trk_error *err)
{
    trk_csv_table scout = { .source = t->source, .header = t->header, .next_line = t->next_line };
    uint64_t offset = trk_source_offset(t->source);
    char in_doubt = strchr(time, ',') ? ',' : '.';
    trk_status st = TRK_OK;

    while (!t->mark && (st = next_row(&scout, err)) == TRK_OK)
        t->mark = mark_shown_by(cell(&scout, TRK_CSV_TIME), in_doubt);
    trk_csv_row_free(&scout.row);
    TRK_TRY(st);
    /* Only where the comma is the decimal mark do spreadsheets separate cells by semicolons. */
    if (!t->mark && in_doubt == '.' && t->header.separator != ';')
        t->mark = '.';
    if (!t->mark)
        return fail(t, err,
                    "the '%c' in the time '%s' may mark decimals or thousands; save the column "
                    "without separators of thousands, or with more decimals",
                    in_doubt, time);
    return trk_source_seek(t->source, offset, err);
}

static trk_status read_time(trk_csv_table *t, uint64_t *time, trk_error *err)
{
    const char *text = cell(t, TRK_CSV_TIME);
    trk_decimal value;

    if (!t->mark && strpbrk(text, ".,")) {
        t->mark = trk_csv_decimal_mark(text);
        if (!t->mark && trk_csv_numeral(text, '.', &value))
            TRK_TRY(look_ahead(t, text, err));
    }
    if (!trk_csv_numeral(text, (char)(t->mark ? t->mark : '.'), &value))
        return fail(t, err, "the time is '%.60s'; expected a number from 0 up, such as 12%c5", text,
                    t->mark ? t->mark : '.');

    /* A spreadsheet saves a long number as it shows it. */
    if (!t->shortened && value.exponent > 0 && value.digits >= 10000 && strstr(text, "E+")) {
        trk_note(t->ctx,
                 "%s: line %llu: the time %s may have lost digits; format the column as a number "
                 "before saving",
                 t->source->file.name, (unsigned long long)t->line, text);
        t->shortened = true;
    }
    value.exponent += t->header.exponent;
    if (!trk_decimal_scale(value, 1, time) || *time == UINT64_MAX)
        return fail(t, err, "the time '%.60s' does not fit into 64 bits of nanoseconds", text);

    uint64_t picoseconds;
    t->rounded +=
        value.exponent < 0 && trk_decimal_scale(value, 1000, &picoseconds) && picoseconds % 1000;
    return TRK_OK;
}

/* pandas writes "3.0" in a column that has gaps. */
static bool read_whole_number(const char *text, uint64_t *number)
{
    const char *end = text;
    trk_decimal value;

    if (trk_parse_u64(&end, number) && !*end)
        return true;
    for (const char *mark = ".,"; *mark; mark++) {
        if (!trk_csv_numeral(text, *mark, &value))
            continue;
        for (; value.exponent < 0 && value.digits % 10 == 0; value.exponent++)
            value.digits /= 10;
        /* "1.000" is whole with either mark. */
        if (value.exponent >= 0 && (trk_csv_decimal_mark(text) || !strstr(text, "000")))
            return trk_decimal_scale(value, 1, number);
    }
    return false;
}

static trk_status read_kind(const trk_csv_table *t, trk_event_kind *kind, trk_error *err)
{
    const char *text = cell(t, TRK_CSV_TYPE);

    if (strcasecmp(text, "enter") == 0)
        *kind = TRK_EV_ENTER;
    else if (strcasecmp(text, "leave") == 0)
        *kind = TRK_EV_LEAVE;
    else if (strcasecmp(text, "instant") == 0)
        *kind = TRK_EV_PARAMETER_STRING;
    else
        return fail(t, err, "the event type is '%.60s'; expected Enter, Leave or Instant", text);
    return TRK_OK;
}

static trk_status read_event(trk_csv_table *t, trk_csv_event *event, trk_error *err)
{
    const char *process = cell(t, TRK_CSV_PROCESS), *thread = cell(t, TRK_CSV_THREAD);

    if (t->row.filled > t->width)
        return fail(t, err, "this row has %zu cells and the header %zu; quote a cell with a '%c'",
                    t->row.filled, t->width, t->header.separator);
    TRK_TRY(read_kind(t, &event->kind, err));
    TRK_TRY(read_time(t, &event->time, err));
    if (!read_whole_number(process, &event->process))
        return fail(t, err, "the process is '%.60s'; expected a whole number", process);
    event->thread = 0;
    if (*thread && !read_whole_number(thread, &event->thread))
        return fail(t, err, "the thread is '%.60s'; expected a whole number", thread);
    event->name = cell(t, TRK_CSV_NAME);
    event->name += *event->name == '\'' && trk_csv_is_formula(event->name);
    return TRK_OK;
}

/* An empty row, a comment, or the header again where files were joined. */
static bool is_filler(const trk_csv_table *t)
{
    const char *time = cell(t, TRK_CSV_TIME);

    if (*time >= '0' && *time <= '9')
        return false;
    if (t->row.filled == 0 || (*trk_csv_cell(&t->row, 0) == '#' && t->row.filled == 1))
        return true;

    trk_csv_header again = trk_csv_as_header(&t->row);
    return again.exponent == t->header.exponent &&
           memcmp(again.columns, t->header.columns, sizeof again.columns) == 0;
}

trk_status trk_csv_next(trk_csv_table *t, trk_csv_event *event, trk_error *err)
{
    trk_status st;

    while ((st = next_row(t, err)) == TRK_OK) {
        if (is_filler(t))
            continue;
        if ((st = read_event(t, event, err)) == TRK_OK || !trk_salvages(t->ctx, err))
            return st;
    }
    /* Nobody knows where a row ends whose quotes are broken. */
    if (st == TRK_ERROR && trk_salvages(t->ctx, err))
        st = TRK_END;
    if (st == TRK_END)
        trk_lose(t->ctx, t->rounded, "times' fractions of a nanosecond");
    return st;
}

void trk_csv_close(trk_csv_table *t)
{
    trk_csv_row_free(&t->row);
}
