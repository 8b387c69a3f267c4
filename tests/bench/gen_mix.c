/* gen_mix DIR MIX STEPS [RANKS]: a trace with the records of a real run, written by libotf2.
 *
 * gpu       CUDA and OpenMP, with attributes on a quarter of the events; 8 ranks of 3 locations
 * counters  a system monitor: four fifths metrics, the rest calling contexts; 32 cores of 3
 * halo      an MPI stencil code whose 1,024 ranks drift apart; over a third is about messages
 *
 * All ids in the event files are local, and every location has clock offsets. Prints the number
 * of events. */
#include <string.h>

#include "tests/bench/archive.h"
#include "tests/bench/workload.h"

enum { MOST_THREADS = 3 };

static const uint64_t start = 7000000000000000;
static uint32_t ranks, steps, rank;
static uint64_t now, end;
static OTF2_EvtWriter *writers[MOST_THREADS], *events; /* NULL in a rehearsal */
static OTF2_AttributeList *attributes;
static OTF2_GlobalDefWriter *globals;
static uint32_t empty;
static uint32_t id_counts[OTF2_MAPPING_MAX];

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory)
        abort();
    return memory;
}

/* The id that this rank's files use for a global one. */
static uint32_t local(OTF2_MappingType type, uint32_t id)
{
    return (id + rank) % id_counts[type];
}

static uint64_t location_of(uint32_t of_rank, uint32_t thread)
{
    return (uint64_t)thread << 32 | of_rank;
}

/* Writes an event with the attributes so far, a little over `after` ticks from the last one. */
#define EMIT(kind, after, ...)                                           \
    do {                                                                 \
        now += (after) + draw((after) / 2 + 1);                          \
        if (events)                                                      \
            OTF2_EvtWriter_##kind(events, attributes, now, __VA_ARGS__); \
    } while (0)

static void enter(uint32_t region)
{
    EMIT(Enter, 400, local(OTF2_MAPPING_REGION, region));
}

static void leave(uint32_t region, uint64_t after)
{
    EMIT(Leave, after, local(OTF2_MAPPING_REGION, region));
}

static void call(uint32_t region, uint64_t ticks)
{
    enter(region);
    leave(region, ticks);
}

static uint32_t string(const char *text)
{
    static uint32_t count;

    OTF2_GlobalDefWriter_WriteString(globals, count, text);
    return count++;
}

static uint32_t numbered(const char *text, uint32_t n)
{
    char name[64];

    snprintf(name, sizeof name, "%s%u", text, n);
    return string(name);
}

/* Defines a group, whose members are the locations of the first threads, or else count ranks. */
static void define_group(uint32_t id, OTF2_Paradigm paradigm, uint32_t threads, uint32_t first,
                         uint32_t count)
{
    uint64_t *members = allocate(count, sizeof *members);

    for (uint32_t i = 0; i < count; i++)
        members[i] = threads ? location_of(i / threads, i % threads) : first + i;
    OTF2_GlobalDefWriter_WriteGroup(
        globals, id, empty, threads ? OTF2_GROUP_TYPE_COMM_LOCATIONS : OTF2_GROUP_TYPE_COMM_GROUP,
        paradigm, 0, count, members);
    free(members);
}

static void define_world(void)
{
    define_group(0, OTF2_PARADIGM_MPI, 1, 0, ranks);
    define_group(1, OTF2_PARADIGM_MPI, 0, 0, ranks);
    OTF2_GlobalDefWriter_WriteComm(globals, 0, string("MPI_COMM_WORLD"), 1, OTF2_UNDEFINED_COMM, 0);
}

/* clang-format off */
enum { MAIN, IRECV, ISEND, WAITALL, SENDRECV, ALLREDUCE, PARALLEL, BARRIER, ACC_LAUNCH, CU_LAUNCH,
       CU_RECORD, CU_SYNC, CU_COPY, KERNEL0, REGIONS = KERNEL0 + 600 };
/* clang-format on */

