#include "cmd/tanalyze/report.h"

#include "lib/model/ranks.h"

trk_status report_flush(report *r, trk_error *err)
{
    return r->out.len < 64 * TRK_KIB && !r->out.failed
               ? TRK_OK
               : trk_driver_write_report(r->driver, &r->out, err);
}

const char *report_unit(const trk_property *property)
{
    return property->unit == TRK_UNIT_SECONDS ? "s"
           : property->unit == TRK_UNIT_BYTES ? "bytes"
                                              : "count";
}

static int by_node(const void *left, const void *right)
{
    const placement *a = left, *b = right;

    if (a->node != b->node)
        return a->node < b->node ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->process > b->process) - (a->process < b->process);
}

placement *report_placements(report *r)
{
    const trk_defs *defs = r->w->defs;
    uint32_t count = defs->ranks->process_count;
    placement *all = trk_arena_alloc(&r->arena, (count + (size_t)1) * sizeof *all);

    for (uint32_t i = 0; all && i < count; i++) {
        const trk_process *p = &defs->ranks->processes[i];
        const trk_def *group = trk_defs_get(defs, TRK_LOCATION_GROUPS, p->group);
        all[i] = (placement){ group ? (uint32_t)group->words[TRK_LOCATION_GROUP_NODE] : TRK_NONE,
                              p->count ? r->w->rank[p->locations[0]] : TRK_NONE, i };
    }
    if (all)
        qsort(all, count, sizeof *all, by_node);
    return all;
}

uint32_t report_thread(const report *r, uint32_t process, uint32_t thread)
{
    const trk_process *p = &r->w->defs->ranks->processes[process];

    if (thread == 0)
        return p->master;
    return p->locations[thread - 1] < p->master ? p->locations[thread - 1] : p->locations[thread];
}
