/* Runs one case through a reader, the filters and a writer. It runs in the project's top folder.
 *
 * A case is a line of settings, as in "from=otf2 to=text time=10%:90% prune", and then files as
 * `tail -v` prints them. The one called "rules" is the filter file, and the first of the others is
 * the trace's main file. "to=check", "to=profile", "to=waits" and "to=view" analyse the trace
 * instead of writing it. With "salvage", the check has to find no fault. The value of "where"
 * is the rest of the line. */
#include "tests/fuzz/driver.h"

#include <stdio.h>
#include <sys/stat.h>

#include "formats/trk/frames.h"
#include "lib/analysis/check/check.h"
#include "lib/analysis/profile/profile.h"
#include "lib/analysis/view/scene.h"
#include "lib/analysis/waits/findings.h"
#include "lib/api/driver.h"

#define DEFAULT_TRACE "tests/data/filter/mpi.txt"
#define RULES "rules"
#define NAME_START "\n==> "
#define NAME_END " <==\n"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"

enum { MOST_FILES = 32, LONGEST_NAME = 64 };

typedef struct {
    trk_driver driver;
    const char *folder;
    char *line, *rules, *trace, *output;
} fuzz_case;

static void *must(void *pointer)
{
    if (!pointer)
        abort();
    return pointer;
}

static const char *find(const char *at, const char *end, const char *text)
{
    for (size_t len = strlen(text); (at = memchr(at, text[0], (size_t)(end - at))); at++)
        if ((size_t)(end - at) >= len && memcmp(at, text, len) == 0)
            return at;
    return end;
}

/* Gives each frame the right checksums, or no change would reach the parsers behind them. */
static void mend_trk(trk_buf *out, const char *at, const char *end)
{
    trk_buf_add(out, at, TRKF_START_SIZE);
    for (at += TRKF_START_SIZE; end - at >= TRKF_HEADER_SIZE;) {
        const uint8_t *header = (const uint8_t *)at;
        size_t size = trk_load(header + 4, 4, false);
        size_t start = trk_trk_begin_frame(out, (unsigned)trk_load(header, 2, false),
                                           (unsigned)trk_load(header + 2, 2, false));
        at += TRKF_HEADER_SIZE;
        size = TRK_MIN(size, (size_t)(end - at));
        trk_buf_add(out, at, size);
        trk_trk_end_frame(out, start);
        trk_trk_place_frame(out, start, start);
        at += size;
    }
}

static void write_file(char *path, const char *at, const char *end)
{
    trk_buf content = { 0 };
    char *slash = strrchr(path, '/');

    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
    if (end - at >= TRKF_START_SIZE && memcmp(at, TRKF_SIGNATURE, TRKF_SIGNATURE_SIZE) == 0)
        mend_trk(&content, at, end);
    else
        trk_buf_add(&content, at, (size_t)(end - at));

    FILE *file = fopen(path, "w");
    if (file) {
        fwrite(trk_buf_string(&content), 1, content.len, file);
        fclose(file);
    }
    trk_buf_free(&content);
}

static void unpack(fuzz_case *c, const char *at, const char *end)
{
    for (int files = 0; files < MOST_FILES && (at = find(at, end, NAME_START)) < end; files++) {
        const char *start = at + strlen(NAME_START), *stop = find(start, end, NAME_END);
        char name[LONGEST_NAME + 1] = "";
        if (stop == end || stop - start > LONGEST_NAME)
            return;
        memcpy(name, start, (size_t)(stop - start));
        if (name[strspn(name, NAME_LETTERS)] || strstr(name, ".."))
            return;

        char *path = must(trk_strf("%s/%s", c->folder, name));
        at = stop + strlen(NAME_END);
        write_file(path, at, find(at, end, NAME_START));
        if (!c->trace && strcmp(name, RULES) != 0)
            c->trace = path;
        else
            free(path);
    }
}

