#include "lib/stream/position.h"

void trk_add_source_position(trk_buf *out, const trk_source *source)
{
    trk_restart restart = trk_source_restart(source);

    trk_add_num(out, trk_source_offset(source));
    trk_add_num(out, restart.packed);
    trk_add_num(out, restart.offset);
}

trk_status trk_seek_source_position(trk_source *source, trk_cursor *c, trk_error *err)
{
    uint64_t offset = trk_get_num(c);
    trk_restart restart;

    restart.packed = trk_get_num(c);
    restart.offset = trk_get_num(c);
    TRK_TRY(trk_source_resume(source, restart, err));
    return trk_source_seek(source, offset, err);
}

void trk_add_regions(trk_buf *out, const trk_stack *stack)
{
    trk_add_num(out, trk_stack_depth(stack));
    for (size_t i = 0; i < trk_stack_depth(stack); i++)
        trk_add_num(out, stack->task.frames.items[i].region);
}

bool trk_get_regions(trk_cursor *c, trk_stack *stack)
{
    for (uint64_t left = trk_get_num(c); left && !c->failed; left--)
        trk_stack_enter(stack, 0, (uint32_t)trk_get_num(c));
    return !stack->failed;
}

void trk_add_map(trk_buf *out, const trk_map *map)
{
    trk_add_num(out, map->count);
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].used) {
            trk_add_num(out, map->slots[i].key);
            trk_add_num(out, map->slots[i].value);
        }
    }
}

bool trk_get_map(trk_cursor *c, trk_map *map)
{
    for (uint64_t left = trk_get_num(c); left && !c->failed; left--) {
        uint64_t key = trk_get_num(c);
        if (!trk_map_put(map, key, trk_get_num(c)))
            return false;
    }
    return true;
}
