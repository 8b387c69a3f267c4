/* gen_otf2 DIR RANKS STEPS [SEED [SKEW]]: a Score-P-like ring exchange, written by libotf2.
 * Region ids are local and go through a mapping table, and every rank has clock offsets.
 * SKEW multiplies those, so that the clocks disagree. Prints the number of events. */
#include "tests/bench/archive.h"
#include "tests/bench/workload.h"

enum { MAIN, STEP, SEND, RECV, ALLREDUCE, KERNEL0, REGIONS = KERNEL0 + 2 * KERNELS };

static const uint64_t start = 7000000000000000;
static uint64_t end;
static uint32_t ranks, steps, rank, skew;
static OTF2_EvtWriter *events;
static OTF2_GlobalDefWriter *globals;

static void enter(uint64_t time, uint32_t region)
{
    OTF2_EvtWriter_Enter(events, NULL, time, (region + rank) % REGIONS);
}

static void leave(uint64_t time, uint32_t region)
{
    OTF2_EvtWriter_Leave(events, NULL, time, (region + rank) % REGIONS);
}

static void write_step(uint64_t base)
{
    uint64_t t = base + 1000 + draw(500);

    enter(t, STEP);
    t = write_kernels(t, KERNEL0, enter, leave);
    enter(t += 200, SEND);
    t += 50 + draw(20);
    OTF2_EvtWriter_MpiSend(events, NULL, t, (rank + 1) % ranks, 0, TAG, MESSAGE_BYTES);
    leave(t += 900 + draw(200), SEND);
    enter(t + 200, RECV);
    t = base + 1000000 + draw(9000);
    OTF2_EvtWriter_MpiRecv(events, NULL, t, (rank + ranks - 1) % ranks, 0, TAG, MESSAGE_BYTES);
    leave(t += 80 + draw(20), RECV);
    enter(t += 200 + draw(50000), ALLREDUCE);
    OTF2_EvtWriter_MpiCollectiveBegin(events, NULL, t + 50);
    t = base + 2000000 + draw(2000);
    OTF2_EvtWriter_MpiCollectiveEnd(events, NULL, t, OTF2_COLLECTIVE_OP_ALLREDUCE, 0,
                                    OTF2_UNDEFINED_UINT32, 8 * ranks, 8 * ranks);
    leave(t += 60, ALLREDUCE);
    leave(t + 100 + draw(50), STEP);
}

/* Returns their number. */
static uint64_t write_events(OTF2_Archive *archive)
{
    uint64_t count = 0;

    events = OTF2_Archive_GetEvtWriter(archive, rank);
    enter(start, MAIN);
    for (uint64_t step = 0; step < steps; step++)
        write_step(start + step * STEP_TICKS);
    leave(end - 1000, MAIN);
    OTF2_EvtWriter_GetNumberOfEvents(events, &count);
    OTF2_Archive_CloseEvtWriter(archive, events);
    return count;
}

static void write_local_definitions(OTF2_Archive *archive)
{
    OTF2_DefWriter *writer = OTF2_Archive_GetDefWriter(archive, rank);
    OTF2_IdMap *map = OTF2_IdMap_Create(OTF2_ID_MAP_SPARSE, REGIONS);

    for (uint32_t local = 0; local < REGIONS; local++)
        OTF2_IdMap_AddIdPair(map, local, (local + REGIONS - rank % REGIONS) % REGIONS);
    OTF2_DefWriter_WriteMappingTable(writer, OTF2_MAPPING_REGION, map);
    OTF2_IdMap_Free(map);
    OTF2_DefWriter_WriteClockOffset(writer, start, (int64_t)(skew * draw(200)), 0);
    OTF2_DefWriter_WriteClockOffset(writer, end, (int64_t)(skew * draw(400)), 0);
    OTF2_Archive_CloseDefWriter(archive, writer);
}

static uint32_t string(const char *text)
{
    static uint32_t count;

    OTF2_GlobalDefWriter_WriteString(globals, count, text);
    return count++;
}

