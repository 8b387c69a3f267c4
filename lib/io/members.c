#include "lib/io/members.h"

#include <string.h>
#include <unistd.h>

bool trk_owns_entry(const trk_layout *layout, const char *name, const char *entry)
{
    char as_folder[NAME_MAX + 2];

    if (strlen(entry) > NAME_MAX)
        return layout->owns(name, entry);
    memcpy(stpcpy(as_folder, entry), "/", 2);
    return layout->owns(name, entry) || layout->owns(name, as_folder);
}

void trk_folder_cache_clear(trk_folder_cache *cache)
{
    free(cache->folder);
    trk_names_free(&cache->names);
    cache->folder = NULL;
}

static trk_status fill_cache(trk_folder_cache *cache, const char *folder, trk_error *err)
{
    if (cache->folder && strcmp(cache->folder, folder) == 0)
        return TRK_OK;
    trk_folder_cache_clear(cache);
    TRK_TRY(trk_list_folder(folder, &cache->names, err));
    return (cache->folder = strdup(folder)) ? TRK_OK : trk_fail_memory(err);
}

typedef struct {
    const trk_layout *layout;
    const char *folder, *name;
    trk_names *members;
} search;

/* Adds an entry if it belongs, and for a folder its content first. within is "", or a member with
 * its slash. */
static trk_status add_entry(const search *s, const char *within, const char *entry, trk_error *err)
{
    trk_path member = trk_pathf("%s%s/", within, entry);
    trk_names names = { 0 };
    trk_status st = TRK_OK;

    if (s->layout->owns(s->name, member.text) &&
        trk_is_folder(trk_join_path(s->folder, member.text).text))
        st = trk_list_folder(trk_join_path(s->folder, member.text).text, &names, err);
    else
        member.text[strlen(member.text) - 1] = '\0';
    for (size_t i = 0; i < names.count && st == TRK_OK; i++)
        st = add_entry(s, member.text, names.items[i], err);
    if (st == TRK_OK && s->layout->owns(s->name, member.text))
        st = trk_names_add(s->members, member.text, err);
    trk_names_free(&names);
    return st;
}

static trk_status add_entries(const search *s, const trk_names *sorted, trk_error *err)
{
    const char *dot = strrchr(s->name, '.');
    size_t stem = dot ? (size_t)(dot - s->name) : strlen(s->name), at = 0;

    TRK_BISECT(at, sorted->count, i, strncmp(sorted->items[i], s->name, stem) < 0);
    for (; at < sorted->count && strncmp(sorted->items[at], s->name, stem) == 0; at++)
        if (trk_owns_entry(s->layout, s->name, sorted->items[at]))
            TRK_TRY(add_entry(s, "", sorted->items[at], err));
    return TRK_OK;
}

trk_status trk_list_members(const trk_layout *layout, const char *folder, const char *name,
                            trk_folder_cache *cache, trk_names *members, trk_error *err)
{
    trk_folder_cache own = { 0 }, *used = cache ? cache : &own;
    struct stat info;

    if (!layout->owns)
        return lstat(trk_join_path(folder, name).text, &info) == 0
                   ? trk_names_add(members, name, err)
                   : TRK_OK;

    trk_status st = fill_cache(used, folder, err);
    if (st == TRK_OK)
        st = add_entries(&(search){ layout, folder, name, members }, &used->names, err);
    trk_folder_cache_clear(&own);
    return st;
}

trk_status trk_read_files_add(trk_read_files *files, const char *path, const trk_layout *layout,
                              trk_error *err)
{
    trk_read_file file = { strdup(path), layout };

    if (file.path && trk_vec_push(&files->list, file))
        return TRK_OK;
    free(file.path);
    return trk_fail_memory(err);
}

void trk_read_files_free(trk_read_files *files)
{
    for (size_t i = 0; i < files->list.count; i++)
        free(files->list.items[i].path);
    trk_vec_free(&files->list);
    trk_intern_free(&files->keys);
    *files = (trk_read_files){ 0 };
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

    trk_status st = trk_list_members(trace->layout, folder.text, name, NULL, &members, err);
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

trk_status trk_check_not_read(trk_read_files *files, const char *folder, const trk_names *outputs,
                              trk_error *err)
{
    for (; files->identified < files->list.count && outputs->count; files->identified++) {
        const trk_read_file *file = &files->list.items[files->identified];
        if (!add_key(&files->keys, file->path) ||
            (file->layout && file->layout->owns && !add_member_keys(&files->keys, file)))
            return trk_fail_memory(err);
    }
    for (size_t i = 0; i < outputs->count; i++) {
        trk_path path = trk_join_path(folder, outputs->items[i]);
        uint64_t key[2];
        if (identify(path.text, STDOUT_FILENO, key) &&
            trk_intern_find(&files->keys, key, sizeof key) != TRK_NONE)
            return trk_fail(err, TRK_E_USAGE,
                            "%s: this is the input, or another file that the run reads; choose "
                            "another output",
                            strcmp(path.text, "-") == 0 ? "standard output" : path.text);
    }
    return TRK_OK;
}