/* No setting may name a file outside the case's folder. */
static void read_settings(fuzz_case *c)
{
    char *rest, *where = strstr(c->line, " where=");

    if (where) {
        trk_setting setting = { trk_find_option("where"), .text = where + strlen(" where=") };
        *where = '\0';
        if (!trk_vec_push(&c->driver.ctx.settings, setting))
            abort();
    }
    for (char *name = strtok_r(c->line, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(name, '=');
        if (equals)
            *equals = '\0';

        trk_setting setting = { trk_find_option(name), .text = equals ? equals + 1 : "" };
        if (strcmp(name, "filter-file") == 0)
            setting.text = c->rules;
        if (setting.option && !trk_vec_push(&c->driver.ctx.settings, setting))
            abort();
    }
}

static trk_status convert(fuzz_case *c, const char *to, trk_error *err)
{
    const trk_format *format;

    TRK_TRY(trk_format_find(to, true, &format, err));
    c->output = must(trk_strf("%s/out/%sout%s", c->folder, format->prefix ? format->prefix : "",
                              format->suffixes[0] ? format->suffixes[0] : ""));
    TRK_TRY(trk_target_open(&c->driver.target, &c->driver.ctx, c->output, to, err));
    return trk_driver_write(&c->driver, err);
}

static trk_status find_waits(trk_pipeline *pipeline, trk_error *err)
{
    trk_waits waits;
    trk_waits_summary summary = { .w = &waits, .top = UINT64_MAX };
    trk_status st = trk_waits_init(&waits, pipeline->input->defs, err);

    if (st == TRK_OK)
        st = trk_waits_run(&waits, pipeline, err);
    if (st == TRK_OK)
        st = trk_waits_summarize(&summary, err);
    trk_waits_summary_free(&summary);
    trk_waits_free(&waits);
    return st;
}

static trk_status query(trk_scene *scene, trk_viewport part, trk_error *err)
{
    const bool *sought = must(trk_scene_match(scene, "*"));
    trk_view_range *ranges;
    trk_found_call call;
    trk_arrows arrows;
    trk_chart chart;
    trk_tile tile;

    TRK_TRY(trk_scene_tile(scene, part, 2, 16, sought, &tile, err));
    if (!scene->facts->summarised)
        return TRK_OK;
    TRK_TRY(trk_scene_profile(scene, part, err));
    TRK_TRY(trk_scene_arrows(scene, part, &arrows, err));
    TRK_TRY(trk_scene_chart(scene, part, (trk_scene_track){ 0 }, &chart, err));
    TRK_TRY(trk_scene_ranges(scene, &chart, tile.bins, &ranges, err));

    trk_status st = trk_scene_find_call(scene, part, sought, 0, &call, err);
    return st == TRK_OK ? trk_view_stack(scene->view, call.start, &scene->stack, err) : st;
}

static trk_status zoom_in(trk_scene *scene, trk_error *err)
{
    uint64_t length = scene->facts->length;

    for (uint64_t width = length; width; width /= 64) {
        uint64_t from = (length - width) / 2;
        TRK_TRY(query(scene, (trk_viewport){ from, from + width, 0, scene->row_count }, err));
    }
    return TRK_OK;
}

/* First as a sketch, and then exactly. */
static trk_status look_at(trk_pipeline *pipeline, trk_error *err)
{
    trk_scene scene = { 0 };
    trk_status st = trk_scene_open(&scene, pipeline, err);

    if (st == TRK_OK && (st = zoom_in(&scene, err)) == TRK_OK &&
        (st = trk_scene_summarise(&scene, err)) == TRK_OK)
        st = zoom_in(&scene, err);
    trk_scene_close(&scene);
    return st;
}

static trk_status consume(fuzz_case *c, trk_pipeline *pipeline, trk_error *err)
{
    const char *to = trk_settings_get(&c->driver.ctx.settings, "to");
    trk_verdict verdict;
    trk_profile profile;
    trk_status st;

    if (!to || strcmp(to, "check") == 0) {
        st = trk_check_run(pipeline, 3, &verdict, err);
        for (trk_fault fault = 0; fault < TRK_FIRST_WARNING; fault++)
            if (st == TRK_OK && c->driver.ctx.salvage && verdict.findings[fault].count)
                abort();
        trk_verdict_free(&verdict);
    } else if (strcmp(to, "profile") == 0) {
        st = trk_profile_run(pipeline, &profile, err);
        trk_profile_free(&profile);
    } else if (strcmp(to, "waits") == 0) {
        st = find_waits(pipeline, err);
    } else if (strcmp(to, "view") == 0 && !c->driver.ctx.salvage && trk_view_possible(pipeline)) {
        st = look_at(pipeline, err);
    } else {
        st = convert(c, to, err);
    }
    return st;
}

/* A failure has to come with a message of one line. */
static void run(fuzz_case *c)
{
    trk_pipeline *pipeline = &c->driver.pipeline;
    trk_error err = { 0 };
    trk_status st =
        trk_driver_open_input(&c->driver, pipeline, c->trace ? c->trace : DEFAULT_TRACE, &err);

    if (st == TRK_OK)
        st = consume(c, pipeline, &err);
    if (st == TRK_ERROR && (!err.message[0] || strchr(err.message, '\n')))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *at = (const char *)data, *end = at + size, *feed = find(at, end, "\n");
    fuzz_case c = { .line = must(strndup(at, (size_t)(feed - at))) };
    trk_error err;

    if (trk_driver_init(&c.driver, NULL, &err) != TRK_OK)
        abort();
    c.driver.ctx.threads = 1;
    c.driver.ctx.memory = TRK_LEAST_MEMORY;
    if (trk_context_add_folder(&c.driver.ctx, "case", &c.folder, &err) != TRK_OK)
        abort();
    c.rules = must(strdup(trk_join_path(c.folder, RULES).text));
    read_settings(&c);
    c.driver.ctx.salvage = trk_settings_get(&c.driver.ctx.settings, "salvage") != NULL;
    unpack(&c, feed, end);
    if (trk_settings_parse(&c.driver.ctx.settings, &err) == TRK_OK)
        run(&c);
    trk_driver_free(&c.driver);
    free(c.line);
    free(c.rules);
    free(c.trace);
    free(c.output);
    return 0;
}