static void define_regions(uint32_t empty, uint32_t file)
{
    uint32_t library = string("MPI");
    static const char *const fixed[] = { "main", "step", "MPI_Send", "MPI_Recv", "MPI_Allreduce" };
    char kernel[32];

    for (uint32_t i = 0; i < REGIONS; i++) {
        snprintf(kernel, sizeof kernel, "kernel_%02u", i - KERNEL0);
        uint32_t name = string(i < KERNEL0 ? fixed[i] : kernel);
        bool mpi = i >= SEND && i <= ALLREDUCE;
        OTF2_RegionRole role = !mpi             ? OTF2_REGION_ROLE_FUNCTION
                               : i == ALLREDUCE ? OTF2_REGION_ROLE_COLL_ALL2ALL
                                                : OTF2_REGION_ROLE_POINT2POINT;
        OTF2_GlobalDefWriter_WriteRegion(globals, i, name, name, empty, role,
                                         mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_COMPILER, 0,
                                         mpi ? library : file, 10 * i + 1, 10 * i + 9);
    }
}

static void define_locations(uint32_t thread, uint64_t events_each)
{
    uint32_t machine = string("machine"), node = string("node");
    char name[32];

    OTF2_GlobalDefWriter_WriteSystemTreeNode(globals, 0, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(globals, 1, node, node, 0);
    for (uint32_t r = 0; r < ranks; r++) {
        snprintf(name, sizeof name, "MPI Rank %u", r);
        OTF2_GlobalDefWriter_WriteLocationGroup(globals, r, string(name),
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, 1,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
    }
    for (uint32_t r = 0; r < ranks; r++)
        OTF2_GlobalDefWriter_WriteLocation(globals, r, thread, OTF2_LOCATION_TYPE_CPU_THREAD,
                                           events_each, r);
}

static void define_world(uint32_t empty)
{
    uint32_t name = string("MPI_COMM_WORLD");
    uint64_t *members = calloc(ranks, sizeof *members);

    if (!members)
        abort();
    for (uint32_t r = 0; r < ranks; r++)
        members[r] = r;
    OTF2_GlobalDefWriter_WriteGroup(globals, 0, empty, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, 0, ranks, members);
    OTF2_GlobalDefWriter_WriteGroup(globals, 1, empty, OTF2_GROUP_TYPE_COMM_GROUP,
                                    OTF2_PARADIGM_MPI, 0, ranks, members);
    OTF2_GlobalDefWriter_WriteComm(globals, 0, name, 1, OTF2_UNDEFINED_COMM, 0);
    free(members);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 6 || number(argv[2]) == 0) {
        fputs("usage: gen_otf2 DIR RANKS STEPS [SEED [SKEW]]\n", stderr);
        return 2;
    }
    ranks = number(argv[2]);
    steps = number(argv[3]);
    seed = argc > 4 ? number(argv[4]) : 1;
    skew = argc > 5 ? number(argv[5]) : 1;
    end = start + ((uint64_t)steps + 1) * STEP_TICKS;

    OTF2_Archive *archive = create_archive(argv[1], ranks > 8192 ? 256 << 10 : 1 << 20, 256 << 10);
    uint64_t events_each = 0;
    OTF2_Archive_OpenDefFiles(archive);
    for (rank = 0; rank < ranks; rank++) {
        events_each = write_events(archive);
        write_local_definitions(archive);
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);

    globals = OTF2_Archive_GetGlobalDefWriter(archive);
    OTF2_GlobalDefWriter_WriteClockProperties(globals, 1000000000, start, end - start,
                                              OTF2_UNDEFINED_TIMESTAMP);
    uint32_t empty = string(""), file = string("ring.c"), thread = string("Master thread");
    define_regions(empty, file);
    define_locations(thread, events_each);
    define_world(empty);
    printf("%" PRIu64 "\n", events_each * ranks);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
