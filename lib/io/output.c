#include "lib/io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/io/durable.h"

static trk_status find_members(const trk_output *out, trk_names *members, trk_error *err)
{
    return trk_list_members(out->request.layout, out->folder, out->name, out->request.cache,
                            members, err);
}

static void forget_members(const trk_output *out)
{
    if (out->request.cache)
        trk_folder_cache_clear(out->request.cache);
}

/* The member that identifies the trace under the output's name. */
static trk_path key_path(const trk_output *out)
{
    const char *key = out->request.layout->key;

    return key ? trk_join_path(out->path, key) : trk_pathf("%s", out->path);
}

static struct stat stat_key(const trk_output *out)
{
    struct stat info;

    return lstat(key_path(out).text, &info) == 0 ? info : (struct stat){ 0 };
}

static trk_status check_replaceable(const trk_output *out, const trk_names *members, trk_error *err)
{
    struct stat info;
    size_t files = 0;

    for (size_t i = 0; i < members->count; i++) {
        trk_path path = trk_join_path(out->folder, members->items[i]);
        if (trk_has_suffix(members->items[i], "/"))
            continue;
        if (trk_is_folder(path.text))
            return trk_fail(err, TRK_E_EXISTS, "%s: a folder has this name; name a file",
                            path.text);
        files++;
    }
    if (files && !out->request.force)
        return trk_fail(err, TRK_E_EXISTS, "%s: %s; --force replaces it", out->path,
                        lstat(out->path, &info) == 0 ? "the output exists"
                                                     : "a part of such a trace exists");
    return TRK_OK;
}

/* The shell has emptied the file after ">", but not after ">>". */
static bool appends_to_file(const trk_output *out)
{
    struct stat info;

    return strcmp(out->path, "-") == 0 && fstat(STDOUT_FILENO, &info) == 0 &&
           S_ISREG(info.st_mode) && info.st_size > 0;
}

trk_status trk_output_check_inputs(trk_output *out, trk_error *err)
{
    trk_read_files *all = out->request.inputs;
    trk_names members = { 0 };

    if (!all || all->list.count == out->inputs_checked || !(out->replaces || appends_to_file(out)))
        return TRK_OK;

    trk_status st =
        out->stream ? trk_names_add(&members, "-", err) : find_members(out, &members, err);
    if (st == TRK_OK)
        st = trk_check_not_read(all, out->folder, &members, err);
    out->inputs_checked = all->list.count;
    trk_names_free(&members);
    return st;
}

static bool is_standard_output(const char *path)
{
    struct stat named, open;

    return strcmp(path, "-") == 0 || (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &open) == 0 &&
                                      trk_same_file(&named, &open));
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
        return trk_output_check_inputs(out, err);
    TRK_TRY(
        trk_workdir_create(&out->staging, trk_pathf("%s" TRK_PARTIAL_MARK, out->path).text, err));

    out->found = stat_key(out);

    trk_names members = { 0 };
    trk_status st = find_members(out, &members, err);
    out->replaces = members.count > 0;
    if (st == TRK_OK)
        st = trk_output_check_inputs(out, err);
    if (st == TRK_OK)
        st = check_replaceable(out, &members, err);
    trk_names_free(&members);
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
    const char *name = member ? member : out->name;
    trk_status st;

    *sink = (trk_sink){ 0 };
    if (out->size_sum)
        st = trk_file_count(&sink->file, out->size_sum, out->path, err);
    else if (out->stream)
        st = trk_file_open_stream(&sink->file, out->path, err);
    else
        st = trk_file_create(&sink->file, trk_join_path(out->staging.path, name).text,
                             trk_join_path(out->folder, name).text, err);
    sink->terminal = st == TRK_OK && out->stream && !out->size_sum && isatty(sink->file.fd);
    if (st == TRK_OK && !member && out->request.codec)
        st = trk_sink_encode(sink, out->request.codec, out->request.level, err);
    if (st != TRK_OK)
        trk_sink_close(sink);
    return st;
}

trk_status trk_output_make_folder(trk_output *out, const char *member, trk_error *err)
{
    if (out->size_sum)
        return TRK_OK;

    trk_path path = trk_join_path(out->staging.path, member);
    if (mkdir(path.text, 0777) != 0 && errno != EEXIST)
        return trk_fail_errno(err, path.text, "create the folder");
    return TRK_OK;
}

