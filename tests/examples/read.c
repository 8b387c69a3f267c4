/* read TRACE: lists the messages that are sent. */
#include <tracekit.h>

int main(int argc, char **argv)
{
    trk_reader *reader;
    const trk_record *event;
    trk_error err;
    trk_status st = trk_reader_open(argc > 1 ? argv[1] : "-", NULL, &reader, &err);

    while (st == TRK_OK && (st = trk_reader_next(reader, &event, &err)) == TRK_OK)
        if (trk_record_has(event, "receiver"))
            printf("%.6f s: rank %s sends %s bytes to rank %s\n", trk_record_real(event, "seconds"),
                   trk_record_text(event, "location.rank"), trk_record_text(event, "bytes"),
                   trk_record_text(event, "receiver.rank"));
    trk_reader_close(reader);
    if (st == TRK_ERROR)
        fprintf(stderr, "%s\n", err.message);
    return st == TRK_ERROR ? 2 : 0;
}
