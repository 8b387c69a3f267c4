/* format INPUT OUTPUT [OPTION VALUE]...: a converter that also knows a format of its own, in files
 * that end in .calls. It has nanoseconds, a thread, > for an enter or < for a leave, and a name:
 *
 *     calls of 2 threads
 *     region main
 *     100 1 > main
 *     250 1 < main */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tracekit.h>

static const char magic[] = "calls of ";

static int probe(const char *path, const uint8_t *head, size_t size)
{
    (void)path;
    return size >= strlen(magic) && memcmp(head, magic, strlen(magic)) == 0 ? 100 : 0;
}

static bool take_line(const char *line, trk_writer *to)
{
    char *at;

    if (strncmp(line, magic, strlen(magic)) == 0) {
        uint64_t threads = strtoull(line + strlen(magic), &at, 10);
        trk_writer_define(to, "node", "machine");
        trk_record_set_uint(trk_writer_define(to, "location_group", "process"), "node", 0);
        for (uint64_t i = 0; i < threads && i < 65536; i++)
            trk_record_set_uint(trk_writer_define(to, "location", "thread"), "group", 0);
        return true;
    }
    if (strncmp(line, "region ", 7) == 0) {
        trk_writer_define(to, "region", line + 7);
        return true;
    }

    uint64_t time = strtoull(line, &at, 10), thread = strtoull(at, &at, 10);
    if (strncmp(at, " > ", 3) != 0 && strncmp(at, " < ", 3) != 0)
        return false;
    trk_record_set_text(trk_writer_event(to, at[1] == '>' ? "enter" : "leave", time, thread),
                        "region", at + 3);
    return true;
}

static trk_status read_calls(FILE *from, trk_writer *to, trk_error *err)
{
    char line[4096];

    for (long number = 1; fgets(line, sizeof line, from); number++) {
        line[strcspn(line, "\r\n")] = '\0';
        if (!take_line(line, to))
            return trk_raise(err, TRK_E_CORRUPT, "line %ld: this is not a call", number);
        if (trk_writer_check(to, err) != TRK_OK)
            return trk_raise(err, err->code, "line %ld: %s", number, err->message);
    }
    return TRK_OK;
}

static trk_status write_calls(trk_reader *from, FILE *to, trk_error *err)
{
    const trk_record *record;
    uint64_t threads = 0, locations = 0, regions = 0;
    trk_status st;

    while ((record = trk_reader_definition(from, "location", &locations)) != NULL)
        threads = trk_record_uint(record, "id") + 1;
    fprintf(to, "%s%" PRIu64 " threads\n", magic, threads);
    while ((record = trk_reader_definition(from, "region", &regions)) != NULL)
        fprintf(to, "region %s\n", trk_record_text(record, "name"));
    while ((st = trk_reader_next(from, &record, err)) == TRK_OK) {
        if (trk_record_has(record, "region"))
            fprintf(to, "%.0f %" PRIu64 " %c %s\n", 1e9 * trk_record_real(record, "seconds"),
                    trk_record_uint(record, "location"),
                    strcmp(trk_record_kind(record), "enter") == 0 ? '>' : '<',
                    trk_record_text(record, "region"));
        else
            trk_record_lose(record);
    }
    return st == TRK_END ? TRK_OK : st;
}

int main(int argc, char **argv)
{
    trk_config *config = NULL;
    trk_error err;
    trk_status st = trk_register_format("calls", ".calls", probe, read_calls, write_calls, &err);

    if (st == TRK_OK && (st = trk_config_new(&config, &err)) == TRK_OK) {
        for (int i = 3; i < argc; i += 2)
            trk_config_set(config, argv[i], argv[i + 1]);
        st = trk_convert(argc > 1 ? argv[1] : "-", argc > 2 ? argv[2] : "-", config, &err);
    }
    trk_config_free(config);
    if (st == TRK_ERROR)
        fprintf(stderr, "%s\n", err.message);
    return st == TRK_ERROR ? 2 : 0;
}
