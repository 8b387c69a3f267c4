/* The answers about the trace, its calls and its messages. */
#include <inttypes.h>

#include "cmd/tview/search.h"
#include "cmd/tview/site.h"
#include "lib/base/json.h"
#include "lib/model/ranks.h"

/* The side of the communication matrix, in cells. */
enum { MOST_BLOCKS = 64 };

static void add_index(trk_buf *out, uint32_t index)
{
    if (index == TRK_NONE)
        trk_buf_text(out, "null");
    else
        trk_buf_u64(out, index);
}

static void add_regions(const tview_scene *scene, trk_buf *out)
{
    for (uint32_t region = 0; region < scene->region_count; region++) {
        const tview_paint *paint = &scene->paints[region];
        tview_separate(out);
        trk_buf_text(out, "{\"name\":");
        trk_json_string(out, tview_region_name(scene, region));
        trk_buf_text(out, ",\"brief\":");
        trk_json_string(out, tview_brief_name(scene, region));
        trk_buf_printf(out,
                       ",\"group\":\"%s\",\"hue\":\"#%06x\",\"fill\":\"#%06x\",\"ink\":\"#%06x\"}",
                       paint->group, paint->hue, paint->fill, paint->ink);
    }
}

static void add_rows(const tview_scene *scene, trk_buf *out)
{
    tview_spare_name spare;

    for (const tview_row *row = scene->rows; row < scene->rows + scene->row_count; row++) {
        tview_separate(out);
        trk_buf_printf(out, "{\"id\":\"%" PRIu64 "\",\"leads\":%s,\"rank\":",
                       trk_location_id(scene->defs, row->location), row->leads ? "true" : "false");
        add_index(out, row->rank);
        trk_buf_text(out, ",\"process\":");
        trk_json_string(out, tview_process_name(scene, row->location, &spare));
        trk_buf_text(out, ",\"name\":");
        trk_json_string(out, tview_location_name(scene, row->location, &spare));
        trk_buf_char(out, '}');
    }
}

trk_status tview_answer_trace(const tview_site *site, const tview_question *question, trk_buf *out,
                              trk_error *err)
{
    const tview_scene *scene = site->scene;
    const trk_view_facts *facts = scene->facts;

    (void)question, (void)err;
    trk_buf_text(out, "{\"path\":");
    trk_json_string(out, site->path);
    trk_buf_printf(
        out,
        ",\"resolution\":%" PRIu64 ",\"end\":%" PRIu64 ",\"from\":%" PRIu64 ",\"to\":%" PRIu64
        ",\"events\":%" PRIu64 ",\"messages\":%" PRIu64 ",\"subset\":%s",
        scene->defs->clock.resolution, facts->length, site->first_view.from, site->first_view.to,
        facts->profile->events, facts->messages, scene->chosen ? "true" : "false");
    trk_buf_printf(out,
                   ",\"colours\":{\"paper\":\"#%06x\",\"idle\":\"#%06x\",\"rule\":\"#%06x\","
                   "\"faint\":\"#%06x\",\"ink\":\"#%06x\",\"heat\":\"#%06x\"},\"regions\":[",
                   TVIEW_PAPER, TVIEW_IDLE, TVIEW_RULE, TVIEW_FAINT, TVIEW_INK, TVIEW_HEAT);
    add_regions(scene, out);
    trk_buf_text(out, "],\"rows\":[");
    add_rows(scene, out);
    trk_buf_text(out, "],\"counters\":[");
    for (size_t i = 0; i < scene->counter_names.keys.count; i++) {
        tview_separate(out);
        trk_json_string(out, scene->counter_names.keys.items[i].bytes);
    }
    trk_buf_text(out, "]}");
    return TRK_OK;
}