static void define_regions(void)
{
    static const struct {
        const char *name;
        OTF2_RegionRole role;
        OTF2_Paradigm paradigm;
    } fixed[KERNEL0 + 1] = {
        { "main", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_COMPILER },
        { "MPI_Irecv", OTF2_REGION_ROLE_POINT2POINT, OTF2_PARADIGM_MPI },
        { "MPI_Isend", OTF2_REGION_ROLE_POINT2POINT, OTF2_PARADIGM_MPI },
        { "MPI_Waitall", OTF2_REGION_ROLE_POINT2POINT, OTF2_PARADIGM_MPI },
        { "MPI_Sendrecv", OTF2_REGION_ROLE_POINT2POINT, OTF2_PARADIGM_MPI },
        { "MPI_Allreduce", OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_PARADIGM_MPI },
        { "!$omp parallel @pack.f90:31", OTF2_REGION_ROLE_PARALLEL, OTF2_PARADIGM_OPENMP },
        { "!$omp implicit barrier", OTF2_REGION_ROLE_IMPLICIT_BARRIER, OTF2_PARADIGM_OPENMP },
        { "acc_launch_kernel", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_OPENACC },
        { "cuLaunchKernel", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_CUDA },
        { "cuEventRecord", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_CUDA },
        { "cuStreamSynchronize", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_CUDA },
        { "cuMemcpyHtoDAsync_v2", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_CUDA },
        { "update_kernel_", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_COMPILER },
    };
    uint32_t mpi = string("MPI"), source = string("pack.f90");

    for (uint32_t i = 0; i < REGIONS; i++) {
        uint32_t row = i < KERNEL0 ? i : KERNEL0;
        uint32_t name = i < KERNEL0 ? string(fixed[i].name) : numbered(fixed[row].name, i - row);
        OTF2_GlobalDefWriter_WriteRegion(
            globals, i, name, name, empty, fixed[row].role, fixed[row].paradigm, 0,
            fixed[row].paradigm == OTF2_PARADIGM_MPI ? mpi : source, 0, 0);
    }
}

/* gpu. A rank has a master thread, an OpenMP worker and a CUDA stream. */

enum { MASTER, WORKER, STREAM };
enum { STREAM_REF, EVENT_REF, IMPLICIT, ATTRIBUTES };

static void name_stream(void)
{
    OTF2_AttributeList_AddLocationRef(attributes, local(OTF2_MAPPING_ATTRIBUTE, STREAM_REF),
                                      location_of(rank, STREAM));
}

static void launch(uint32_t kernel, uint64_t transfer)
{
    OTF2_AttributeList_AddInt8(attributes, local(OTF2_MAPPING_ATTRIBUTE, IMPLICIT), 1);
    enter(ACC_LAUNCH);
    if (transfer)
        call(CU_COPY, 5000);
    call(CU_LAUNCH, 6000);
    enter(CU_RECORD);
    OTF2_AttributeList_AddUint64(attributes, local(OTF2_MAPPING_ATTRIBUTE, EVENT_REF),
                                 80334128 + 1232 * draw(8));
    name_stream();
    leave(CU_RECORD, 1500);
    leave(ACC_LAUNCH, 300);
    enter(CU_SYNC);
    events = writers[STREAM];
    if (transfer) {
        uint32_t window = local(OTF2_MAPPING_RMA_WIN, rank);
        EMIT(RmaGet, 900, window, 0, (uint64_t)4096 << draw(12), transfer);
        EMIT(RmaOpCompleteBlocking, 20000, window, transfer);
    }
    call(kernel, 10000 + 40 * kernel);
    events = writers[MASTER];
    name_stream();
    leave(CU_SYNC, 2000);
}

