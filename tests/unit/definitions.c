/* The schema's invariants, linking, and placeholders. */
#include "tests/unit/check.h"

#include "lib/model/gpu.h"
#include "lib/model/placeholder.h"
#include "lib/model/ranks.h"

static trk_error err;

static void check_row(const trk_schema *rows, size_t kind)
{
    const trk_schema *schema = &rows[kind];
    size_t fixed = trk_schema_fixed_words(schema), repeat = trk_schema_repeat_words(schema);
    bool after_pair = false;

    CHECK(schema->name);
    for (size_t other = 0; other < kind; other++)
        CHECK(strcmp(rows[other].name, schema->name) != 0);
    CHECK(fixed <= TRK_MAX_FIELDS && !(schema->fields[0].flags & TRK_REPEATS));

    TRK_EACH_FIELD(walk, schema, fixed + 3 * repeat) {
        const trk_field *field = walk.field;
        CHECK(field->name);
        CHECK_EQ((field->flags & TRK_REPEATS) != 0, walk.at >= fixed);
        trk_walk first = trk_schema_field(schema, field->name);
        CHECK(first.field == field);
        CHECK_EQ(first.at, walk.at < fixed ? walk.at : fixed + (walk.at - fixed) % repeat);
        if (field->type == TRK_F_RANK)
            CHECK(!after_pair && schema->fields[field->of].type == TRK_F_REF);
        if (field->type == TRK_F_MEMBER)
            CHECK(!after_pair && schema->fields[field->of].type == TRK_F_ENUM);
        after_pair |= trk_field_words(field) > 1;
    }
}

static void every_kind_has_a_row_that_can_be_walked(void)
{
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++) {
        check_row(trk_event_schema, kind);
        CHECK(trk_event_schema[kind].classes != 0);
    }
    for (size_t kind = 0; kind < TRK_DEF_COUNT; kind++)
        check_row(trk_def_schema, kind);
    for (size_t table = 0; table < TRK_TABLE_COUNT; table++)
        CHECK(trk_table_names[table]);
}

enum { MOST_NODES = 12 };

/* The nodes of a file, in its order. Each has its position as its name. */
typedef struct {
    size_t count;
    uint64_t id[MOST_NODES], parent[MOST_NODES];
} node_file;

/* The position of the node that an id means, or TRK_NONE. */
static size_t meant(const node_file *file, uint64_t id)
{
    for (size_t i = file->count; i-- > 0;)
        if (file->id[i] == id)
            return i;
    return TRK_NONE;
}

static bool is_on_a_cycle(const node_file *file, size_t node)
{
    size_t at = node;

    for (size_t step = 0; step < file->count && at != TRK_NONE; step++)
        if ((at = meant(file, file->parent[at])) == node)
            return true;
    return false;
}

static void check_parent(const trk_defs *defs, uint32_t index, const node_file *file, size_t node)
{
    uint64_t ref = trk_defs_get(defs, TRK_NODES, index)->words[TRK_NODE_PARENT];
    const trk_def *parent = trk_defs_get(defs, TRK_NODES, ref);
    size_t want = meant(file, file->parent[node]);

    if (file->parent[node] == TRK_NO_ID) {
        CHECK_EQ(ref, TRK_NONE);
        return;
    }
    CHECK(parent && parent->id == file->parent[node]);
    CHECK_EQ(parent->placeholder, want == TRK_NONE);
    if (want == TRK_NONE)
        CHECK_STR(trk_defs_name(defs, TRK_NODES, ref),
                  trk_name_missing(TRK_NODES, parent->id).text);
    else
        CHECK_EQ(parent->words[TRK_NODE_NAME], want);
    CHECK(ref < index || is_on_a_cycle(file, node));
}

