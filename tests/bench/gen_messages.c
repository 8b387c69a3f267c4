/* gen_messages DIR SHAPE COUNT: two ranks that exchange so many messages, written by libotf2.
 *
 * tags      each message has a tag of its own
 * backlog   all messages are sent before the first is received
 * requests  all receives are posted before the first send, and complete in reverse order */
#include <string.h>

#include "tests/bench/archive.h"
#include "tests/bench/workload.h"

enum { MAIN, SEND, RECV, IRECV, WAIT, REGIONS };
enum { TAGS, BACKLOG, REQUESTS, SHAPES };
enum { CALL_TICKS = 1000 };

static const char *const region_names[REGIONS] = { "main", "MPI_Send", "MPI_Recv", "MPI_Irecv",
                                                   "MPI_Wait" };
static const char *const shape_names[SHAPES] = { "tags", "backlog", "requests" };
static uint32_t shape, count;

/* Writes one call for each message, from this step on. */
static void write_calls(OTF2_EvtWriter *events, uint32_t region, uint64_t first_step)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t time = (first_step + i) * CALL_TICKS + 100 + draw(100);
        uint32_t tag = shape == TAGS ? i : TAG;
        OTF2_EvtWriter_Enter(events, NULL, time, region);
        if (region == SEND)
            OTF2_EvtWriter_MpiSend(events, NULL, time + 10, 1, 0, tag, MESSAGE_BYTES);
        else if (region == RECV)
            OTF2_EvtWriter_MpiRecv(events, NULL, time + 400, 0, 0, tag, MESSAGE_BYTES);
        else if (region == IRECV)
            OTF2_EvtWriter_MpiIrecvRequest(events, NULL, time + 10, i);
        else
            OTF2_EvtWriter_MpiIrecv(events, NULL, time + 400, 0, 0, tag, MESSAGE_BYTES,
                                    count - 1 - i);
        OTF2_EvtWriter_Leave(events, NULL, time + 500, region);
    }
}

/* Returns the number of its events. */
static uint64_t write_rank(OTF2_Archive *archive, uint32_t rank, uint64_t end)
{
    OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(archive, rank);
    uint64_t written = 0;

    OTF2_EvtWriter_Enter(events, NULL, 0, MAIN);
    if (rank == 0) {
        write_calls(events, SEND, shape == REQUESTS ? count : 0);
    } else if (shape == REQUESTS) {
        write_calls(events, IRECV, 0);
        write_calls(events, WAIT, 2 * (uint64_t)count);
    } else {
        write_calls(events, RECV, shape == BACKLOG ? count : 0);
    }
    OTF2_EvtWriter_Leave(events, NULL, end, MAIN);
    OTF2_EvtWriter_GetNumberOfEvents(events, &written);
    OTF2_Archive_CloseEvtWriter(archive, events);
    OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank));
    return written;
}

static void define(OTF2_GlobalDefWriter *globals, const uint64_t *events)
{
    static const uint64_t members[] = { 0, 1 };
    enum { EMPTY = REGIONS, WORLD };

    for (uint32_t i = 0; i <= WORLD; i++)
        OTF2_GlobalDefWriter_WriteString(globals, i,
                                         i == WORLD   ? "MPI_COMM_WORLD"
                                         : i == EMPTY ? ""
                                                      : region_names[i]);
    for (uint32_t i = 0; i < REGIONS; i++)
        OTF2_GlobalDefWriter_WriteRegion(
            globals, i, i, i, EMPTY, i ? OTF2_REGION_ROLE_POINT2POINT : OTF2_REGION_ROLE_FUNCTION,
            i ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_COMPILER, 0, EMPTY, 0, 0);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(globals, 0, EMPTY, EMPTY,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t rank = 0; rank < 2; rank++) {
        OTF2_GlobalDefWriter_WriteLocationGroup(globals, rank, EMPTY,
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(globals, rank, EMPTY, OTF2_LOCATION_TYPE_CPU_THREAD,
                                           events[rank], rank);
    }
    OTF2_GlobalDefWriter_WriteGroup(globals, 0, EMPTY, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, 0, 2, members);
    OTF2_GlobalDefWriter_WriteGroup(globals, 1, EMPTY, OTF2_GROUP_TYPE_COMM_GROUP,
                                    OTF2_PARADIGM_MPI, 0, 2, members);
    OTF2_GlobalDefWriter_WriteComm(globals, 0, WORLD, 1, OTF2_UNDEFINED_COMM, 0);
}

int main(int argc, char **argv)
{
    while (argc == 4 && shape < SHAPES && strcmp(argv[2], shape_names[shape]) != 0)
        shape++;
    if (argc != 4 || shape == SHAPES) {
        fputs("usage: gen_messages DIR tags|backlog|requests COUNT\n", stderr);
        return 2;
    }
    count = number(argv[3]);

    OTF2_Archive *archive = create_archive(argv[1], 1 << 20, 256 << 10);
    uint64_t end = ((uint64_t)count * (shape + 1) + 1) * CALL_TICKS, events[2];
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t rank = 0; rank < 2; rank++)
        events[rank] = write_rank(archive, rank, end);
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);

    OTF2_GlobalDefWriter *globals = OTF2_Archive_GetGlobalDefWriter(archive);
    OTF2_GlobalDefWriter_WriteClockProperties(globals, 1000000000, 0, end,
                                              OTF2_UNDEFINED_TIMESTAMP);
    define(globals, events);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
