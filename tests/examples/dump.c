/* dump TRACE: prints every field of every definition and event, with its type. */
#include <tracekit.h>

static void print_fields(const trk_record *record)
{
    const char *field;

    printf("%s", trk_record_kind(record));
    for (size_t i = 0; (field = trk_record_field(record, i)) != NULL; i++)
        printf("\t%s:%s=%s", field, trk_record_type(record, field), trk_record_text(record, field));
    printf("\n");
}

int main(int argc, char **argv)
{
    trk_reader *reader;
    const trk_record *record;
    uint64_t position = 0;
    trk_error err;
    trk_status st = trk_reader_open(argc > 1 ? argv[1] : "-", NULL, &reader, &err);

    while (st == TRK_OK && (record = trk_reader_definition(reader, NULL, &position)) != NULL)
        print_fields(record);
    while (st == TRK_OK && (st = trk_reader_next(reader, &record, &err)) == TRK_OK) {
        printf("%s\t%s\t", trk_record_text(record, "time"), trk_record_text(record, "location.id"));
        print_fields(record);
    }
    trk_reader_close(reader);
    if (st == TRK_ERROR)
        fprintf(stderr, "%s\n", err.message);
    return st == TRK_ERROR ? 2 : 0;
}
