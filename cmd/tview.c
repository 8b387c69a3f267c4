/* tview: opens a trace for viewing, and then serves the page or draws one picture. */
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/cli/cli.h"
#include "cmd/cli/watch.h"
#include "cmd/tview/site.h"
#include "lib/clocks/correction.h"
#include "lib/filter/lists.h"
#include "lib/filter/window.h"
#include "lib/index/index.h"

enum { DEFAULT_WIDTH = 1200, MOST_FINDINGS = 20 };

typedef struct {
    cli_call *call;
    trk_driver *driver;
    bool indexed_here;
    const char *input; /* as it was typed */
    char *path;        /* the same in full, for the page; or NULL */
    trk_buf ranks;
    bool *allowed;
    trk_window window;
    tview_site whole, sketch;
    trk_waits waits;
    trk_waits_summary analysis;
} viewer;

static const char *option(const viewer *v, const char *name)
{
    return trk_settings_get(v->call->settings, name);
}

static trk_status open_input(viewer *v, trk_error *err)
{
    v->input = cli_input(v->call);
    return trk_driver_open_for_index(v->driver, v->input, err);
}

static trk_status read_lists(viewer *v, trk_error *err)
{
    trk_pipeline *pipeline = &v->driver->pipeline;
    uint32_t locations = trk_defs_count(pipeline->input->defs, TRK_LOCATIONS);

    if (!(v->allowed = trk_zeroed(locations, sizeof *v->allowed)))
        return trk_fail_memory(err);
    TRK_TRY(trk_read_lists(pipeline, "ranks", TRK_LIST_OF_RANKS, v->allowed, err));
    TRK_EACH_SETTING(list, v->call->settings, "ranks")
        trk_buf_printf(&v->ranks, "%s%s", v->ranks.len ? "," : "", list->text);
    memset(v->allowed, !option(v, "locations"), locations);
    return v->ranks.failed
               ? trk_fail_memory(err)
               : trk_read_lists(pipeline, "locations", TRK_LIST_OF_LOCATIONS, v->allowed, err);
}

/* The options come first, so that a mistake in them shows before the work. */
static trk_status prepare_input(viewer *v, trk_error *err)
{
    trk_pipeline *pipeline = &v->driver->pipeline;

    TRK_TRY(read_lists(v, err));
    TRK_TRY(trk_add_clock_correction(pipeline, err));
    TRK_TRY(trk_index_use(pipeline, err));
    TRK_TRY(trk_read_time(&(trk_filtering){ .pipeline = pipeline }, &v->window, err));
    TRK_TRY(trk_index_add_blocks(pipeline, err));
    v->indexed_here = !trk_view_possible(pipeline);
    if (!v->indexed_here)
        return TRK_OK;
    /* Several ranks cannot write one trk file. */
    return pipeline->ctx->cluster ? trk_index_copy_blocks(pipeline, err)
                                  : trk_driver_index(v->driver, err);
}

static trk_status open_site(viewer *v, tview_site *site, trk_error *err)
{
    trk_scene *scene = &site->scene;

    TRK_TRY(trk_scene_open(scene, &v->driver->pipeline, err));
    site->pipeline = v->driver->pipeline;
    site->path = v->path ? v->path : v->input;
    site->allowed = v->allowed;
    site->first =
        (tview_question){ trk_scene_window(scene, v->window.from, v->window.to),
                          .ranks = v->ranks.len ? trk_buf_string(&v->ranks) : NULL,
                          .search = option(v, "search"), .messages = !option(v, "no-messages"),
                          .critical = option(v, "critical-path") };
    if (!(site->paints = tview_paint_regions(scene)))
        return trk_fail_memory(err);
    if (!scene->facts->profile->events)
        return trk_fail(err, TRK_E_EMPTY, "the trace has no events, so there is nothing to show");
    if (site->first.part.from >= site->first.part.to)
        return trk_fail(
            err, TRK_E_USAGE, "--time: the window misses the trace, which runs from 0s to %s",
            trk_describe_duration(scene->facts->length - 1, scene->defs->clock.resolution).text);
    return tview_list_ranks(site, site->first.ranks, err);
}

static void close_site(tview_site *site)
{
    free(site->paints);
    free(site->ranks);
    trk_scene_close(&site->scene);
}

static trk_status add_track(tview_site *site, const char *text, trk_error *err)
{
    const trk_intern *names = &site->scene.counter_names;
    trk_scene_track track = { trk_intern_find(names, text, strlen(text)), TRK_READ_AS_FITS };

    if (track.name == TRK_NONE && (trk_has_suffix(text, ":value") || trk_has_suffix(text, ":rate")))
        track =
            (trk_scene_track){ trk_intern_find(names, text, (size_t)(strrchr(text, ':') - text)),
                               trk_has_suffix(text, ":rate") ? TRK_READ_RATE : TRK_READ_VALUE };
    if (site->first.track_count == TVIEW_MOST_TRACKS)
        return trk_fail(err, TRK_E_USAGE, "--counter: there is room for %d", TVIEW_MOST_TRACKS);
    if (track.name != TRK_NONE) {
        site->first.tracks[site->first.track_count++] = track;
        return TRK_OK;
    }
    trk_error_set(err, TRK_E_USAGE, "--counter '%.100s': the trace has %s", text,
                  names->keys.count ? "only " : "no counters");
    for (size_t i = 0; i < names->keys.count; i++)
        trk_error_append(err, "%s'%s'", i ? ", " : "", names->keys.items[i].bytes);
    return TRK_ERROR;
}

