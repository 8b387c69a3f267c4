#include "lib/io/members.h"

#include <string.h>
#include <unistd.h>

#include "lib/base/intern.h"

bool trk_owns_entry(const trk_layout *layout, const char *name, const char *entry)
{
    char as_folder[NAME_MAX + 2];

    if (strlen(entry) > NAME_MAX)
        return layout->owns(name, entry);
    memcpy(stpcpy(as_folder, entry), "/", 2);
    return layout->owns(name, entry) || layout->owns(name, as_folder);
}

typedef struct {
    const trk_layout *layout;
    const char *name;
} named_trace;

static bool is_own_entry(const void *self, const char *entry)
{
    const named_trace *trace = self;

    return trk_owns_entry(trace->layout, trace->name, entry);
}

/* within is "", or a member with its slash. */
static trk_status list_within(const trk_layout *layout, const char *folder, const char *name,
                              const char *within, trk_names *members, trk_error *err)
{
    trk_names names = { 0 };
    /* The outermost folder may hold thousands of other traces, such as the pieces of tsplit. */
    trk_status st =
        trk_list_matching(trk_join_path(folder, within).text, *within ? NULL : is_own_entry,
                          &(named_trace){ layout, name }, &names, err);

    for (size_t i = 0; i < names.count && st == TRK_OK; i++) {
        trk_path member = trk_pathf("%s%s/", within, names.items[i]);
        if (layout->owns(name, member.text) &&
            trk_is_folder(trk_join_path(folder, member.text).text))
            st = list_within(layout, folder, name, member.text, members, err);
        else
            member.text[strlen(member.text) - 1] = '\0';
        if (st == TRK_OK && layout->owns(name, member.text))
            st = trk_names_add(members, member.text, err);
    }
    trk_names_free(&names);
    return st;
}

trk_status trk_list_members(const trk_layout *layout, const char *folder, const char *name,
                            trk_names *members, trk_error *err)
{
    struct stat info;

    if (layout->owns)
        return list_within(layout, folder, name, "", members, err);
    return lstat(trk_join_path(folder, name).text, &info) == 0 ? trk_names_add(members, name, err)
                                                               : TRK_OK;
}

trk_status trk_read_files_add(trk_read_files *files, const char *path, const trk_layout *layout,
                              trk_error *err)
{
    trk_read_file file = { strdup(path), layout };

    if (file.path && trk_vec_push(files, file))
        return TRK_OK;
    free(file.path);
    return trk_fail_memory(err);
}

void trk_read_files_free(trk_read_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    trk_vec_free(files);
}

/* Sets a key that is the same for all names of a regular file. "-" stands for the descriptor. */
static bool identify(const char *path, int standard, uint64_t key[2])
{
    struct stat info;

    if ((strcmp(path, "-") == 0 ? fstat(standard, &info) : stat(path, &info)) != 0)
        return false;
    key[0] = (uint64_t)info.st_dev;
    key[1] = (uint64_t)info.st_ino;
    return S_ISREG(info.st_mode);
}

static bool add_key(trk_intern *keys, const char *path)
{
    uint64_t key[2];

    return !identify(path, STDIN_FILENO, key) || trk_intern_add(keys, key, sizeof key) != TRK_NONE;
}

trk_status trk_list_member_paths(const trk_read_file *trace, trk_names *paths, trk_error *err)
{
    const char *name = trk_base_name(trace->path);
    trk_path folder = trk_pathf("%.*s", (int)(name - trace->path), trace->path), real;
    trk_names members = { 0 };

    if (trace->layout->key) {
        if (!realpath(trk_join_path(folder.text, ".").text, real.text))
            return TRK_OK;
        name = trk_base_name(real.text);
        folder = trk_pathf("%.*s", (int)(name - real.text), real.text);
    }

    trk_status st = trk_list_members(trace->layout, folder.text, name, &members, err);
    for (size_t i = 0; i < members.count; i++)
        if (trk_names_add(paths, trk_join_path(folder.text, members.items[i]).text, err) != TRK_OK)
            st = TRK_ERROR;
    trk_names_free(&members);
    return st;
}

static bool add_member_keys(trk_intern *keys, const trk_read_file *file)
{
    trk_names paths = { 0 };
    trk_error err = { 0 };

    /* A folder may let its files be read and yet not be listed. */
    bool ok = trk_list_member_paths(file, &paths, &err) == TRK_OK || err.code != TRK_E_MEMORY;
    for (size_t i = 0; i < paths.count && ok; i++)
        ok = add_key(keys, paths.items[i]);
    trk_names_free(&paths);
    return ok;
}

trk_status trk_check_not_read(const trk_read_files *files, const char *folder,
                              const trk_names *outputs, trk_error *err)
{
    trk_intern keys = { 0 };
    bool ok = true;

    for (size_t i = 0; i < files->count && outputs->count && ok; i++) {
        const trk_read_file *file = &files->items[i];
        ok = add_key(&keys, file->path) &&
             (!file->layout || !file->layout->owns || add_member_keys(&keys, file));
    }

    trk_status st = ok ? TRK_OK : trk_fail_memory(err);
    for (size_t i = 0; i < outputs->count && st == TRK_OK; i++) {
        trk_path path = trk_join_path(folder, outputs->items[i]);
        uint64_t key[2];
        if (identify(path.text, STDOUT_FILENO, key) &&
            trk_intern_find(&keys, key, sizeof key) != TRK_NONE)
            st = trk_fail(err, TRK_E_USAGE,
                          "%s: this is the input, or another file that the run reads; choose "
                          "another output",
                          strcmp(path.text, "-") == 0 ? "standard output" : path.text);
    }
    trk_intern_free(&keys);
    return st;
}
