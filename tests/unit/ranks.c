/* Processes, and the location behind a rank in each kind of communicator. */
#include "tests/unit/check.h"

#include "lib/model/ranks.h"

/* Process p has a worker thread at location 2p and, at 2p + 1, the one that MPI knows. */
enum { PROCESSES = 7, LOCATIONS = 2 * PROCESSES };

static trk_error err;
static trk_defs *defs;
static uint32_t process_of_rank[PROCESSES], rank_of_process[PROCESSES];

static void shuffle(uint32_t *items)
{
    for (uint32_t i = 0; i < PROCESSES; i++) {
        uint32_t other = check_below(i + 1);
        items[i] = other == i ? i : items[other];
        items[other] = i;
    }
}

static uint32_t master_of(uint32_t rank)
{
    return 2 * process_of_rank[rank] + 1;
}

static uint32_t add_home(uint64_t type, uint64_t creator)
{
    return trk_defs_emit(defs, TRK_DEF_LOCATION_GROUP, 0, TRK_NONE, type, TRK_NONE, creator);
}

static uint32_t add_location(uint64_t type, uint64_t home)
{
    uint32_t id = trk_defs_count(defs, TRK_LOCATIONS);

    return trk_defs_emit(defs, TRK_DEF_LOCATION, id, TRK_NONE, type, 0, home);
}

static uint32_t add_group(uint64_t type, uint64_t flags, const uint32_t *members, size_t count)
{
    uint64_t words[TRK_GROUP_MEMBERS + PROCESSES] = { TRK_NONE, type, TRK_PARADIGM_MPI, flags };

    for (size_t i = 0; i < count; i++)
        words[TRK_GROUP_MEMBERS + i] = members[i];
    return trk_defs_add(defs, TRK_DEF_GROUP, 0, words, TRK_GROUP_MEMBERS + count);
}

static uint32_t add_comm(uint32_t group)
{
    return trk_defs_emit(defs, TRK_DEF_COMM, 0, TRK_NONE, group, TRK_NONE, 0);
}

static uint32_t add_inter_comm(uint32_t a, uint32_t b)
{
    return trk_defs_emit(defs, TRK_DEF_INTER_COMM, 0, TRK_NONE, a, b, TRK_NONE, 0);
}

/* Starts definitions whose world ranks are in a random order of processes. */
static void new_world(void)
{
    uint32_t masters[PROCESSES];

    trk_defs_free(defs);
    defs = trk_defs_new();
    shuffle(process_of_rank);
    for (uint32_t i = 0; i < PROCESSES; i++) {
        add_home(TRK_LOCATION_GROUP_IS_PROCESS, TRK_NONE);
        add_location(TRK_LOCATION_IS_CPU_THREAD, i);
        add_location(TRK_LOCATION_IS_CPU_THREAD, i);
        masters[i] = master_of(i);
        rank_of_process[process_of_rank[i]] = i;
    }
    add_group(TRK_GROUP_OF_COMM_LOCATIONS, 0, masters, PROCESSES);
}

static const trk_ranks *seal(void)
{
    CHECK_OK(trk_defs_seal(defs, &err), &err);
    return defs->ranks;
}

/* Seen from that location, the communicator has these world ranks, in this order. */
static void check_peers(uint32_t comm, uint32_t from, const uint32_t *peers, uint32_t count)
{
    for (uint32_t rank = 0; rank <= PROCESSES; rank++)
        CHECK_EQ(trk_rank_location(defs->ranks, comm, from, rank),
                 rank < count ? master_of(peers[rank]) : TRK_NONE);
    for (uint32_t to = 0; to < LOCATIONS; to++) {
        uint32_t want = TRK_NONE;
        for (uint32_t rank = 0; rank < count; rank++)
            want = peers[rank] == rank_of_process[to / 2] ? rank : want;
        CHECK_EQ(trk_location_rank(defs->ranks, comm, from, to), want);
    }
}

static void world_order_gives_ranks_and_masters(void)
{
    new_world();
    uint32_t outsider = add_location(TRK_LOCATION_IS_METRIC, TRK_NONE);
    const trk_ranks *ranks = seal();

    CHECK_EQ(ranks->process_count, PROCESSES + 1);
    for (uint32_t p = 0; p < PROCESSES; p++) {
        const trk_process *process = &ranks->processes[p];
        CHECK(process->rank == rank_of_process[p] && process->master == 2 * p + 1);
        CHECK(process->count == 2 && process->locations[0] == 2 * p);
        CHECK(ranks->thread_of[2 * p] == 1 && ranks->thread_of[2 * p + 1] == 0);
    }
    CHECK_EQ(ranks->processes[ranks->process_of[outsider]].rank, TRK_NONE);
}

static void without_mpi_ranks_number_the_processes_with_their_accelerators(void)
{
    defs = trk_defs_new();
    add_home(TRK_LOCATION_GROUP_IS_PROCESS, TRK_NONE); /* has no location */
    uint32_t first = add_home(TRK_LOCATION_GROUP_IS_PROCESS, TRK_NONE);
    uint32_t gpu = add_home(TRK_LOCATION_GROUP_IS_ACCELERATOR, first);
    uint32_t child = add_home(TRK_LOCATION_GROUP_IS_PROCESS, first);
    uint32_t other = add_location(TRK_LOCATION_IS_CPU_THREAD, child);
    uint32_t stream = add_location(TRK_LOCATION_IS_ACCELERATOR_STREAM, gpu);
    uint32_t thread = add_location(TRK_LOCATION_IS_CPU_THREAD, first);
    add_location(TRK_LOCATION_IS_CPU_THREAD, first);
    const trk_ranks *ranks = seal();

    CHECK_EQ(ranks->process_count, 2);
    CHECK(ranks->process_of[stream] == 0 && ranks->process_of[other] == 1);
    CHECK(ranks->processes[0].master == thread && ranks->processes[0].count == 3);
    CHECK(ranks->processes[0].rank == 0 && ranks->processes[1].rank == 1);
}

