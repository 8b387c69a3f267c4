#include "lib/io/output.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Adds the members in one folder, "" or a member with its slash. Folders follow their content. */
static trk_status find_members_in(const trk_output *out, const char *within, trk_names *members,
                                  trk_error *err)
{
    char *folder = trk_join_path(out->folder, within);
    trk_names names = { 0 };
    trk_status st = folder ? trk_list_folder(folder, &names, err) : trk_fail_memory(err);

    for (size_t i = 0; i < names.count && st == TRK_OK; i++) {
        char *path = trk_join_path(folder, names.items[i]);
        char *member = trk_strf("%s%s/", within, names.items[i]);
        bool owned = false;
        if (!path || !member) {
            st = trk_fail_memory(err);
        } else if (out->request.layout->owns(out->name, member) && trk_is_folder(path)) {
            st = find_members_in(out, member, members, err);
            owned = true;
        } else {
            member[strlen(member) - 1] = '\0';
            owned = out->request.layout->owns(out->name, member);
        }
        if (owned && st == TRK_OK)
            st = trk_names_add(members, member, err);
        else
            free(member);
        free(path);
    }
    trk_names_free(&names);
    free(folder);
    return st;
}

/* Lists what is there of a trace with the output's name. */
static trk_status find_members(const trk_output *out, trk_names *members, trk_error *err)
{
    struct stat info;

    if (out->request.layout->owns)
        return find_members_in(out, "", members, err);
    return lstat(out->path, &info) == 0 ? trk_names_add(members, strdup(out->name), err) : TRK_OK;
}

static trk_status check_replaceable(const trk_output *out, const trk_names *members, trk_error *err)
{
    struct stat input, info;
    const char *input_path = out->request.input;
    bool has_input = input_path && (strcmp(input_path, "-") == 0 ? fstat(STDIN_FILENO, &input)
                                                                 : stat(input_path, &input)) == 0;
    trk_status st = TRK_OK;
    size_t files = 0;

    for (size_t i = 0; i < members->count && st == TRK_OK; i++) {
        if (trk_has_suffix(members->items[i], "/"))
            continue;
        char *path = trk_join_path(out->folder, members->items[i]);
        if (!path)
            st = trk_fail_memory(err);
        else if (has_input && stat(path, &info) == 0 && same_file(&info, &input))
            st = trk_fail(err, TRK_E_USAGE, "%s: this is the input; choose another output", path);
        else if (trk_is_folder(path))
            st = trk_fail(err, TRK_E_EXISTS, "%s: a folder has this name; name a file", path);
        files++;
        free(path);
    }
    if (st == TRK_OK && files && !out->request.force)
        return trk_fail(err, TRK_E_EXISTS, "%s: %s; --force replaces it", out->path,
                        lstat(out->path, &info) == 0 ? "the output exists"
                                                     : "a part of such a trace exists");
    return st;
}

static bool is_standard_output(const char *path)
{
    struct stat named, open;

    return strcmp(path, "-") == 0 || (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &open) == 0 &&
                                      same_file(&named, &open));
}

static bool is_device_or_pipe(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode);
}