static trk_status analyse(viewer *v, trk_error *err)
{
    v->analysis = (trk_waits_summary){ &v->waits, .threshold = 1, .top = MOST_FINDINGS };
    TRK_TRY(trk_waits_init(&v->waits, v->whole.scene.defs, err));
    TRK_TRY(trk_view_analyse(v->whole.scene.view, &v->waits, err));
    if (trk_is_root_rank(&v->driver->ctx))
        TRK_TRY(trk_waits_summarize(&v->analysis, err));
    v->whole.analysis = &v->analysis;
    return trk_waits_serve(&v->waits, err);
}

/* The passes over the whole trace. */
static trk_status read_trace(viewer *v, trk_error *err)
{
    tview_site *site = &v->whole;

    TRK_TRY(trk_scene_summarise(&site->scene, err));
    TRK_EACH_SETTING(counter, v->call->settings, "counter")
        TRK_TRY(add_track(site, counter->text, err));
    if (option(v, "analyze") || option(v, "critical-path"))
        TRK_TRY(analyse(v, err));
    return tview_list_ranks(site, site->first.ranks, err);
}

static trk_status draw_first_view(viewer *v, trk_buf *picture, trk_error *err)
{
    tview_question q = v->whole.first;
    trk_scene *scene = &v->whole.scene;

    q.part.rows = scene->row_count;
    q.tracked = q.part;
    q.width = (uint32_t)trk_settings_number(v->call->settings, "width", DEFAULT_WIDTH);
    if (q.search && !(q.sought = trk_scene_match(scene, q.search)))
        return trk_fail_memory(err);
    if (q.search && !memchr(q.sought, true, scene->region_count))
        trk_note(&v->driver->ctx, "--search '%s' matches no region", q.search);
    if (v->whole.analysis)
        trk_waits_note_warnings(&v->waits, &v->driver->ctx);
    return tview_answer_picture(&v->whole, &q, &(trk_json){ .out = picture }, err);
}

static trk_status draw(viewer *v, const char *path, trk_error *err)
{
    trk_buf picture = { 0 };

    if (option(v, "port"))
        return trk_fail(err, TRK_E_USAGE, "--port is for the server, which -o does not start");
    if (strchr(trk_base_name(path), '.') && !trk_has_suffix(path, ".svg"))
        return trk_fail(err, TRK_E_USAGE, "%s: the picture is SVG, so its name ends in .svg", path);
    TRK_TRY(open_input(v, err));
    TRK_TRY(trk_driver_open_report(v->driver, path, err));
    TRK_TRY(prepare_input(v, err));
    TRK_TRY(open_site(v, &v->whole, err));
    TRK_TRY(read_trace(v, err));

    trk_status st = draw_first_view(v, &picture, err);
    cli_stop_progress();
    if (st == TRK_OK)
        st = trk_driver_commit_report(v->driver, &picture, err);
    trk_buf_free(&picture);
    return st;
}

/* The address comes last, so that whoever waits for it has all the rest. */
static trk_status announce(viewer *v, const tview_server *server, trk_error *err)
{
    const struct passwd *user = getpwuid(geteuid());
    const char *name = v->call->command->name;
    char host[256] = "HOST";

    if (v->indexed_here)
        trk_note(&v->driver->ctx,
                 "the index is temporary; tindex, or tconv to a .trk file, makes one that stays");
    cli_stop_progress();
    TRK_TRY(trk_driver_conclude(v->driver, TRK_OK, err));
    gethostname(host, sizeof host - 1);
    if (!option(v, "quiet"))
        fprintf(stderr,
                "%s: to view from another machine, first run this there:\n"
                "    ssh -L %u:127.0.0.1:%u -CN %s%s%s\n"
                "%s: open this address; Ctrl-C ends the server\n",
                name, server->port, server->port, user ? user->pw_name : "", user ? "@" : "", host,
                name);

    trk_buf address = { 0 };
    trk_buf_printf(&address, "http://127.0.0.1:%u/%s/\n", server->port, server->token);
    return cli_print(&address, err);
}

/* The page has a sketch while the trace is read. It lacks the names of counters, so a mistake in
 * --counter would show only after the address. */
static trk_status read_while_serving(viewer *v, tview_server *server, tview_sites *sites,
                                     trk_error *err)
{
    bool sketches = trk_view_can_sketch(v->whole.scene.view) && !option(v, "counter");

    TRK_TRY(sketches ? open_site(v, &v->sketch, err) : read_trace(v, err));
    if (sketches)
        trk_view_yield_to(v->whole.scene.view, v->sketch.scene.view);
    sites->sketch = sketches ? &v->sketch : NULL;
    sites->ready = !sketches;
    TRK_TRY(tview_start(server, err));
    TRK_TRY(announce(v, server, err));
    if (sketches)
        TRK_TRY(read_trace(v, err));
    sites->ready = true;
    return TRK_OK;
}