static void add_tile(const tview_question *question, const tview_tile *tile, trk_buf *out)
{
    trk_bins bins = tile->bins;

    trk_buf_printf(out,
                   "{\"from\":%" PRIu64 ",\"bin\":%" PRIu64 ",\"bins\":%" PRIu32 ",\"row\":%" PRIu32
                   ",\"step\":%" PRIu32 ",\"lanes\":[",
                   bins.first << bins.level, (uint64_t)1 << bins.level, bins.count,
                   question->part.row, question->step);
    for (size_t i = 0; i < tile->runs.count; i++) {
        const tview_run *run = &tile->runs.items[i];
        trk_buf_text(out, run->first ? "," : run->lane ? "],[" : "[");
        trk_buf_i64(out, run->region == TRK_NONE ? -1 : (int64_t)run->region);
        trk_buf_char(out, ',');
        trk_buf_u64(out, run->bins);
        trk_buf_char(out, ',');
        trk_buf_u64(out, run->opacity);
    }
    trk_buf_text(out, tile->runs.count ? "]]}" : "]}");
}

trk_status tview_answer_timeline(const tview_site *site, const tview_question *question,
                                 trk_buf *out, trk_error *err)
{
    tview_tile tile;
    trk_status st =
        tview_read_tile(site->scene, question->part, question->step, question->pixels, &tile, err);

    add_tile(question, &tile, out);
    trk_vec_free(&tile.runs);
    return st;
}

trk_status tview_answer_stack(const tview_site *site, const tview_question *question, trk_buf *out,
                              trk_error *err)
{
    const tview_scene *scene = site->scene;
    trk_view_calls calls = { 0 };
    trk_status st = trk_view_stack(scene->view, scene->rows[question->part.row].location,
                                   question->time, &calls, err);

    trk_buf_char(out, '[');
    for (size_t i = 0; i < calls.count; i++) {
        tview_separate(out);
        trk_buf_printf(out, "{\"region\":%" PRIu32 ",\"start\":%" PRIu64 ",\"end\":%" PRIu64 "}",
                       calls.items[i].region, calls.items[i].start, calls.items[i].end);
    }
    trk_buf_char(out, ']');
    trk_vec_free(&calls);
    return st;
}

trk_status tview_answer_profile(const tview_site *site, const tview_question *question,
                                trk_buf *out, trk_error *err)
{
    const tview_scene *scene = site->scene;
    trk_view_cost *costs = trk_zeroed(scene->region_count, sizeof *costs);
    trk_status st =
        costs ? trk_view_profile(scene->view, question->part.from, question->part.to, costs, err)
              : trk_fail_memory(err);

    trk_buf_char(out, '[');
    for (uint32_t region = 0; st == TRK_OK && region < scene->region_count; region++) {
        const trk_view_cost *cost = &costs[region];
        if (!cost->calls && !cost->inclusive)
            continue;
        tview_separate(out);
        trk_buf_printf(out,
                       "{\"region\":%" PRIu32 ",\"calls\":%" PRIu64
                       ",\"inclusive\":%.0f,\"exclusive\":%.0f}",
                       region, cost->calls, (double)cost->inclusive, (double)cost->exclusive);
    }
    trk_buf_char(out, ']');
    free(costs);
    return st;
}

trk_status tview_answer_search(const tview_site *site, const tview_question *question, trk_buf *out,
                               trk_error *err)
{
    (void)err;
    trk_buf_char(out, '[');
    for (uint32_t region = 0; region < site->scene->region_count; region++) {
        tview_separate(out);
        trk_buf_u64(out,
                    tview_name_matches(tview_region_name(site->scene, region), question->text));
    }
    trk_buf_char(out, ']');
    return TRK_OK;
}

trk_status tview_answer_next(const tview_site *site, const tview_question *question, trk_buf *out,
                             trk_error *err)
{
    tview_found_call call;
    trk_status st = tview_find_call(site->scene, question->text, question->time, &call, err);

    if (st != TRK_OK) {
        trk_buf_text(out, "null");
        return st == TRK_END ? TRK_OK : st;
    }
    trk_buf_printf(out, "{\"start\":%" PRIu64 ",\"end\":%" PRIu64 ",\"row\":", call.start,
                   call.end);
    add_index(out, call.row);
    trk_buf_char(out, '}');
    return TRK_OK;
}

