/* The answer for a counter track: the lines of the counters that have one name. */
#include <inttypes.h>
#include <math.h>

#include "cmd/tview/site.h"
#include "lib/base/json.h"
#include "lib/model/ranks.h"

enum { MOST_LINES = 8 };

/* Those of the part's processes, and of processes without rows, such as a node's power meter. */
static bool find_counters(const tview_scene *scene, const tview_question *question,
                          trk_u32_vec *found)
{
    const trk_ranks *ranks = scene->defs->ranks;
    bool *hidden = trk_zeroed(ranks->process_count, sizeof *hidden), ok = hidden;

    for (uint32_t row = 0; ok && row < scene->row_count; row++)
        hidden[scene->rows[row].process] = true;
    for (uint32_t i = 0; ok && i < question->part.rows; i++)
        hidden[scene->rows[question->part.row + i].process] = false;
    for (uint32_t i = 0; ok && i < scene->facts->counter_count; i++)
        if (scene->name_of_counter[i] == question->counter &&
            !hidden[ranks->process_of[scene->facts->counters[i].location]])
            ok = trk_vec_push(found, i);
    free(hidden);
    return ok;
}

static void add_unit(const tview_scene *scene, const trk_view_counter *counter, trk_buf *out)
{
    const trk_def *member = trk_defs_get(scene->defs, TRK_METRIC_MEMBERS, counter->member);
    const char *unit = member ? trk_defs_string(scene->defs, member->words[TRK_MEMBER_UNIT]) : NULL;
    char *text = trk_strf("%s%s", unit ? unit : "", counter->is_rate ? "/s" : "");

    out->failed |= !text;
    trk_json_string(out, text);
    free(text);
}

static void add_value(float value, trk_buf *out)
{
    tview_separate(out);
    if (isfinite(value))
        trk_buf_printf(out, "%.6g", (double)value);
    else
        trk_buf_text(out, "null");
}

static void add_line(const tview_scene *scene, uint32_t location, size_t line,
                     const trk_view_range *ranges, uint32_t count, trk_buf *out)
{
    tview_spare_name spare;

    tview_separate(out);
    trk_buf_printf(out, "{\"colour\":\"#%06x\",\"process\":", tview_line_colour(line));
    trk_json_string(out, tview_process_name(scene, location, &spare));
    trk_buf_text(out, ",\"name\":");
    trk_json_string(out, tview_location_name(scene, location, &spare));
    trk_buf_text(out, ",\"least\":[");
    for (uint32_t bin = 0; bin < count; bin++)
        add_value(ranges[bin].least, out);
    trk_buf_text(out, "],\"mean\":[");
    for (uint32_t bin = 0; bin < count; bin++)
        add_value(ranges[bin].mean, out);
    trk_buf_text(out, "],\"greatest\":[");
    for (uint32_t bin = 0; bin < count; bin++)
        add_value(ranges[bin].greatest, out);
    trk_buf_text(out, "]}");
}

trk_status tview_answer_counter(const tview_site *site, const tview_question *question,
                                trk_buf *out, trk_error *err)
{
    const tview_scene *scene = site->scene;
    const trk_view_counter *counters = scene->facts->counters;
    trk_bins bins = trk_view_bins(question->part.from, question->part.to, question->pixels);
    trk_view_range *ranges = trk_zeroed(bins.count, sizeof *ranges);
    trk_u32_vec found = { 0 };
    trk_status st =
        ranges && find_counters(scene, question, &found) ? TRK_OK : trk_fail_memory(err);
    size_t lines = TRK_MIN(found.count, MOST_LINES);

    trk_buf_printf(out, "{\"from\":%" PRIu64 ",\"bin\":%" PRIu64 ",\"total\":%zu,\"unit\":",
                   bins.first << bins.level, (uint64_t)1 << bins.level, found.count);
    if (lines)
        add_unit(scene, &counters[found.items[0]], out);
    else
        trk_json_string(out, "");
    trk_buf_text(out, ",\"lines\":[");
    for (size_t line = 0; st == TRK_OK && line < lines; line++) {
        uint32_t counter = found.items[line * found.count / lines];
        st = trk_view_track(scene->view, bins, counter, ranges, err);
        add_line(scene, counters[counter].location, line, ranges, bins.count, out);
    }
    trk_buf_text(out, "]}");
    trk_vec_free(&found);
    free(ranges);
    return st;
}