static void check_linked(const trk_defs *defs, const trk_ids *ids, const node_file *file)
{
    unsigned seen = 0;

    for (uint32_t index = 0; index < trk_defs_count(defs, TRK_NODES); index++) {
        const trk_def *def = trk_defs_get(defs, TRK_NODES, index);
        if (def->placeholder) {
            CHECK_EQ(trk_ids_find(ids, TRK_NODES, def->id), index);
            CHECK_EQ(def->words[TRK_NODE_PARENT], TRK_NONE);
            continue;
        }
        size_t node = def->words[TRK_NODE_NAME];
        CHECK(node < file->count && !(seen >> node & 1) && def->id == file->id[node]);
        seen |= 1u << node;
        CHECK_EQ(trk_ids_find(ids, TRK_NODES, def->id) == index, meant(file, def->id) == node);
        check_parent(defs, index, file, node);
    }
    CHECK_EQ(__builtin_popcount(seen), file->count);
}

static uint64_t sparse_id(void)
{
    uint64_t number = check_below(MOST_NODES);

    return number << 3 * number;
}

static void sparse_repeated_cyclic_and_dangling_ids_link(void)
{
    for (int round = 0; round < 3000; round++) {
        node_file file = { .count = check_below(MOST_NODES + 1) };
        trk_defs *defs = trk_defs_new();
        trk_ids ids = { 0 };

        for (size_t i = 0; i < file.count; i++) {
            const char name[] = { (char)('a' + i), '\0' };
            file.id[i] = sparse_id();
            file.parent[i] = check_below(4) ? sparse_id() : TRK_NO_ID;
            trk_defs_emit(defs, TRK_DEF_NODE, file.id[i], trk_defs_add_string(defs, name),
                          TRK_NO_ID, file.parent[i]);
        }
        CHECK_OK(trk_defs_link(defs, &ids, &err), &err);
        check_linked(defs, &ids, &file);
        trk_ids_free(&ids);
        trk_defs_free(defs);
    }
}

static void locations_end_up_sorted_and_unique(void)
{
    static const uint64_t want[] = { 1, 5, 7, (uint64_t)1 << 32 };
    trk_defs *defs = trk_defs_new();
    trk_ids ids = { 0 };

    trk_defs_emit(defs, TRK_DEF_LOCATION, want[3], TRK_NO_ID, 0, 0, TRK_NO_ID);
    trk_defs_emit(defs, TRK_DEF_LOCATION, 7, trk_defs_add_string(defs, "old"), 0, 0, TRK_NO_ID);
    trk_defs_emit(defs, TRK_DEF_LOCATION, 1, TRK_NO_ID, 0, 0, TRK_NO_ID);
    trk_defs_emit(defs, TRK_DEF_LOCATION, 7, trk_defs_add_string(defs, "new"), 0, 0, TRK_NO_ID);
    trk_defs_emit(defs, TRK_DEF_GROUP, 0, TRK_NO_ID, TRK_GROUP_OF_LOCATIONS, 0, 0, 7, 5);
    trk_defs_emit(defs, TRK_DEF_GROUP, 1, TRK_NO_ID, TRK_GROUP_OF_COMM_GROUP, 0, 0, 7, 6);
    CHECK_OK(trk_defs_link(defs, &ids, &err), &err);
    CHECK_OK(trk_defs_seal(defs, &err), &err);

    CHECK_EQ(trk_defs_count(defs, TRK_LOCATIONS), TRK_COUNT(want));
    for (size_t i = 0; i < TRK_COUNT(want); i++)
        CHECK_EQ(trk_find_location(defs, want[i]), i);
    CHECK_EQ(trk_find_location(defs, 2), TRK_NONE);
    CHECK_STR(trk_defs_name(defs, TRK_LOCATIONS, 1), "<missing location 5>");
    CHECK_STR(trk_defs_name(defs, TRK_LOCATIONS, 2), "new");
    /* Members are references in the first group and plain numbers in the second. */
    CHECK_EQ(trk_defs_get(defs, TRK_GROUPS, 0)->words[TRK_GROUP_MEMBERS], 2);
    CHECK_EQ(trk_defs_get(defs, TRK_GROUPS, 1)->words[TRK_GROUP_MEMBERS], 7);
    trk_ids_free(&ids);
    trk_defs_free(defs);
}

