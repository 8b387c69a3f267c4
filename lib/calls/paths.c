#include "lib/calls/paths.h"

#include <string.h>

uint32_t trk_call_tree_child(trk_call_tree *tree, uint32_t parent, uint32_t region)
{
    uint64_t key = (uint64_t)parent << 32 | region;
    const uint64_t *known = trk_map_find(&tree->children, key);
    size_t path = tree->nodes.count;

    if (known)
        return (uint32_t)*known;
    if (path == TRK_NONE || !trk_vec_reserve(&tree->nodes, 1) ||
        !trk_map_put(&tree->children, key, path))
        return TRK_NONE;
    tree->nodes.items[tree->nodes.count++] =
        (trk_path_node){ parent, region,
                         .depth = parent == TRK_NONE ? 0 : tree->nodes.items[parent].depth + 1 };
    return (uint32_t)path;
}

/* A caller comes before its callees, so two sweeps give each path its new number. */
static void number_paths(trk_path_node *nodes, size_t count, const uint32_t *order,
                         uint32_t *numbers, uint32_t *next_child)
{
    uint32_t next_root = 0;

    for (size_t i = count; i-- > 0;)
        if (nodes[i].parent != TRK_NONE)
            nodes[nodes[i].parent].descendants += 1 + nodes[i].descendants;
    for (size_t turn = 0; turn < count; turn++) {
        uint32_t i = order ? order[turn] : (uint32_t)turn, parent = nodes[i].parent;
        uint32_t *next = parent == TRK_NONE ? &next_root : &next_child[parent];
        numbers[i] = *next;
        next_child[i] = *next + 1;
        *next += 1 + nodes[i].descendants;
        nodes[i].parent = parent == TRK_NONE ? TRK_NONE : numbers[parent];
    }
}

static void move_items(char *items, size_t count, size_t size, const uint32_t *numbers, char *spare)
{
    for (size_t i = 0; i < count; i++)
        memcpy(spare + numbers[i] * size, items + i * size, size);
    if (count)
        memcpy(items, spare, count * size);
}

bool trk_call_tree_sort(trk_call_tree *tree, const uint32_t *order, void *data, size_t size)
{
    size_t count = tree->nodes.count;
    uint32_t *numbers = trk_zeroed(2 * count, sizeof *numbers);
    char *spare = trk_zeroed(count, TRK_MAX(size, sizeof(trk_path_node)));
    bool ok = numbers && spare;

    if (ok) {
        number_paths(tree->nodes.items, count, order, numbers, numbers + count);
        move_items((char *)tree->nodes.items, count, sizeof(trk_path_node), numbers, spare);
        move_items(data, count, size, numbers, spare);
        trk_map_free(&tree->children);
    }
    free(numbers);
    free(spare);
    return ok;
}

void trk_call_tree_free(trk_call_tree *tree)
{
    trk_vec_free(&tree->nodes);
    trk_map_free(&tree->children);
}
