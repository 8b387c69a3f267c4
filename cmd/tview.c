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

enum { DEFAULT_WIDTH = 1200 };

typedef struct {
    cli_call *call;
    trk_driver *driver;
    bool indexed_here;
    trk_scene scene;
    tview_site site;
} viewer;

static trk_status choose_ranks(viewer *v, trk_error *err)
{
    if (!trk_settings_get(v->call->settings, "ranks"))
        return TRK_OK;
    v->scene.chosen =
        trk_zeroed(trk_defs_count(v->driver->pipeline.input->defs, TRK_LOCATIONS), sizeof(bool));
    if (!v->scene.chosen)
        return trk_fail_memory(err);
    return trk_read_lists(&v->driver->pipeline, "ranks", TRK_LIST_OF_RANKS, v->scene.chosen, err);
}

/* The options come first, so that a mistake in them shows before the work. */
static trk_status open_scene(viewer *v, trk_error *err)
{
    trk_window window;

    TRK_TRY(choose_ranks(v, err));
    TRK_TRY(trk_add_clock_correction(&v->driver->pipeline, err));
    TRK_TRY(trk_index_use(&v->driver->pipeline, err));
    TRK_TRY(trk_read_time(&(trk_filtering){ .pipeline = &v->driver->pipeline }, &window, err));
    TRK_TRY(trk_index_add_blocks(&v->driver->pipeline, err));
    v->indexed_here = !trk_view_possible(&v->driver->pipeline);
    if (v->indexed_here)
        TRK_TRY(trk_driver_index(v->driver, err));
    TRK_TRY(trk_scene_open(&v->scene, &v->driver->pipeline, err));
    if (!(v->site.paints = tview_paint_regions(&v->scene)))
        return trk_fail_memory(err);
    v->site.first_view = trk_scene_window(&v->scene, window.from, window.to);
    if (!v->scene.facts->profile->events)
        return trk_fail(err, TRK_E_EMPTY, "the trace has no events, so there is nothing to show");
    if (v->site.first_view.from >= v->site.first_view.to)
        return trk_fail(
            err, TRK_E_USAGE, "--time: the window misses the trace, which runs from 0s to %s",
            trk_describe_duration(v->scene.facts->length - 1, v->scene.defs->clock.resolution)
                .text);
    return TRK_OK;
}

static trk_status draw(viewer *v, const char *path, trk_error *err)
{
    uint32_t width = (uint32_t)trk_settings_number(v->call->settings, "width", DEFAULT_WIDTH);
    trk_buf picture = { 0 };

    if (trk_settings_get(v->call->settings, "port"))
        return trk_fail(err, TRK_E_USAGE, "--port is for the server, which -o does not start");
    if (strchr(trk_base_name(path), '.') && !trk_has_suffix(path, ".svg"))
        return trk_fail(err, TRK_E_USAGE, "%s: the picture is SVG, so its name ends in .svg", path);
    TRK_TRY(trk_driver_open_for_index(v->driver, cli_input(v->call), err));
    TRK_TRY(trk_driver_open_report(v->driver, path, err));
    TRK_TRY(open_scene(v, err));

    tview_question question = { v->site.first_view, .width = width };
    trk_status st = tview_answer_picture(&v->site, &question, &(trk_json){ .out = &picture }, err);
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
    char host[256] = "HOST";

    if (v->indexed_here)
        trk_note(&v->driver->ctx,
                 "the index is temporary; tindex, or tconv to a .trk file, makes one that stays");
    cli_stop_progress();
    TRK_TRY(trk_driver_conclude(v->driver, TRK_OK, err));
    gethostname(host, sizeof host - 1);
    if (!trk_settings_get(v->call->settings, "quiet"))
        fprintf(stderr,
                "tview: to view from another machine, first run this there:\n"
                "    ssh -L %u:127.0.0.1:%u -CN %s%s%s\n"
                "tview: open this address; Ctrl-C ends the server\n",
                server->port, server->port, user ? user->pw_name : "", user ? "@" : "", host);

    trk_buf address = { 0 };
    trk_buf_printf(&address, "http://127.0.0.1:%u/%s/\n", server->port, server->token);
    return cli_print(&address, err);
}

static trk_status serve(viewer *v, trk_error *err)
{
    const char *operand = v->call->operand_count ? v->call->operands[0] : "-";
    uint64_t port = trk_settings_number(v->call->settings, "port", 0);

    if (trk_settings_get(v->call->settings, "width"))
        return trk_fail(err, TRK_E_USAGE, "--width is for a picture; add -o FILE.svg");

    tview_server server = { .handle = tview_route, .self = &v->site, .port = (uint16_t)port };
    TRK_TRY(tview_listen(&server, err));
    TRK_TRY(trk_driver_open_for_index(v->driver, cli_input(v->call), err));
    TRK_TRY(open_scene(v, err));
    TRK_TRY(announce(v, &server, err));

    char *absolute = realpath(operand, NULL);
    v->site.path = absolute ? absolute : operand;
    trk_status st = tview_serve(&server, err);
    free(absolute);
    return st;
}

static trk_status run(cli_call *call, trk_error *err)
{
    viewer v = { .call = call, .driver = &call->driver, .site.scene = &v.scene };
    const char *output = trk_settings_get(call->settings, "output");
    trk_status st = output ? draw(&v, output, err) : serve(&v, err);

    free(v.site.paints);
    trk_scene_close(&v.scene);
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
                    "  tview run/traces.otf2 --time 1.5s:2s --ranks 0-3 -o timeline.svg\n",
        .groups = groups,
        .run = run,
    };

    return cli_main(&tview, argc, argv);
}