static void add_random_def(trk_defs *defs, trk_def_kind kind)
{
    const trk_schema *schema = &trk_def_schema[kind];
    size_t count = trk_schema_fixed_words(schema) + 2 * trk_schema_repeat_words(schema);
    uint64_t words[4 * TRK_MAX_FIELDS] = { 0 };

    TRK_EACH_FIELD(walk, schema, count) {
        words[walk.at] = check_below(walk.field->type == TRK_F_VALUE ? 26 : 7);
        if (walk.field->type == TRK_F_TEXT)
            words[walk.at] = trk_defs_add_text(defs, "text");
        if (trk_walk_table(schema, walk, words) != TRK_NO_TABLE)
            words[trk_walk_last(walk)] = check_below(5) ? check_below(6) : TRK_NO_ID;
    }
    trk_defs_add(defs, kind, check_below(6), words, count);
}

static void check_references(const trk_defs *defs, const trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];

    TRK_EACH_FIELD(walk, schema, def->count) {
        trk_table table = trk_walk_table(schema, walk, def->words);
        uint64_t word = def->words[trk_walk_last(walk)];
        if (table != TRK_NO_TABLE && word != TRK_NONE && word >= trk_defs_count(defs, table))
            FAIL("%s of a %s is %" PRIu64, walk.field->name, schema->name, word);
        if (walk.field->type == TRK_F_TEXT)
            CHECK(word < defs->texts.keys.count);
    }
}

static void no_reference_of_any_kind_dangles_after_linking(void)
{
    for (int round = 0; round < 500; round++) {
        trk_defs *defs = trk_defs_new();
        trk_ids ids = { .numbered_strings = true };

        CHECK(trk_map_put(&ids.index_of[TRK_STRINGS], 3, trk_defs_add_string(defs, "three")));
        for (int i = 0; i < 60; i++)
            add_random_def(defs, (trk_def_kind)check_below(TRK_DEF_COUNT));
        CHECK_OK(trk_defs_link(defs, &ids, &err), &err);

        trk_defs *copy = trk_defs_copy(defs);
        CHECK_OK(trk_defs_seal(copy, &err), &err);
        for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
            CHECK_EQ(trk_defs_count(copy, table), trk_defs_count(defs, table));
            for (size_t i = 0; i < copy->tables[table].count; i++)
                check_references(copy, &copy->tables[table].items[i]);
        }
        trk_defs_free(copy);
        trk_ids_free(&ids);
        trk_defs_free(defs);
    }
}

static void late_placeholders_are_shared_and_follow_their_table(void)
{
    trk_defs *defs = trk_defs_new();
    uint32_t first, second, again;

    trk_defs_emit(defs, TRK_DEF_COMM, 0, TRK_NONE, TRK_NONE, TRK_NONE, 0);
    trk_defs *copy = trk_defs_copy(defs);
    CHECK_OK(trk_late_add(defs, TRK_COMMS, 40, "forty", &first, &err), &err);
    CHECK_OK(trk_late_add(defs, TRK_COMMS, 9, "nine", &second, &err), &err);
    CHECK_OK(trk_late_add(copy, TRK_COMMS, 40, "forty", &again, &err), &err);

    CHECK(first == again && trk_is_late(first) && !trk_is_late(TRK_NONE));
    CHECK_EQ(trk_late_count(copy, TRK_COMMS), 2);
    CHECK_EQ(trk_dense_ref(copy, TRK_COMMS, second), 2);
    CHECK_STR(trk_defs_name(copy, TRK_COMMS, second), "nine");
    const trk_def *def = trk_defs_get(copy, TRK_COMMS, first);
    CHECK(def->placeholder && def->id == 40 && def->words[TRK_COMM_GROUP] == TRK_NONE);
    trk_defs_free(copy);
    trk_defs_free(defs);
}