static trk_status move_all(const char *from, const char *to, const char *last, trk_error *err);

/* Moves a file or a folder between two folders. A folder joins one that has the same name. */
static trk_status move(const char *from, const char *to, const char *member, const char *last,
                       trk_error *err)
{
    trk_path old = trk_join_path(from, member), new = trk_join_path(to, member);

    if (rename(old.text, new.text) == 0)
        return TRK_OK;
    trk_error_errno(err, new.text, "move into place");
    return trk_is_folder(old.text) && trk_is_folder(new.text)
               ? move_all(old.text, new.text, last, err)
               : TRK_ERROR;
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

/* A folder that still holds something stays. */
static trk_status move_old_trace(const trk_output *out, const trk_names *members,
                                 const char *backup, trk_error *err)
{
    for (size_t i = members->count; i-- > 0;)
        if (trk_has_suffix(members->items[i], "/"))
            mkdir(trk_join_path(backup, members->items[i]).text, 0777);
    for (int key = 1; key >= 0; key--) {
        for (size_t i = 0; i < members->count; i++) {
            const char *member = members->items[i];
            if (!trk_has_suffix(member, "/") &&
                (strcmp(trk_base_name(member), key_name(out)) == 0) == key)
                TRK_TRY(move(out->folder, backup, member, "", err));
        }
    }
    for (size_t i = 0; i < members->count; i++)
        if (trk_has_suffix(members->items[i], "/"))
            rmdir(trk_join_path(out->folder, members->items[i]).text);
    return TRK_OK;
}

/* Takes back what has arrived of the new trace. False if some of it may still be there. */
static bool withdraw(const trk_output *out)
{
    trk_names members = { 0 };
    trk_error ignored;

    forget_members(out);

    bool gone = find_members(out, &members, &ignored) == TRK_OK;
    for (size_t i = 0; i < members.count; i++)
        gone &= remove(trk_join_path(out->folder, members.items[i]).text) == 0 ||
                trk_has_suffix(members.items[i], "/");
    trk_names_free(&members);
    return gone;
}

/* The new trace's names are in the output's folder, and in those of the old trace that stayed. */
static trk_status sync_names(const trk_output *out, const trk_names *members, trk_error *err)
{
    for (size_t i = 0; i < members->count; i++)
        if (trk_has_suffix(members->items[i], "/"))
            TRK_TRY(trk_sync_folder(trk_join_path(out->folder, members->items[i]).text, err));
    return trk_sync_folder(out->folder, err);
}

/* Takes back the new trace if any of it has arrived, and gives the old one its name again. */
static void put_back(trk_output *out, bool arrived, trk_error *err)
{
    bool gone = !arrived || withdraw(out);
    trk_error ignored;

    if (!out->backup)
        return;
    if (gone && move_all(out->backup, out->folder, key_name(out), &ignored) == TRK_OK)
        trk_remove_tree(out->backup);
    else
        trk_error_append(err, "; the earlier trace is in %s", out->backup);
}

/* On success the old trace stays in out->backup. */
static trk_status replace(trk_output *out, const trk_names *members, trk_error *err)
{
    if (!(out->backup = trk_strf("%s" TRK_REPLACED_MARK "XXXXXX", out->path)))
        return trk_fail_memory(err);
    if (!mkdtemp(out->backup))
        return trk_fail_errno(err, out->backup, "create the folder");

    bool moved_away = move_old_trace(out, members, out->backup, err) == TRK_OK;
    trk_status st =
        moved_away ? move_all(out->staging.path, out->folder, key_name(out), err) : TRK_ERROR;
    if (st == TRK_OK)
        st = sync_names(out, members, err);
    if (st != TRK_OK)
        put_back(out, moved_away, err);
    return st;
}

static trk_status fail_second(const trk_output *out, trk_error *err)
{
    return trk_fail(err, TRK_E_EXISTS,
                    "%s: another run has written this output in the meantime, and it stays; "
                    "choose another name",
                    out->path);
}

/* A single file replaces the old one in one step, unless that may have to be undone. */
static trk_status move_into_place(trk_output *out, bool undoable, trk_error *err)
{
    struct stat now = stat_key(out);
    trk_names members = { 0 };

    /* A new file may have reused the inode of the old one, so the times are compared too. */
    if (now.st_nlink && (!trk_same_file(&now, &out->found) || now.st_mtime != out->found.st_mtime))
        return fail_second(out, err);

    trk_status st = find_members(out, &members, err);
    if (st == TRK_OK && members.count && !out->replaces)
        st = fail_second(out, err);
    if (st == TRK_OK)
        st = check_replaceable(out, &members, err);
    if (st == TRK_OK && members.count && (undoable || out->request.layout->owns)) {
        st = replace(out, &members, err);
    } else if (st == TRK_OK) {
        st = move_all(out->staging.path, out->folder, key_name(out), err);
        if (st != TRK_OK && out->request.layout->owns)
            withdraw(out);
    }
    trk_names_free(&members);
    return st;
}

/* The system frees the lock of a process that is killed. Where a file system has no locks, the
 * file belongs to the process that has made it. */
static trk_status take_lock(const trk_output *out, const char *path, int *fd, trk_error *err)
{
    const int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    struct flock whole = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
    struct stat held, named;

    *fd = open(path, flags | O_CREAT | O_EXCL, 0666);

    bool made = *fd >= 0;
    if (!made && errno != EEXIST)
        return trk_fail_errno(err, path, "create");
    if (!made && (*fd = open(path, flags)) < 0)
        return errno == ENOENT ? fail_second(out, err) : trk_fail_errno(err, path, "open");
    if (fcntl(*fd, F_SETLK, &whole) == 0)
        return fstat(*fd, &held) == 0 && lstat(path, &named) == 0 && trk_same_file(&held, &named)
                   ? TRK_OK
                   : fail_second(out, err);
    if (errno == EACCES || errno == EAGAIN)
        return fail_second(out, err);
    return made ? TRK_OK
                : trk_fail(err, TRK_E_EXISTS,
                           "%s: another run is writing this output; if none is, remove %s",
                           out->path, path);
}

static trk_status prepare_commit(trk_output *out, trk_error *err)
{
    if (out->stream)
        return TRK_OK;
    TRK_TRY(trk_output_check_inputs(out, err));
    return out->replaces
               ? trk_prepare_replacements(out->staging.path, out->folder, key_path(out).text, err)
               : TRK_OK;
}

static trk_status move_under_lock(trk_output *out, bool undoable, trk_error *err)
{
    trk_path lock = trk_pathf("%s" TRK_PARTIAL_MARK "lock", out->path);
    int fd;

    if (out->stream)
        return TRK_OK;

    trk_status st = take_lock(out, lock.text, &fd, err);
    if (st == TRK_OK) {
        st = move_into_place(out, undoable, err);
        unlink(lock.text);
    }
    if (fd >= 0)
        close(fd);
    return st;
}

trk_status trk_output_commit_all(trk_output *const *outs, size_t count, trk_error *err)
{
    size_t unnamed = count;

    for (size_t i = 0; i < count; i++)
        TRK_TRY(prepare_commit(outs[i], err));

    /* This also keeps out the process's other threads, which a file's lock does not. */
    trk_workdirs_lock();
    forget_members(*outs);
    while (unnamed && move_under_lock(outs[unnamed - 1], unnamed > 1, err) == TRK_OK)
        unnamed--;
    for (size_t i = unnamed; i < count; i++) {
        if (unnamed)
            put_back(outs[i], !outs[i]->stream, err);
        else if (outs[i]->backup)
            trk_remove_tree(outs[i]->backup);
    }
    trk_workdirs_unlock();
    return unnamed ? TRK_ERROR : TRK_OK;
}

trk_status trk_output_commit(trk_output *out, trk_error *err)
{
    return trk_output_commit_all(&out, 1, err);
}

void trk_output_close(trk_output *out)
{
    if (out->joined)
        free(out->staging.path);
    else
        trk_workdir_remove(&out->staging);
    free(out->path);
    free(out->folder);
    free(out->backup);
    *out = (trk_output){ 0 };
}