static void an_original_rank_overrides_the_position(void)
{
    new_world();
    trk_defs_emit(defs, TRK_DEF_LOCATION_GROUP_PROPERTY, 0, 3,
                  trk_defs_add_string(defs, TRK_ORIGINAL_RANK_PROPERTY), TRK_TYPE_UINT32, 4000);
    CHECK_EQ(seal()->processes[3].rank, 4000);
    CHECK_EQ(defs->ranks->processes[2].rank, rank_of_process[2]);
}

static void sub_and_inter_communicators_resolve_from_any_thread(void)
{
    for (int round = 0; round < 100; round++) {
        uint32_t order[PROCESSES], size = 1 + check_below(PROCESSES - 1), rest = PROCESSES - size;
        new_world();
        shuffle(order);
        uint32_t a = add_group(TRK_GROUP_OF_COMM_GROUP, 0, order, size);
        uint32_t b = add_group(TRK_GROUP_OF_COMM_GROUP, 0, order + size, rest);
        uint32_t sub = add_comm(a), inter = add_inter_comm(a, b);
        seal();

        for (uint32_t i = 0; i < PROCESSES; i++) {
            uint32_t from = master_of(order[i]) - check_below(2);
            check_peers(sub, from, order, size);
            check_peers(inter, from, i < size ? order + size : order, i < size ? rest : size);
        }
    }
}

static void global_members_count_in_the_world(void)
{
    static const uint32_t members[] = { 5, 2 };

    new_world();
    uint32_t comm =
        add_comm(add_group(TRK_GROUP_OF_COMM_GROUP, TRK_GROUP_FLAG_GLOBAL_MEMBERS, members, 2));
    CHECK_EQ(trk_rank_location(seal(), comm, master_of(2), 5), master_of(5));
    CHECK_EQ(trk_location_rank(defs->ranks, comm, master_of(5), master_of(2)), 2);
    CHECK_EQ(trk_location_rank(defs->ranks, comm, master_of(5), master_of(0)), TRK_NONE);
}

static void self_has_only_the_caller(void)
{
    new_world();
    uint32_t self = add_comm(add_group(TRK_GROUP_OF_COMM_SELF, 0, NULL, 0));
    seal();
    for (uint32_t rank = 0; rank < PROCESSES; rank++)
        check_peers(self, master_of(rank), &rank, 1);
}

static void the_self_side_of_an_inter_communicator_sees_the_other(void)
{
    static const uint32_t members[] = { 4, 1 };

    new_world();
    uint32_t self = add_group(TRK_GROUP_OF_COMM_SELF, 0, NULL, 0);
    uint32_t far = add_group(TRK_GROUP_OF_COMM_GROUP, 0, members, 2);
    uint32_t self_first = add_inter_comm(self, far), self_second = add_inter_comm(far, self);
    seal();
    check_peers(self_second, master_of(0), members, 2);
    check_peers(self_first, master_of(0), members, 2);
}

static void broken_communicators_name_nobody(void)
{
    static const uint32_t beyond[] = { PROCESSES, TRK_NONE };

    new_world();
    const uint32_t comms[] = {
        TRK_NONE,
        add_comm(TRK_NONE),
        add_inter_comm(TRK_NONE, TRK_NONE),
        add_comm(add_group(TRK_GROUP_OF_COMM_GROUP, 0, beyond, 2)),
        add_comm(add_group(TRK_GROUP_OF_REGIONS, 0, beyond + 1, 1)),
    };
    seal();
    for (size_t i = 0; i < TRK_COUNT(comms); i++)
        check_peers(comms[i], 0, beyond, 0);
}

static void a_rank_field_finds_its_communicator_through_a_window(void)
{
    const trk_schema *put = &trk_event_schema[TRK_EV_RMA_PUT];
    const trk_field *remote = &put->fields[TRK_RMA_REMOTE];

    new_world();
    add_comm(0);
    uint32_t comm = add_comm(0);
    uint64_t words[4] = { trk_defs_emit(defs, TRK_DEF_RMA_WIN, 0, TRK_NONE, comm, 0) };
    CHECK_EQ(trk_rank_comm(defs, put, remote, words), comm);
    words[TRK_RMA_WIN] = TRK_NONE;
    CHECK_EQ(trk_rank_comm(defs, put, remote, words), TRK_NONE);
}

CHECK_MAIN(CASE(world_order_gives_ranks_and_masters),
           CASE(without_mpi_ranks_number_the_processes_with_their_accelerators),
           CASE(an_original_rank_overrides_the_position),
           CASE(sub_and_inter_communicators_resolve_from_any_thread),
           CASE(global_members_count_in_the_world), CASE(self_has_only_the_caller),
           CASE(the_self_side_of_an_inter_communicator_sees_the_other),
           CASE(broken_communicators_name_nobody),
           CASE(a_rank_field_finds_its_communicator_through_a_window))