static trk_status set_path(trk_output *out, const char *path, trk_error *err)
{
    struct stat info;
    size_t len = strlen(path);

    while (len > 1 && path[len - 1] == '/')
        len--;
    /* A single file is written through a link to it, as the shell would. */
    if (!out->stream && !out->request.layout->owns && lstat(path, &info) == 0 &&
        S_ISLNK(info.st_mode))
        out->path = realpath(path, NULL);
    if (!out->path)
        out->path = strndup(path, len);
    if (!out->path)
        return trk_fail_memory(err);
    out->name = trk_base_name(out->path);
    out->folder = strndup(out->path, (size_t)(out->name - out->path));
    return out->folder ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_output_open(trk_output *out, const char *path, const trk_output_request *request,
                           trk_error *err)
{
    bool standard = is_standard_output(path);

    *out = (trk_output){ .request = *request, .stream = standard || is_device_or_pipe(path) };
    TRK_TRY(set_path(out, standard ? "-" : path, err));
    if (out->stream)
        return TRK_OK;

    trk_names members = { 0 };
    char *prefix = trk_strf("%s" TRK_PARTIAL_MARK, out->path);
    trk_status st = prefix ? trk_workdir_create(&out->staging, prefix, err) : trk_fail_memory(err);
    if (st == TRK_OK)
        st = find_members(out, &members, err);
    if (st == TRK_OK)
        st = check_replaceable(out, &members, err);
    trk_names_free(&members);
    free(prefix);
    return st;
}

trk_status trk_output_join(trk_output *out, const char *path, const trk_output_request *request,
                           const char *staging, trk_error *err)
{
    *out = (trk_output){ .request = *request, .joined = true, .staging.path = strdup(staging) };
    if (!out->staging.path)
        return trk_fail_memory(err);
    if (!trk_is_folder(staging))
        return trk_fail(err, TRK_E_SYSTEM, "%s: this is not on a file system that all ranks share",
                        path);
    return set_path(out, path, err);
}

trk_status trk_output_create(trk_output *out, const char *member, trk_sink *sink, trk_error *err)
{
    trk_status st;

    *sink = (trk_sink){ 0 };
    if (out->tally) {
        st = trk_file_count(&sink->file, out->tally, out->path, err);
    } else if (out->stream) {
        st = trk_file_open_stream(&sink->file, out->path, err);
    } else {
        char *path = trk_join_path(out->staging.path, member ? member : out->name);
        char *name = trk_join_path(out->folder, member ? member : out->name);
        st = path && name ? trk_file_create(&sink->file, path, name, err) : trk_fail_memory(err);
        free(path);
        free(name);
    }
    if (st == TRK_OK && !member && out->request.codec)
        st = trk_sink_encode(sink, out->request.codec, out->request.level, err);
    if (st != TRK_OK)
        trk_sink_close(sink);
    return st;
}

trk_status trk_output_add(trk_output *out, char *member, trk_sink *sink, trk_error *err)
{
    trk_status st = member ? trk_output_create(out, member, sink, err) : trk_fail_memory(err);

    free(member);
    return st;
}

trk_status trk_output_make_folder(trk_output *out, const char *member, trk_error *err)
{
    if (out->tally)
        return TRK_OK;

    char *path = trk_join_path(out->staging.path, member);
    trk_status st = path ? TRK_OK : trk_fail_memory(err);

    if (path && mkdir(path, 0777) != 0 && errno != EEXIST)
        st = trk_fail_errno(err, path, "create the folder");
    free(path);
    return st;
}

static trk_status move_all(const char *from, const char *to, const char *last, trk_error *err);

/* Moves a file or a folder between two folders. A folder joins one that has the same name. */
static trk_status move(const char *from, const char *to, const char *member, const char *last,
                       trk_error *err)
{
    char *old = trk_join_path(from, member), *new = trk_join_path(to, member);
    trk_status st = old && new ? TRK_OK : trk_fail_memory(err);

    if (st == TRK_OK && rename(old, new) != 0) {
        st = trk_fail_errno(err, new, "move into place");
        if (trk_is_folder(old) && trk_is_folder(new))
            st = move_all(old, new, last, err);
    }
    free(old);
    free(new);
    return st;
}

/* Moves a folder's content. The entry called last, at any depth, goes after its neighbours. */
static trk_status move_all(const char *from, const char *to, const char *last, trk_error *err)
{
    trk_names names = { 0 };
    trk_status st = trk_list_folder(from, &names, err);

    for (int final = 0; final <= 1; final++)
        for (size_t i = 0; i < names.count && st == TRK_OK; i++)
            if ((strcmp(names.items[i], last) == 0) == final)
                st = move(from, to, names.items[i], last, err);
    trk_names_free(&names);
    return st;
}

static const char *key_name(const trk_output *out)
{
    return out->request.layout->key ? out->request.layout->key : out->name;
}

/* Makes or removes the folders among the members, under root. A full one stays. */
static trk_status change_folders(const char *root, const trk_names *members, bool make,
                                 trk_error *err)
{
    for (size_t i = 0; i < members->count; i++) {
        const char *member = members->items[make ? members->count - 1 - i : i];
        if (!trk_has_suffix(member, "/"))
            continue;
        char *path = trk_join_path(root, member);
        if (!path)
            return trk_fail_memory(err);
        (void)(make ? mkdir(path, 0777) : rmdir(path));
        free(path);
    }
    return TRK_OK;
}

static trk_status move_old_trace(const trk_output *out, const trk_names *members,
                                 const char *backup, trk_error *err)
{
    TRK_TRY(change_folders(backup, members, true, err));
    for (int key = 1; key >= 0; key--) {
        for (size_t i = 0; i < members->count; i++) {
            const char *member = members->items[i];
            if (!trk_has_suffix(member, "/") &&
                (strcmp(trk_base_name(member), key_name(out)) == 0) == key)
                TRK_TRY(move(out->folder, backup, member, "", err));
        }
    }
    return change_folders(out->folder, members, false, err);
}

/* Takes back what has arrived of the new trace. False if some of it may still be there. */
static bool withdraw(const trk_output *out)
{
    trk_names members = { 0 };
    trk_error ignored;
    bool gone = find_members(out, &members, &ignored) == TRK_OK;

    for (size_t i = 0; i < members.count; i++) {
        char *path = trk_join_path(out->folder, members.items[i]);
        gone &= path && (remove(path) == 0 || trk_has_suffix(path, "/"));
        free(path);
    }
    trk_names_free(&members);
    return gone;
}

static trk_status replace(const trk_output *out, const trk_names *members, trk_error *err)
{
    char *backup = trk_strf("%s" TRK_REPLACED_MARK "XXXXXX", out->path);
    trk_status st = backup ? TRK_OK : trk_fail_memory(err);

    if (st == TRK_OK && !mkdtemp(backup))
        st = trk_fail_errno(err, backup, "create the folder");
    if (st != TRK_OK) {
        free(backup);
        return st;
    }

    trk_error ignored;
    bool moved_away = move_old_trace(out, members, backup, err) == TRK_OK;
    st = moved_away ? move_all(out->staging.path, out->folder, key_name(out), err) : TRK_ERROR;
    if (st == TRK_OK || ((!moved_away || withdraw(out)) &&
                         move_all(backup, out->folder, key_name(out), &ignored) == TRK_OK))
        trk_remove_tree(backup);
    else
        trk_error_append(err, "; the earlier trace is in %s", backup);
    free(backup);
    return st;
}

trk_status trk_output_commit(trk_output *out, trk_error *err)
{
    trk_names members = { 0 };

    if (out->stream)
        return TRK_OK;

    trk_workdirs_lock();
    trk_status st = find_members(out, &members, err);
    if (st == TRK_OK)
        st = check_replaceable(out, &members, err);
    if (st == TRK_OK && members.count && out->request.layout->owns) {
        st = replace(out, &members, err);
    } else if (st == TRK_OK) {
        st = move_all(out->staging.path, out->folder, key_name(out), err);
        if (st != TRK_OK && out->request.layout->owns)
            withdraw(out);
    }
    trk_workdirs_unlock();
    trk_names_free(&members);
    return st;
}

void trk_output_close(trk_output *out)
{
    if (out->joined)
        free(out->staging.path);
    else
        trk_workdir_remove(&out->staging);
    free(out->path);
    free(out->folder);
    *out = (trk_output){ 0 };
}