static void parallel_region(void)
{
    uint32_t team = local(OTF2_MAPPING_COMM, 1 + rank);

    EMIT(ThreadFork, 500, OTF2_PARADIGM_OPENMP, 2);

    uint64_t fork = now;
    for (int thread = WORKER; thread >= MASTER; thread--) {
        events = writers[thread];
        now = fork;
        EMIT(ThreadTeamBegin, 600, team);
        enter(PARALLEL);
        call(KERNEL0, 20000);
        enter(BARRIER);
        now = fork + 40000;
        leave(BARRIER, 300);
        leave(PARALLEL, 100);
        EMIT(ThreadTeamEnd, 100, team);
    }
    EMIT(ThreadJoin, 2000, OTF2_PARADIGM_OPENMP);
}

static void write_gpu(void)
{
    uint64_t transfers = 0;

    enter(MAIN);
    for (uint32_t step = 0; step < steps; step++) {
        for (uint32_t k = 0; k < 20; k++)
            launch(KERNEL0 + 1 + (step % 8 * 20 + k), k % 3 ? 0 : ++transfers);
        parallel_region();
    }
    leave(MAIN, 1000);
}

static void define_gpu(void)
{
    OTF2_GlobalDefWriter_WriteAttribute(globals, STREAM_REF, string("CUDA_STREAM_REF"), empty,
                                        OTF2_TYPE_LOCATION);
    OTF2_GlobalDefWriter_WriteAttribute(globals, EVENT_REF, string("CUDA_EVENT_REF"), empty,
                                        OTF2_TYPE_UINT64);
    OTF2_GlobalDefWriter_WriteAttribute(globals, IMPLICIT, string("acc_implicit"), empty,
                                        OTF2_TYPE_INT8);
    define_world();
    define_group(2, OTF2_PARADIGM_OPENMP, 2, 0, 2 * ranks);
    define_group(3, OTF2_PARADIGM_CUDA, 3, 0, 3 * ranks);
    for (uint32_t i = 0; i < 2 * ranks; i++) {
        uint32_t size = i < ranks ? 2 : 3;
        define_group(4 + i, i < ranks ? OTF2_PARADIGM_OPENMP : OTF2_PARADIGM_CUDA, 0,
                     i % ranks * size, size);
        OTF2_GlobalDefWriter_WriteComm(globals, 1 + i, empty, 4 + i, OTF2_UNDEFINED_COMM, 0);
    }
    for (uint32_t r = 0; r < ranks; r++)
        OTF2_GlobalDefWriter_WriteRmaWin(globals, r, string("CUDA_WINDOW"), 1 + ranks + r, 0);
}

/* counters. A core has the tasks that ran on it, its hardware counters and its power. */

enum { TASKS, COUNTERS, POWER };
enum { COUNTER_COUNT = 5, REAL_COUNTERS = 3, CONTEXTS = REGIONS - KERNEL0 };

static void write_counters(void)
{
    static const OTF2_Type types[] = { OTF2_TYPE_DOUBLE, OTF2_TYPE_DOUBLE, OTF2_TYPE_DOUBLE,
                                       OTF2_TYPE_UINT64, OTF2_TYPE_UINT64 };
    OTF2_MetricValue counts[COUNTER_COUNT] = { { 0 } }, watts;

    for (uint32_t step = 0; step < steps; step++) {
        uint32_t context = local(OTF2_MAPPING_CALLING_CONTEXT, (uint32_t)draw(1 + draw(CONTEXTS)));
        events = writers[TASKS];
        EMIT(CallingContextEnter, 1000, context, 2);
        for (int i = 0; i < 8; i++) {
            if (i == 3) {
                events = writers[COUNTERS];
                for (int k = 0; k < REAL_COUNTERS; k++)
                    counts[k].floating_point += (double)(draw(5000000) << k);
                counts[3].unsigned_int = counts[4].unsigned_int = now - start;
                EMIT(Metric, 100000, local(OTF2_MAPPING_METRIC, 0), COUNTER_COUNT, types, counts);
            } else {
                events = writers[POWER];
                watts.floating_point =
                    (double)draw(4000) / 65536 / (1e-3 + (double)draw(999) / 1e7);
                EMIT(Metric, 100000, local(OTF2_MAPPING_METRIC, 1), 1, types, &watts);
            }
        }
        events = writers[TASKS];
        EMIT(CallingContextLeave, 1000, context);
    }
}

