/* An output appears whole or not at all, and replaces nothing but its own files. */
#include "tests/unit/files.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/io/output.h"

/* The trace t.main has the folder t/ with files that end in .part. */
static bool owns(const char *name, const char *member)
{
    return strcmp(member, name) == 0 || strcmp(member, "t/") == 0 ||
           fnmatch("t/*.part", member, FNM_PATHNAME) == 0;
}

static const trk_layout single = { 0 }, several = { .owns = owns };
static trk_output out;
static trk_error err;

static void list(const char *folder, trk_buf *listing)
{
    trk_names names = { 0 };

    CHECK_OK(trk_list_folder(folder, &names, &err), &err);
    for (size_t i = 0; i < names.count; i++) {
        trk_path joined = trk_join_path(folder, names.items[i]);
        const char *path = joined.text;
        trk_buf_printf(listing, "%s%s%c", listing->len ? " " : "", path,
                       trk_is_folder(path) ? '/' : '=');
        if (trk_is_folder(path))
            list(path, listing);
        else
            load(path, listing);
    }
    trk_names_free(&names);
}

/* All that the current folder holds, as "FOLDER/ FOLDER/FILE=CONTENT". */
static const char *tree(void)
{
    static trk_buf listing;

    listing.len = 0;
    list("", &listing);
    return trk_buf_string(&listing);
}

static trk_status open_output(const char *path, const trk_layout *layout, bool force)
{
    static trk_read_files inputs;
    trk_output_request request = { .layout = layout, .force = force, .inputs = &inputs };

    trk_read_files_free(&inputs);
    TRK_TRY(trk_read_files_add(&inputs, "input", NULL, &err));
    return trk_output_open(&out, path, &request, &err);
}

static trk_status put(const char *member, const char *text)
{
    trk_sink sink;

    TRK_TRY(trk_output_create(&out, member, &sink, &err));
    if (trk_sink_write(&sink, text, strlen(text), &err) == TRK_OK)
        return trk_sink_finish(&sink, &err);
    trk_sink_close(&sink);
    return TRK_ERROR;
}

static void stage_trace(const char *path, bool force, const char *part, const char *text)
{
    CHECK_OK(open_output(path, &several, force), &err);
    CHECK_OK(trk_output_make_folder(&out, "t", &err), &err);
    CHECK_OK(put(part, text), &err);
    CHECK_OK(put(NULL, text), &err);
}

static void commit(void)
{
    CHECK_OK(trk_output_commit(&out, &err), &err);
    trk_output_close(&out);
}

static void check_refusal(const char *path, const trk_layout *layout, bool force, const char *why)
{
    CHECK_EQ(open_output(path, layout, force), TRK_ERROR);
    CHECK_HAS(err.message, why);
    trk_output_close(&out);
}

static void a_trace_appears_only_at_its_commit(void)
{
    stage_trace("a/b/t.main", false, "t/0.part", "new");
    CHECK(access("a/b/t.main", F_OK) != 0 && access("a/b/t", F_OK) != 0);
    commit();
    CHECK_STR(tree(), "a/ a/b/ a/b/t/ a/b/t/0.part=new a/b/t.main=new");
}

static void a_discarded_trace_takes_the_folders_that_it_made_along(void)
{
    CHECK(mkdir("a", 0777) == 0);
    stage_trace("a/b/c/t.main", false, "t/0.part", "new");
    trk_output_close(&out);
    CHECK_STR(tree(), "a/");
}

static void an_abandoned_trace_leaves_nothing(void)
{
    stage_trace("a/t.main", false, "t/0.part", "new");
    trk_workdirs_abandon();
    CHECK_STR(tree(), "");
}

static void force_replaces_the_files_of_that_trace_and_no_others(void)
{
    stage_trace("t.main", false, "t/0.part", "old");
    commit();
    save_text("t/notes", "mine");
    save_text("t.other", "mine");
    check_refusal("t.main", &several, false, "t.main: the output exists; --force replaces it");

    stage_trace("t.main", true, "t/1.part", "new");
    trk_output_close(&out);
    CHECK_STR(tree(), "t/ t/0.part=old t/notes=mine t.main=old t.other=mine");
    stage_trace("t.main", true, "t/1.part", "new");
    commit();
    CHECK_STR(tree(), "t/ t/1.part=new t/notes=mine t.main=new t.other=mine");

    CHECK(remove("t.main") == 0);
    check_refusal("t.main", &several, false, "a part of such a trace exists");
}

static void a_file_that_appears_meanwhile_is_kept(void)
{
    CHECK_OK(open_output("file", &single, false), &err);
    CHECK_OK(put(NULL, "new"), &err);
    save_text("file", "theirs");
    CHECK(trk_output_commit(&out, &err) == TRK_ERROR && err.code == TRK_E_EXISTS);
    trk_output_close(&out);
    CHECK_STR(tree(), "file=theirs");
}

static void not_even_force_replaces_the_input_or_a_folder(void)
{
    save_text("input", "in");
    CHECK(symlink("input", "soft") == 0 && link("input", "hard") == 0 && mkdir("dir", 0777) == 0);
    check_refusal("./input", &single, true, "this is the input");
    check_refusal("soft", &single, true, "this is the input");
    check_refusal("hard", &single, true, "this is the input");
    check_refusal("dir", &single, true, "a folder has this name");
    check_refusal("input/file", &single, true, "input: cannot create the folder");
    CHECK_STR(tree(), "dir/ hard=in input=in soft=in");
}

static void a_file_is_written_through_a_link_and_keeps_its_mode(void)
{
    struct stat info;

    umask(027);
    save_text("file", "old");
    CHECK(chmod("file", 0604) == 0 && symlink("file", "link") == 0);
    CHECK_OK(open_output("link", &single, true), &err);
    CHECK_OK(put(NULL, "new"), &err);
    commit();
    CHECK_STR(tree(), "file=new link=new");
    CHECK(stat("file", &info) == 0 && (info.st_mode & 0777) == 0604);
}

static void a_failed_write_names_the_output_and_keeps_the_old_file(void)
{
    struct rlimit limit;

    save_text("file", "old");
    signal(SIGXFSZ, SIG_IGN);
    CHECK_OK(open_output("file", &single, true), &err);
    CHECK(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, limit.rlim_max }) == 0);
    trk_status st = put(NULL, "too long");
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);

    CHECK_EQ(st, TRK_ERROR);
    CHECK_STR(err.message, "file: cannot write: File too large");
    trk_output_close(&out);
    CHECK_STR(tree(), "file=old");
}

static void a_named_pipe_is_written_in_place(void)
{
    char got[8] = "";

    CHECK(mkfifo("pipe", 0600) == 0);
    FILE *reader = fopen("pipe", "r+");
    CHECK(reader);
    CHECK_OK(open_output("pipe", &single, false), &err);
    CHECK_OK(put(NULL, "line\n"), &err);
    commit();
    CHECK_STR(fgets(got, sizeof got, reader), "line\n");
    fclose(reader);
}

CHECK_MAIN(CASE(a_trace_appears_only_at_its_commit),
           CASE(a_discarded_trace_takes_the_folders_that_it_made_along),
           CASE(an_abandoned_trace_leaves_nothing),
           CASE(force_replaces_the_files_of_that_trace_and_no_others),
           CASE(a_file_that_appears_meanwhile_is_kept),
           CASE(not_even_force_replaces_the_input_or_a_folder),
           CASE(a_file_is_written_through_a_link_and_keeps_its_mode),
           CASE(a_failed_write_names_the_output_and_keeps_the_old_file),
           CASE(a_named_pipe_is_written_in_place))
