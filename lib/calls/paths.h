/* The tree of call paths. A path is a region together with the path that calls it. */
#ifndef TRK_CALLS_PATHS_H
#define TRK_CALLS_PATHS_H

#include "lib/base/map.h"
#include "lib/base/vec.h"

typedef struct {
    uint32_t parent;      /* TRK_NONE for a root */
    uint32_t region;      /* any number that the owner of the tree gives it */
    uint32_t depth;       /* 0 for a root */
    uint32_t descendants; /* set by trk_call_tree_sort */
} trk_path_node;

/* A zeroed one is empty. Paths are numbered from 0, and a caller comes before its callees. The
 * owner keeps its own data about them in an array beside the tree. */
typedef struct {
    TRK_VEC(trk_path_node) nodes;
    trk_map children; /* by parent << 32 | region */
} trk_call_tree;

/* The path of a region under a parent, which may be TRK_NONE. A new one gets the next number.
 * TRK_NONE if memory runs out. */
uint32_t trk_call_tree_child(trk_call_tree *tree, uint32_t parent, uint32_t region);

enum { TRK_DEEPEST_PATH = 256 };

/* The parent for a call on the path `caller`. That is the caller itself, except that calls deeper
 * than TRK_DEEPEST_PATH all count at that depth. */
static inline uint32_t trk_limit_depth(const trk_call_tree *tree, uint32_t caller)
{
    bool deepest = caller != TRK_NONE && tree->nodes.items[caller].depth == TRK_DEEPEST_PATH;

    return deepest ? tree->nodes.items[caller].parent : caller;
}

/* Renumbers the paths so that each is followed by its descendants. Siblings follow each other as in
 * `order`, a list of all paths with each caller before its callees; NULL stands for the order of
 * creation. `data` has `size` bytes for each path, which move with it. No path may be added
 * afterwards. False if memory runs out, which changes nothing. */
bool trk_call_tree_sort(trk_call_tree *tree, const uint32_t *order, void *data, size_t size);

void trk_call_tree_free(trk_call_tree *tree);

#endif