static void define_counters(void)
{
    static const char *const names[] = { "cpu-clock",    "instructions", "cpu-cycles",
                                         "time_enabled", "time_running", "RAPL core power" };
    static const uint32_t members[] = { 0, 1, 2, 3, 4, 5 };

    for (uint32_t i = 0; i <= COUNTER_COUNT; i++)
        OTF2_GlobalDefWriter_WriteMetricMember(
            globals, i, string(names[i]), empty, OTF2_METRIC_TYPE_OTHER,
            i < COUNTER_COUNT ? OTF2_METRIC_ACCUMULATED_START : OTF2_METRIC_ABSOLUTE_POINT,
            i < REAL_COUNTERS || i == COUNTER_COUNT ? OTF2_TYPE_DOUBLE : OTF2_TYPE_UINT64,
            OTF2_BASE_DECIMAL, 0, empty);
    for (uint32_t i = 0; i < 2; i++)
        OTF2_GlobalDefWriter_WriteMetricClass(globals, i, i ? 1 : COUNTER_COUNT,
                                              members + (i ? COUNTER_COUNT : 0),
                                              OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
    for (uint32_t i = 0; i < CONTEXTS; i++)
        OTF2_GlobalDefWriter_WriteCallingContext(globals, i, KERNEL0 + i,
                                                 OTF2_UNDEFINED_SOURCE_CODE_LOCATION,
                                                 OTF2_UNDEFINED_CALLING_CONTEXT);
}

/* halo. A step exchanges with both neighbours in a row without blocking, and then with those in a
 * column by MPI_Sendrecv. A phase runs from one wait to the next, so it needs only the times at
 * which the ranks ended the phase before. A rehearsal finds those. */

enum { POST, NORTH, SOUTH, REDUCE, PHASES };
enum { ROW = 32, TAGS = 128, STEPS_PER_REDUCE = 64, LATENCY = 3000 };

static uint64_t *phase_ends; /* by phase, then by rank */

static uint32_t neighbour(int distance)
{
    return (uint32_t)(((int64_t)rank + (int64_t)ranks * ROW + distance) % ranks);
}

static void await(size_t phase, uint32_t peer)
{
    uint64_t arrival = phase_ends[(phase - 1) * ranks + peer] + LATENCY;

    now = arrival > now ? arrival : now;
}

static void halo_phase(size_t phase)
{
    uint32_t step = (uint32_t)(phase / PHASES), tag = step % TAGS;
    uint32_t world = local(OTF2_MAPPING_COMM, 0), row[] = { neighbour(-1), neighbour(1) };
    uint64_t request = 4 * (uint64_t)step, bytes = (uint64_t)MESSAGE_BYTES << step % 3;

    seed = (phase * ranks + rank) * 0x9e3779b97f4a7c15u;
    if (phase % PHASES == POST) {
        if (step && step % STEPS_PER_REDUCE == 0) {
            for (uint32_t peer = 0; peer < ranks; peer++)
                await(phase, peer);
            EMIT(MpiCollectiveEnd, 900, OTF2_COLLECTIVE_OP_ALLREDUCE, world, OTF2_UNDEFINED_UINT32,
                 8 * (uint64_t)ranks, 8 * (uint64_t)ranks);
            leave(ALLREDUCE, 100);
        }
        enter(KERNEL0);
        call(KERNEL0 + 1 + step % 4, 20000);
        call(KERNEL0 + 5, 40000 + 80000 * (uint64_t)rank / ranks); /* high ranks fall behind */
        leave(KERNEL0, 300);
        for (uint32_t i = 0; i < 2; i++) {
            enter(IRECV);
            EMIT(MpiIrecvRequest, 200, request + i);
            leave(IRECV, 100);
        }
        for (uint32_t i = 0; i < 2; i++) {
            enter(ISEND);
            EMIT(MpiIsend, 200, row[i], world, tag, bytes, request + 2 + i);
            leave(ISEND, 700);
        }
    } else if (phase % PHASES == NORTH) {
        enter(WAITALL);
        for (uint32_t i = 0; i < 2; i++) {
            await(phase, row[i]);
            EMIT(MpiIrecv, 200, row[i], world, tag, bytes, request + i);
            EMIT(MpiIsendComplete, 200, request + 2 + i);
        }
        leave(WAITALL, 100);
    } else {
        uint32_t sender = neighbour(phase % PHASES == SOUTH ? ROW : -ROW);
        await(phase, sender);
        EMIT(MpiRecv, 500, sender, world, TAGS + tag, bytes);
        leave(SENDRECV, 100);
    }
    if (phase % PHASES == NORTH || phase % PHASES == SOUTH) {
        enter(SENDRECV);
        EMIT(MpiSend, 200, neighbour(phase % PHASES == NORTH ? -ROW : ROW), world, TAGS + tag,
             bytes);
    } else if (phase % PHASES == REDUCE && (step + 1) % STEPS_PER_REDUCE == 0 && step + 1 < steps) {
        enter(ALLREDUCE);
        if (events)
            OTF2_EvtWriter_MpiCollectiveBegin(events, NULL, now);
    }
}

static void rehearse_halo(void)
{
    phase_ends = allocate(((size_t)steps * PHASES + 1) * ranks, sizeof *phase_ends);
    for (size_t phase = 0; phase < (size_t)steps * PHASES; phase++)
        for (rank = 0; rank < ranks; rank++) {
            now = phase ? phase_ends[(phase - 1) * ranks + rank] : start;
            halo_phase(phase);
            phase_ends[phase * ranks + rank] = now;
        }
}

static void write_halo(void)
{
    EMIT(Enter, 0, local(OTF2_MAPPING_REGION, MAIN));
    for (size_t phase = 0; phase < (size_t)steps * PHASES; phase++)
        halo_phase(phase);
    leave(MAIN, 1000);
}

/* The archive */

typedef struct {
    const char *name;
    uint32_t ranks, threads;
    OTF2_LocationType types[MOST_THREADS];
    void (*rehearse)(void), (*write)(void), (*define)(void);
} mix;

static const mix mixes[] = {
    { "gpu",
      8,
      3,
      { OTF2_LOCATION_TYPE_CPU_THREAD, OTF2_LOCATION_TYPE_CPU_THREAD,
        OTF2_LOCATION_TYPE_ACCELERATOR_STREAM },
      NULL,
      write_gpu,
      define_gpu },
    { "counters",
      32,
      3,
      { OTF2_LOCATION_TYPE_CPU_THREAD, OTF2_LOCATION_TYPE_METRIC, OTF2_LOCATION_TYPE_METRIC },
      NULL,
      write_counters,
      define_counters },
    { "halo", 1024, 1, { OTF2_LOCATION_TYPE_CPU_THREAD }, rehearse_halo, write_halo, define_world },
};

static void write_local_definitions(OTF2_Archive *archive, uint64_t location)
{
    OTF2_DefWriter *writer = OTF2_Archive_GetDefWriter(archive, location);

    for (int type = 0; type < OTF2_MAPPING_MAX; type++) {
        if (id_counts[type] == 0)
            continue;

        uint32_t *ids = allocate(id_counts[type], sizeof *ids);
        for (uint32_t id = 0; id < id_counts[type]; id++)
            ids[local((OTF2_MappingType)type, id)] = id;

        OTF2_IdMap *map = OTF2_IdMap_CreateFromUint32Array(id_counts[type], ids, false);
        OTF2_DefWriter_WriteMappingTable(writer, (OTF2_MappingType)type, map);
        OTF2_IdMap_Free(map);
        free(ids);
    }
    OTF2_DefWriter_WriteClockOffset(writer, start, rank * 37 % 200, 0);
    OTF2_DefWriter_WriteClockOffset(writer, now, 1 + rank * 91 % 400, 0);
    OTF2_Archive_CloseDefWriter(archive, writer);
}

/* Stores the number of events of each thread in counts. */
static void write_rank(OTF2_Archive *archive, const mix *m, uint64_t *counts)
{
    for (uint32_t thread = 0; thread < m->threads; thread++)
        writers[thread] = OTF2_Archive_GetEvtWriter(archive, location_of(rank, thread));
    events = writers[0];
    now = start;
    m->write();
    end = now > end ? now : end;
    for (uint32_t thread = 0; thread < m->threads; thread++) {
        OTF2_EvtWriter_GetNumberOfEvents(writers[thread], &counts[thread]);
        OTF2_Archive_CloseEvtWriter(archive, writers[thread]);
        write_local_definitions(archive, location_of(rank, thread));
    }
}

/* Returns the number of all events. */
static uint64_t define_locations(const mix *m, const uint64_t *counts)
{
    uint32_t machine = string("machine"), node = string("node");
    uint64_t total = 0;

    OTF2_GlobalDefWriter_WriteSystemTreeNode(globals, 0, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(globals, 1, node, node, 0);
    for (uint32_t r = 0; r < ranks; r++)
        OTF2_GlobalDefWriter_WriteLocationGroup(globals, r, numbered("Process ", r),
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, 1,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
    for (uint32_t thread = 0; thread < m->threads; thread++) {
        uint32_t name = numbered("Thread ", thread);
        for (uint32_t r = 0; r < ranks; r++) {
            uint64_t count = counts[(size_t)r * MOST_THREADS + thread];
            OTF2_GlobalDefWriter_WriteLocation(globals, location_of(r, thread), name,
                                               m->types[thread], count, r);
            total += count;
        }
    }
    return total;
}

int main(int argc, char **argv)
{
    const mix *m = NULL;

    for (size_t i = 0; (argc == 4 || argc == 5) && i < sizeof mixes / sizeof *mixes; i++)
        if (strcmp(argv[2], mixes[i].name) == 0)
            m = &mixes[i];
    if (!m || !(steps = number(argv[3])) || !(ranks = argc == 5 ? number(argv[4]) : m->ranks)) {
        fputs("usage: gen_mix DIR gpu|counters|halo STEPS [RANKS]\n", stderr);
        return 2;
    }
    id_counts[OTF2_MAPPING_REGION] = REGIONS;
    if (m->write == write_gpu) {
        id_counts[OTF2_MAPPING_ATTRIBUTE] = ATTRIBUTES;
        id_counts[OTF2_MAPPING_COMM] = 1 + 2 * ranks;
        id_counts[OTF2_MAPPING_RMA_WIN] = ranks;
    } else if (m->write == write_counters) {
        id_counts[OTF2_MAPPING_METRIC] = 2;
        id_counts[OTF2_MAPPING_CALLING_CONTEXT] = CONTEXTS;
    } else {
        id_counts[OTF2_MAPPING_COMM] = 1;
    }
    if (m->rehearse)
        m->rehearse();

    OTF2_Archive *archive = create_archive(argv[1], 1 << 20, 256 << 10);
    uint64_t *counts = allocate((size_t)ranks * MOST_THREADS, sizeof *counts);
    attributes = OTF2_AttributeList_New();
    OTF2_Archive_OpenDefFiles(archive);
    for (rank = 0; rank < ranks; rank++)
        write_rank(archive, m, counts + (size_t)rank * MOST_THREADS);
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);

    globals = OTF2_Archive_GetGlobalDefWriter(archive);
    OTF2_GlobalDefWriter_WriteClockProperties(globals, 1000000000, start, end + 1000 - start,
                                              OTF2_UNDEFINED_TIMESTAMP);
    empty = string("");
    define_regions();
    printf("%" PRIu64 "\n", define_locations(m, counts));
    m->define();
    free(counts);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
