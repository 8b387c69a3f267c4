/* Which streams have to be merged so that each process, or the whole trace, is in one. */
#include "lib/model/ranks.h"
#include "lib/order/merge.h"

typedef struct {
    trk_input input;
    uint32_t *first;    /* by stream, and one more: where its sources start in `sources` */
    uint32_t sources[]; /* streams of upstream; `first` follows them */
} regrouped;

static trk_status regrouped_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                                 trk_error *err)
{
    const regrouped *r = (regrouped *)input;

    return trk_merge_open(input->upstream, r->sources + r->first[index],
                          r->first[index + 1] - r->first[index], memory, out, err);
}

static const trk_input_ops regrouped_ops = { regrouped_open, NULL, NULL };

static uint32_t find_root(uint32_t *parent, uint32_t stream)
{
    while (parent[stream] != stream)
        stream = parent[stream] = parent[parent[stream]];
    return stream;
}

/* Stores the group of each stream, where streams that share a process have the same one, and
 * returns the number of groups. */
static uint32_t group_by_process(const trk_input *input, uint32_t *group_of)
{
    const trk_ranks *ranks = input->defs->ranks;
    uint32_t *parent = group_of, groups = 0;

    for (uint32_t stream = 0; stream < input->stream_count; stream++)
        parent[stream] = stream;
    for (uint32_t i = 0; i < ranks->process_count; i++) {
        uint32_t joined = TRK_NONE;
        for (uint32_t k = 0; k < ranks->processes[i].count; k++) {
            uint32_t stream = input->stream_of[ranks->processes[i].locations[k]];
            if (stream == TRK_NONE)
                continue;
            uint32_t root = find_root(parent, stream);
            if (joined != TRK_NONE)
                parent[TRK_MAX(root, joined)] = TRK_MIN(root, joined);
            joined = TRK_MIN(root, joined);
        }
    }
    /* A parent precedes its children, so it has its group by the time that they ask. */
    for (uint32_t stream = 0; stream < input->stream_count; stream++)
        group_of[stream] = parent[stream] == stream ? groups++ : group_of[parent[stream]];
    return groups;
}

trk_status trk_regroup(trk_input *upstream, trk_order order, trk_input **out, trk_error *err)
{
    size_t words = 2 * (size_t)upstream->stream_count + 3;
    regrouped *r = trk_input_over(sizeof *r + words * sizeof(uint32_t), &regrouped_ops, upstream);
    uint32_t *group_of = r ? trk_zeroed(upstream->stream_count, sizeof *group_of) : NULL;

    if (r)
        *out = &r->input;
    if (!group_of)
        return trk_fail_memory(err);

    uint32_t locations = trk_defs_count(upstream->defs, TRK_LOCATIONS);
    uint32_t groups = order == TRK_BY_TIME ? 1 : group_by_process(upstream, group_of);
    r->first = r->sources + upstream->stream_count;
    for (uint32_t stream = 0; stream < upstream->stream_count; stream++)
        r->first[group_of[stream] + 2]++;
    for (uint32_t group = 0; group < groups; group++)
        r->first[group + 2] += r->first[group + 1];
    for (uint32_t stream = 0; stream < upstream->stream_count; stream++)
        r->sources[r->first[group_of[stream] + 1]++] = stream;

    uint32_t *stream_of = trk_nones(locations);
    for (uint32_t location = 0; stream_of && location < locations; location++)
        if (upstream->stream_of[location] != TRK_NONE)
            stream_of[location] = group_of[upstream->stream_of[location]];
    free(group_of);
    return trk_input_set_streams(&r->input, groups, stream_of, err);
}