trk_status tview_answer_messages(const tview_site *site, const tview_question *question,
                                 trk_buf *out, trk_error *err)
{
    tview_arrows arrows;
    trk_status st = tview_read_arrows(site->scene, question->part, &arrows, err);

    trk_buf_printf(out, "{\"opacity\":%.2f,\"total\":%" PRIu64 ",\"thinned\":%s,\"messages\":[",
                   arrows.opacity, arrows.total, arrows.thinned ? "true" : "false");
    for (size_t i = 0; i < arrows.messages.count; i++) {
        const trk_view_message *m = &arrows.messages.items[i];
        const char *comm = trk_defs_name(site->scene->defs, TRK_COMMS, m->comm);
        tview_separate(out);
        trk_buf_printf(out,
                       "{\"sender\":%" PRIu32 ",\"receiver\":%" PRIu32 ",\"sent\":%" PRIu64
                       ",\"received\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"tag\":%" PRIu32
                       ",\"comm\":",
                       m->sender, m->receiver, m->sent, m->received, m->bytes, m->tag);
        trk_json_string(out, comm ? comm : "");
        trk_buf_char(out, '}');
    }
    trk_buf_text(out, "]}");
    trk_vec_free(&arrows.messages);
    return st;
}

/* Deals the processes of a part into blocks, adds the first and last row of each, and returns how
 * many there are. */
static uint32_t add_blocks(const tview_scene *scene, tview_part part, uint32_t *block_of,
                           trk_buf *out)
{
    const tview_row *rows = scene->rows;
    uint32_t end = part.row + part.rows, processes = 0, blocks = 0;

    for (uint32_t row = part.row; row < end; row++)
        processes += row == part.row || rows[row].leads;
    for (uint32_t row = part.row; row < end; blocks++) {
        uint32_t first = row, room = (processes + MOST_BLOCKS - 1) / MOST_BLOCKS;
        for (; row < end && (row == first || !rows[row].leads || --room); row++)
            block_of[rows[row].process] = blocks;
        tview_separate(out);
        trk_buf_printf(out, "[%" PRIu32 ",%" PRIu32 "]", first, row - 1);
    }
    return blocks;
}

static void add_cells(const trk_view_traffic *cell, uint32_t blocks, trk_buf *out)
{
    for (uint32_t i = 0; i < blocks * blocks; i++, cell++) {
        if (!cell->messages)
            continue;
        tview_separate(out);
        trk_buf_printf(out,
                       "{\"sender\":%" PRIu32 ",\"receiver\":%" PRIu32 ",\"messages\":%" PRIu64
                       ",\"bytes\":%" PRIu64 "}",
                       i / blocks, i % blocks, cell->messages, cell->bytes);
    }
}

trk_status tview_answer_matrix(const tview_site *site, const tview_question *question, trk_buf *out,
                               trk_error *err)
{
    const tview_scene *scene = site->scene;
    tview_part part = question->part;
    uint32_t *block_of = trk_nones(scene->defs->ranks->process_count);
    trk_view_traffic *matrix = trk_zeroed((size_t)MOST_BLOCKS * MOST_BLOCKS, sizeof *matrix);
    trk_status st = block_of && matrix ? TRK_OK : trk_fail_memory(err);

    if (st == TRK_OK) {
        trk_buf_text(out, "{\"blocks\":[");
        uint32_t blocks = add_blocks(scene, part, block_of, out);
        st = trk_view_matrix(scene->view, part.from, part.to, block_of, blocks, matrix, err);
        trk_buf_text(out, "],\"cells\":[");
        add_cells(matrix, blocks, out);
        trk_buf_text(out, "]}");
    }
    free(block_of);
    free(matrix);
    return st;
}
