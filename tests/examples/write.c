/* write OUTPUT: writes the trace of four MPI ranks that pass a message round a ring. */
#include <tracekit.h>

enum { RANKS = 4 };

/* The first group lists the location of each rank, and a communicator's group lists ranks. */
static void define_group(trk_writer *writer, const char *name, const char *type)
{
    trk_record *group = trk_writer_define(writer, "group", name);

    trk_record_set_text(group, "type", type);
    for (uint64_t rank = 0; rank < RANKS; rank++)
        trk_record_set_uint(group, "member[]", rank);
}

static void define(trk_writer *writer)
{
    trk_record_set_uint(trk_writer_define(writer, "clock", NULL), "resolution", 1000000);
    trk_writer_define(writer, "node", "cluster");
    for (uint64_t rank = 0; rank < RANKS; rank++) {
        char name[32];
        snprintf(name, sizeof name, "Rank %d", (int)rank);
        trk_record_set_text(trk_writer_define(writer, "location_group", name), "node", "cluster");
        trk_record_set_text(trk_writer_define(writer, "location", "Main thread"), "group", name);
    }
    define_group(writer, "locations", "comm_locations");
    define_group(writer, "everyone", "comm_group");
    trk_record_set_text(trk_writer_define(writer, "comm", "MPI_COMM_WORLD"), "group", "everyone");
    trk_writer_define(writer, "region", "MPI_Sendrecv");
    trk_record_set_text(trk_writer_define(writer, "attribute", "load"), "type", "double");
}

static void pass_on(trk_writer *writer, uint64_t rank)
{
    trk_record *event = trk_writer_event(writer, "enter", 100, rank);
    trk_record_set_text(event, "region", "MPI_Sendrecv");
    trk_record_set_real(event, "@load", 0.25 * (double)rank);

    event = trk_writer_event(writer, "mpi_send", 110, rank);
    trk_record_set_uint(event, "receiver", (rank + 1) % RANKS);
    trk_record_set_uint(event, "bytes", 4096);

    event = trk_writer_event(writer, "mpi_recv", 150, rank);
    trk_record_set_uint(event, "sender", (rank + RANKS - 1) % RANKS);
    trk_record_set_uint(event, "bytes", 4096);

    trk_record_set_text(trk_writer_event(writer, "leave", 160, rank), "region", "MPI_Sendrecv");
}

int main(int argc, char **argv)
{
    trk_writer *writer;
    trk_error err;
    trk_status st = trk_writer_open(argc > 1 ? argv[1] : "-", NULL, &writer, &err);

    if (st == TRK_OK) {
        define(writer);
        for (uint64_t rank = 0; rank < RANKS; rank++)
            pass_on(writer, rank);
        st = trk_writer_finish(writer, &err); /* reports any mistake above */
    }
    trk_writer_close(writer);
    if (st == TRK_ERROR)
        fprintf(stderr, "%s\n", err.message);
    return st == TRK_ERROR ? 2 : 0;
}
