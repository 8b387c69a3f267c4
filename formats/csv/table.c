#include "formats/csv/table.h"

#include <stdio.h>
#include <strings.h>

#include "formats/csv/csv.h"
#include "lib/base/number.h"
#include "lib/model/spelling.h"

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

static trk_status fail_ambiguous(const trk_csv_table *t, trk_error *err)
{
    return trk_fail_line(
        err, TRK_E_UNSUPPORTED, t->source->file.name, t->unsure_line,
        "the '%c' in the time '%s' may mark decimals or thousands; save the column "
        "without separators of thousands, or with more decimals",
        t->mark, t->unsure_time);
}

/* The first time that has a mark sets the decimal mark of all. If that one could also set off
 * thousands, a later time has to rule this out, by its own decimal mark or by having no groups. */
static trk_status follow_mark(trk_csv_table *t, const char *time, trk_error *err)
{
    const char *mark = strpbrk(time, ".,");
    char shown = (char)(mark ? trk_csv_decimal_mark(time) : 0);
    trk_decimal value;

    if (t->unsure_line && shown && shown != t->mark)
        return fail_ambiguous(t, err);
    if (shown) {
        t->mark = shown;
        t->unsure_line = 0;
    } else if (strlen(time) > 3 && !time[strspn(time, "0123456789")]) {
        t->unsure_line = 0;
    } else if (!t->mark && mark && trk_csv_numeral(time, *mark, &value)) {
        t->mark = *mark;
        t->unsure_line = t->line;
        snprintf(t->unsure_time, sizeof t->unsure_time, "%s", time);
    }
    return TRK_OK;
}

static trk_status read_time(trk_csv_table *t, uint64_t *time, trk_error *err)
{
    const char *text = cell(t, TRK_CSV_TIME);
    trk_decimal value;

    if (!t->mark || t->unsure_line)
        TRK_TRY(follow_mark(t, text, err));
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
static trk_status read_id(const trk_csv_table *t, const char *what, const char *text, uint64_t *id,
                          trk_error *err)
{
    const char *end = text;
    trk_decimal value;

    if (trk_parse_u64(&end, id) && !*end)
        return TRK_OK;

    char mark = (char)(strpbrk(text, ".,") ? trk_csv_decimal_mark(text) : '.');
    if (mark && trk_csv_numeral(text, mark, &value)) {
        for (; value.exponent < 0 && value.digits % 10 == 0; value.exponent++)
            value.digits /= 10;
        if (value.exponent >= 0 && trk_decimal_scale(value, 1, id))
            return TRK_OK;
    }
    return fail(t, err,
                "the %s is '%.60s'; expected a whole number, without separators of thousands", what,
                text);
}

/* TRK_EV_COUNT if the row has no valid type. */
static trk_event_kind kind_of_row(const trk_csv_table *t)
{
    const char *text = cell(t, TRK_CSV_TYPE);

    return strcasecmp(text, "enter") == 0     ? TRK_EV_ENTER
           : strcasecmp(text, "leave") == 0   ? TRK_EV_LEAVE
           : strcasecmp(text, "instant") == 0 ? TRK_EV_PARAMETER_STRING
                                              : TRK_EV_COUNT;
}

static trk_status read_location_type(const trk_csv_table *t, uint32_t *type, trk_error *err)
{
    const trk_field *field = &trk_def_schema[TRK_DEF_LOCATION].fields[TRK_LOCATION_TYPE];
    const char *text = cell(t, TRK_CSV_LOCATION_TYPE);
    uint64_t word = TRK_NONE;

    if (*text && trk_parse_scalar(field, trk_substr_of(text), &word, err) != TRK_OK)
        return fail(
            t, err,
            "the location type is '%.60s'; expected cpu_thread, accelerator_stream or metric",
            text);
    *type = (uint32_t)word;
    return TRK_OK;
}

static trk_status read_event(trk_csv_table *t, trk_csv_event *event, trk_error *err)
{
    const char *process = cell(t, TRK_CSV_PROCESS), *thread = cell(t, TRK_CSV_THREAD);

    if (t->row.filled > t->width)
        return fail(t, err, "this row has %zu cells and the header %zu; quote a cell with a '%c'",
                    t->row.filled, t->width, t->header.separator);
    if ((event->kind = kind_of_row(t)) == TRK_EV_COUNT)
        return fail(t, err, "the event type is '%.60s'; expected Enter, Leave or Instant",
                    cell(t, TRK_CSV_TYPE));
    TRK_TRY(read_time(t, &event->time, err));
    TRK_TRY(read_id(t, "process", process, &event->process, err));
    TRK_TRY(read_id(t, "thread", *thread ? thread : "0", &event->thread, err));
    TRK_TRY(read_location_type(t, &event->location_type, err));
    event->name = cell(t, TRK_CSV_NAME);
    event->name += *event->name == '\'' && trk_csv_is_formula(event->name);
    return TRK_OK;
}

/* A comment may have separators in it. But an event may start with '#' too, if its name comes first
 * or if a spreadsheet has saved "#NUM!" for a cell. */
static bool is_comment(const trk_csv_table *t)
{
    return *trk_csv_cell(&t->row, 0) == '#' &&
           (t->row.filled == 1 ||
            (t->header.columns[TRK_CSV_NAME] != 0 && *cell(t, TRK_CSV_TYPE) != '#' &&
             kind_of_row(t) == TRK_EV_COUNT));
}

/* An empty row, a comment, or the header again where files were joined. */
static bool is_skipped(const trk_csv_table *t)
{
    const char *time = cell(t, TRK_CSV_TIME);

    if (t->row.filled == 0 || is_comment(t))
        return true;
    if (*time >= '0' && *time <= '9')
        return false;

    trk_csv_header again = trk_csv_as_header(&t->row);
    return again.exponent == t->header.exponent &&
           memcmp(again.columns, t->header.columns, sizeof again.columns) == 0;
}

trk_status trk_csv_next(trk_csv_table *t, trk_csv_event *event, trk_error *err)
{
    trk_status st;

    while ((st = next_row(t, err)) == TRK_OK) {
        if (is_skipped(t))
            continue;
        if ((st = read_event(t, event, err)) == TRK_OK || !trk_salvages(t->ctx, err))
            return st;
    }
    /* Nobody knows where a row ends whose quotes are broken. */
    if (st == TRK_ERROR && trk_salvages(t->ctx, err))
        st = TRK_END;
    if (st != TRK_END)
        return st;
    /* Where the point sets off thousands, spreadsheets separate cells by semicolons. */
    if (t->unsure_line && (t->mark == ',' || t->header.separator == ';'))
        return fail_ambiguous(t, err);
    trk_lose(t->ctx, t->rounded, "times' fractions of a nanosecond");
    return TRK_END;
}
