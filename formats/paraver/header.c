/* The first line: #Paraver (DATE):DURATION[_UNIT]:NODES[(CPUS,...)]:APPLICATIONS, and for each
 * application :TASKS(THREADS:NODE,...)[,COMMUNICATORS] */
#include "formats/paraver/reader.h"
#include "lib/base/number.h"
#include "lib/base/utf8.h"

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

trk_status trk_prv_next_line(trk_source *source, prv_line *line, trk_error *err)
{
    size_t len;
    trk_status st = trk_source_line(source, &line->at, &len, err);

    if (st != TRK_OK)
        return st;
    line->end = line->at + len;
    line->whole = line->end[-1] == '\n';
    line->at += trk_bom_length(line->at, len);
    while (line->at < line->end && is_blank(line->end[-1]))
        line->end--;
    while (line->at < line->end && is_blank(*line->at))
        line->at++;
    return TRK_OK;
}

trk_status trk_prv_check_line_ends(const char *file, uint64_t number, prv_line line, trk_error *err)
{
    if (!memchr(line.at, '\r', (size_t)(line.end - line.at)))
        return TRK_OK;
    return trk_fail_line(
        err, TRK_E_CORRUPT, file, number,
        "found a carriage return inside the line; lines have to end with a line feed");
}

typedef struct {
    prv_reader *r;
    prv_line line;
    const char *start;
    trk_error *err;
} header;

static bool skip(header *h, const char *text)
{
    size_t len = strlen(text);

    if ((size_t)(h->line.end - h->line.at) < len || memcmp(h->line.at, text, len) != 0)
        return false;
    h->line.at += len;
    return true;
}

static trk_status expected(const header *h, const char *what)
{
    int left = (int)TRK_MIN(h->line.end - h->line.at, 20);

    if (!left)
        return trk_prv_fail(h->r, h->err, "the header ends where %s should follow", what);
    return trk_prv_fail(h->r, h->err, "column %td of the header has '%.*s' in place of %s",
                        h->line.at - h->start + 1, left, h->line.at, what);
}

static trk_status number_after(header *h, const char *mark, const char *what, uint64_t *value)
{
    return skip(h, mark) && trk_parse_u64(&h->line.at, value) ? TRK_OK : expected(h, what);
}

static trk_status skip_brackets(header *h, const char *what)
{
    const char *close = memchr(h->line.at, ')', (size_t)(h->line.end - h->line.at));

    if (!close)
        return expected(h, what);
    h->line.at = close + 1;
    return TRK_OK;
}

static trk_status read_clock(header *h)
{
    trk_clock *clock = &h->r->input.defs->clock;

    TRK_TRY(skip_brackets(h, "a date in brackets"));
    TRK_TRY(number_after(h, ":", "the duration", &h->r->duration));
    clock->resolution = skip(h, "_ns") ? TRK_NANOSECONDS : skip(h, "_ms") ? 1000 : 1000000;
    if (clock->resolution == 1000000)
        skip(h, "_us");
    if (*h->line.at == '_')
        return expected(h, "the unit _ns, _us or _ms");
    clock->start = 0;
    clock->settled = true;
    return TRK_OK;
}

static trk_status read_task(header *h, const char *mark, uint64_t *all_threads)
{
    prv_reader *r = h->r;
    prv_task task = { (uint32_t)r->applications.count, .rank = TRK_NONE,
                      .first_thread = *all_threads };
    uint64_t threads;

    TRK_TRY(number_after(h, mark, "the threads of a task", &threads));
    TRK_TRY(number_after(h, ":", "the node of a task", &task.node));
    if (threads == 0)
        return trk_prv_fail(r, h->err, "the header declares a task without threads");
    if (threads > TRK_MAX_LOCATIONS - *all_threads)
        return trk_fail_line(h->err, TRK_E_UNSUPPORTED, r->file, r->line,
                             "the header declares more threads than the limit of %u",
                             TRK_MAX_LOCATIONS);
    task.threads = (uint32_t)threads;
    *all_threads += threads;
    return trk_vec_push(&r->tasks, task) ? TRK_OK : trk_fail_memory(h->err);
}

/* A comma may part two applications, and it also comes before the number of communicators. */
static void skip_comm_count(header *h)
{
    const char *start = h->line.at;
    uint64_t count;

    if (!skip(h, ",") || !trk_parse_u64(&h->line.at, &count) || *h->line.at == '(')
        h->line.at = start;
}

static trk_status read_application(header *h, uint64_t *all_threads)
{
    prv_reader *r = h->r;
    uint32_t first = (uint32_t)r->tasks.count;
    uint64_t tasks;

    TRK_TRY(number_after(h, *h->line.at == ',' ? "," : ":", "the tasks of an application", &tasks));
    if (tasks == 0)
        return trk_prv_fail(r, h->err, "the header declares an application without tasks");
    for (uint64_t i = 0; i < tasks; i++)
        TRK_TRY(read_task(h, i ? "," : "(", all_threads));
    if (!skip(h, ")"))
        return expected(h, "')' after the last task");
    skip_comm_count(h);
    return trk_vec_push(&r->applications,
                        (prv_application){ .first_task = first, .tasks = (uint32_t)tasks })
               ? TRK_OK
               : trk_fail_memory(h->err);
}

trk_status trk_prv_read_header(prv_reader *r, trk_source *source, trk_error *err)
{
    header h = { r, .err = err };
    uint64_t nodes, applications, threads = 0;

    do {
        r->line++;
        trk_status st = trk_prv_next_line(source, &h.line, err);
        TRK_TRY(st);
        if (st == TRK_END)
            return trk_prv_fail(r, err, "the file ends before the header");
    } while (h.line.at == h.line.end);
    TRK_TRY(trk_prv_check_line_ends(r->file, r->line, h.line, err));
    h.start = h.line.at;
    if (!skip(&h, PRV_MAGIC))
        return expected(&h, PRV_MAGIC);
    TRK_TRY(read_clock(&h));
    TRK_TRY(number_after(&h, ":", "the number of nodes", &nodes));
    if (skip(&h, "("))
        TRK_TRY(skip_brackets(&h, "the CPUs of the nodes"));
    TRK_TRY(number_after(&h, ":", "the number of applications", &applications));
    for (uint64_t i = 0; i < applications; i++)
        TRK_TRY(read_application(&h, &threads));
    return h.line.at == h.line.end ? TRK_OK : expected(&h, "its end");
}