/* Two ranks with a thread and a GPU stream each, and a communicator that reverses them. */
static void build_world(trk_builder *b)
{
    uint64_t node = trk_build_node(b, 70, "n1", trk_build_machine(b, 60, "cluster"));

    for (uint64_t rank = 0; rank < 2; rank++) {
        uint64_t process =
            trk_build_process(b, 10 + rank, trk_name_by_number("Rank", rank).text, node);
        uint64_t device = trk_build_device(b, 20 + rank, "GPU", node, process);
        trk_build_push(
            b, trk_build_location(b, 100 * rank, "main", TRK_LOCATION_IS_CPU_THREAD, process));
        trk_build_location(b, 100 * rank + 1, "stream", TRK_LOCATION_IS_ACCELERATOR_STREAM, device);
    }
    trk_build_group(b, 5, "", TRK_GROUP_OF_COMM_LOCATIONS, TRK_PARADIGM_MPI);
    trk_build_push(b, 1);
    trk_build_push(b, 0);
    trk_build_comm(b, 9, "reversed",
                   trk_build_group(b, 6, "", TRK_GROUP_OF_COMM_GROUP, TRK_PARADIGM_MPI));
}

static void a_built_world_has_its_ranks_by_ids_and_by_indices(void)
{
    for (int by_id = 0; by_id < 2; by_id++) {
        trk_ids ids = { 0 };
        trk_defs *defs = trk_defs_new();
        trk_builder b = { .defs = defs, .ids = by_id ? &ids : NULL };

        build_world(&b);
        CHECK(trk_built(&b, TRK_COMMS, by_id ? 9 : 0) && !trk_built(&b, TRK_COMMS, 1));
        if (by_id)
            CHECK_OK(trk_defs_link(defs, &ids, &err), &err);
        CHECK_OK(trk_defs_seal(defs, &err), &err);

        const trk_ranks *ranks = defs->ranks;
        CHECK_EQ(ranks->process_count, 2);
        CHECK_EQ(trk_location_id(defs, trk_rank_location(ranks, 0, 0, 0)), 100);
        CHECK_EQ(ranks->processes[ranks->process_of[trk_find_location(defs, 101)]].rank, 1);
        CHECK_STR(trk_defs_name(defs, TRK_LOCATION_GROUPS, ranks->processes[1].group), "Rank 1");
        CHECK_EQ(trk_defs_get(defs, TRK_NODES, 0)->words[TRK_NODE_PARENT], TRK_NONE);
        CHECK_EQ(trk_defs_get(defs, TRK_NODES, 1)->words[TRK_NODE_PARENT], 0);
        CHECK_EQ(trk_defs_get(defs, TRK_COMMS, 0)->words[TRK_COMM_PARENT], TRK_NONE);
        trk_vec_free(&b.list);
        trk_ids_free(&ids);
        trk_defs_free(defs);
    }
}

static void the_name_of_a_gpu_call_gives_its_role(void)
{
    CHECK_EQ(trk_gpu_role("hipEventSynchronize", TRK_GPU_CALL), TRK_ROLE_TASK_WAIT);
    CHECK_EQ(trk_gpu_role("cudaStreamWaitEvent", TRK_GPU_CALL), TRK_ROLE_WRAPPER);
    CHECK_EQ(trk_gpu_role("cudaGraphLaunch_v10000", TRK_GPU_CALL), TRK_ROLE_TASK_CREATE);
    CHECK_EQ(trk_gpu_role("cudaLaunchHostFunc", TRK_GPU_CALL), TRK_ROLE_WRAPPER);
    CHECK_EQ(trk_gpu_role("cuMemcpyHtoDAsync_v2", TRK_GPU_CALL), TRK_ROLE_DATA_TRANSFER);
    CHECK_EQ(trk_gpu_role("cudaGraphAddMemcpyNode", TRK_GPU_CALL), TRK_ROLE_WRAPPER);
    CHECK_EQ(trk_gpu_role("Synchronize", TRK_GPU_KERNEL), TRK_ROLE_KERNEL);
    CHECK(trk_is_gpu_communication("ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)"));
    CHECK(!trk_is_gpu_communication("scale(ncclComm*)"));
}

CHECK_MAIN(CASE(the_name_of_a_gpu_call_gives_its_role),
           CASE(a_built_world_has_its_ranks_by_ids_and_by_indices),
           CASE(every_kind_has_a_row_that_can_be_walked),
           CASE(sparse_repeated_cyclic_and_dangling_ids_link),
           CASE(locations_end_up_sorted_and_unique),
           CASE(no_reference_of_any_kind_dangles_after_linking),
           CASE(late_placeholders_are_shared_and_follow_their_table))