static trk_status open_to_serve(viewer *v, trk_error *err)
{
    TRK_TRY(open_input(v, err));
    v->path = strcmp(v->input, "-") == 0 ? NULL : realpath(v->input, NULL);
    TRK_TRY(prepare_input(v, err));
    return open_site(v, &v->whole, err);
}

/* What the other ranks of a cluster do while the root rank serves. */
static trk_status assist(viewer *v, trk_error *err)
{
    TRK_TRY(open_to_serve(v, err));
    TRK_TRY(read_trace(v, err));
    TRK_TRY(trk_driver_conclude(v->driver, TRK_OK, err));
    return tview_assist(&v->whole, err);
}

/* Only a failure or a signal ends it. */
static trk_status serve(viewer *v, trk_error *err)
{
    tview_sites sites = { .whole = &v->whole,
                          .reading = PTHREAD_MUTEX_INITIALIZER,
                          .failed = PTHREAD_COND_INITIALIZER };
    tview_server server = { .handle = tview_route,
                            .self = &sites,
                            .port = (uint16_t)trk_settings_number(v->call->settings, "port", 0) };

    if (option(v, "width"))
        return trk_fail(err, TRK_E_USAGE, "--width is for a picture; add -o FILE.svg");
    if (!trk_is_root_rank(&v->driver->ctx))
        return assist(v, err);
    TRK_TRY(tview_listen(&server, err));
    pthread_mutex_lock(&sites.reading);
    if (open_to_serve(v, err) == TRK_OK && read_while_serving(v, &server, &sites, err) == TRK_OK) {
        while (sites.failure.code == TRK_E_NONE)
            pthread_cond_wait(&sites.failed, &sites.reading);
        *err = sites.failure;
    }
    pthread_mutex_unlock(&sites.reading);
    tview_stop(&server);
    return TRK_ERROR;
}

static trk_status run(cli_call *call, trk_error *err)
{
    viewer v = { .call = call, .driver = &call->driver };
    const char *output = option(&v, "output");
    trk_status st = output ? draw(&v, output, err) : serve(&v, err);

    trk_waits_summary_free(&v.analysis);
    trk_waits_free(&v.waits);
    close_site(&v.sketch);
    close_site(&v.whole);
    free(v.path);
    free(v.allowed);
    trk_buf_free(&v.ranks);
    return st;
}

int main(int argc, char **argv)
{
    static const trk_option_type port = { trk_number_setting, NULL, 0, UINT16_MAX };
    static const trk_option_type width = { trk_number_setting, NULL, TVIEW_LEAST_WIDTH,
                                           TVIEW_MOST_PIXELS };
    static const trk_option view_options[] = {
        { "time", "FROM:TO", "show this window, as in 1.5s:2s, 10%:20%, -2s:", &trk_time_range },
        { "ranks", "LIST", "show only these ranks, as in 0-3,8", 0 },
        { "locations", "LIST", "show only these ids, name patterns or type:cpu|gpu", 0 },
        { "search", "TEXT", "make all regions pale but those that match, as in 'MPI_*'", 0 },
        { "counter", "NAME[:value|:rate]", "add a track for this counter", 0 },
        { "no-messages", NULL, "draw no arrows for messages and GPU launches", 0 },
        { "analyze", NULL, "list the causes of waiting as tanalyze does, and hatch waits", 0 },
        { "critical-path", NULL, "analyze, and draw the critical path too", 0 },
        TRK_FIX_CLOCKS_OPTION,
        { "index", "FILE", "find the index of tindex in FILE, and not beside the trace", 0 },
        { 0 },
    };
    static const trk_option server_options[] = {
        { "port", "N", "listen on this port of 127.0.0.1 (default: any free one)", &port },
        { 0 },
    };
    static const trk_option picture_options[] = {
        { "output", "FILE", "draw an SVG picture to FILE, and start no server", 0 },
        { "width", "N", "make it N pixels wide (default: 1200)", &width },
        { "force", NULL, "replace an existing picture", 0 },
        { 0 },
    };
    static const cli_option_group groups[] = { { "View", view_options },
                                               { "Server", server_options },
                                               { "Picture", picture_options },
                                               { 0 } };
    static const cli_command tview = {
        .name = "tview",
        .operands = "[INPUT]",
        .most_operands = 1,
        .about = "Show the timeline of an event trace of any size, in a browser or as a picture.\n"
                 "INPUT is a trace's main file or its folder. A missing name or - is the standard\n"
                 "input.\n",
        .examples = "  tview run/traces.otf2\n"
                    "  tview run/traces.otf2 --analyze\n"
                    "  tview run/traces.otf2 --time 1.5s:2s --ranks 0-3 -o timeline.svg\n",
        .groups = groups,
        .run = run,
    };

    return cli_main(&tview, argc, argv);
}
