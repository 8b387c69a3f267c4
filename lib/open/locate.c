#include "lib/open/locate.h"

#include <fnmatch.h>
#include <sys/stat.h>

enum { MOST_LISTED = 8 };

typedef struct {
    const trk_format *format; /* the only one to look for, or NULL */
    bool for_event_files;     /* and not for main files */
    trk_names found;
} search;

/* The format that has such a file, or NULL. A main file may have a compressor's suffix too. */
static const trk_format *format_of_file(const search *s, const char *name)
{
    const trk_codec *codec = s->for_event_files ? NULL : trk_codec_by_name(name);
    char plain[256];
    size_t len = strlen(name) - (codec ? strlen(codec->suffix) : 0);

    if (len >= sizeof plain)
        return NULL;
    memcpy(plain, name, len);
    plain[len] = '\0';
    for (const trk_format *const *format = trk_formats; *format; format++) {
        const char *pattern = s->for_event_files ? (*format)->event_files : (*format)->main_file;
        if (pattern && (!s->format || s->format == *format) &&
            fnmatch(pattern, plain, FNM_PERIOD) == 0)
            return *format;
    }
    return NULL;
}

/* Looking at each of a large trace's own files would take minutes on a parallel file system. */
static bool belongs_to(const trk_format *format, const char *main_file, const char *name)
{
    return format->layout.owns && !format->layout.key &&
           trk_owns_entry(&format->layout, main_file, name);
}

static bool is_real_folder(const char *path)
{
    struct stat info;

    return lstat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

/* Adds the folders to be searched to `pending`, the first one last. */
static trk_status search_entries(search *s, const char *folder, const trk_names *names,
                                 trk_names *pending, trk_error *err)
{
    const trk_format *format = NULL;
    const char *main_file = NULL;

    /* A folder that is a trace may also hold what tools have made of it. */
    for (size_t i = 0; i < names->count; i++) {
        const trk_format *claim = format_of_file(s, names->items[i]);
        if (claim && s->for_event_files)
            s->format = claim;
        if (claim && (claim->layout.key || s->for_event_files))
            return trk_names_add(&s->found, trk_join_path(folder, names->items[i]).text, err);
    }
    for (size_t i = 0; i < names->count; i++) {
        const trk_format *claim = format_of_file(s, names->items[i]);
        if (claim) {
            format = claim;
            main_file = names->items[i];
            TRK_TRY(trk_names_add(&s->found, trk_join_path(folder, main_file).text, err));
        }
    }
    for (size_t i = names->count; i-- > 0;) {
        const char *name = names->items[i];
        if (strstr(name, TRK_PARTIAL_MARK) || strstr(name, TRK_REPLACED_MARK) ||
            (format && belongs_to(format, main_file, name)))
            continue;
        trk_path path = trk_join_path(folder, name);
        if (is_real_folder(path.text))
            TRK_TRY(trk_names_add(pending, path.text, err));
    }
    return TRK_OK;
}

static trk_status search_folder(search *s, const char *top, trk_error *err)
{
    trk_names pending = { 0 }, names = { 0 };
    trk_status st = trk_names_add(&pending, top, err);

    while (st == TRK_OK && pending.count) {
        char *folder = pending.items[--pending.count];
        st = trk_list_folder(folder, &names, err);
        if (st == TRK_OK)
            st = search_entries(s, folder, &names, &pending, err);
        trk_names_free(&names);
        free(folder);
    }
    trk_names_free(&pending);
    return st;
}

/* The path of the main file that goes with an event file, for free(). */
static char *main_file_for(const trk_format *format, const char *event_file)
{
    size_t len = (size_t)(trk_base_name(event_file) - event_file);

    while (len > 1 && event_file[len - 1] == '/')
        len--;
    return trk_strf("%.*s%s", (int)len, event_file, format->suffixes[0]);
}

bool trk_locate_event_files(const char *name, const trk_format *format, trk_event_files *out)
{
    search s = { .format = format, .for_event_files = true };
    const char *suffix = trk_is_folder(name) ? NULL : strrchr(trk_base_name(name), '.');
    char *folder = strndup(name, suffix ? (size_t)(suffix - name) : strlen(name));
    /* "." and ".." do not say what the folder is called. */
    char *named = folder && *trk_base_name(folder) == '.' ? realpath(folder, NULL) : NULL;
    trk_error ignored;
    bool found = folder && trk_is_folder(folder) &&
                 search_folder(&s, named ? named : folder, &ignored) == TRK_OK &&
                 s.found.count == 1;
    char *main_file = found ? main_file_for(s.format, s.found.items[0]) : NULL;

    found = main_file && (!suffix || strcmp(main_file, name) == 0);
    if (found)
        *out = (trk_event_files){ s.format, main_file, s.found.items[--s.found.count] };
    else
        free(main_file);
    trk_names_free(&s.found);
    free(named);
    free(folder);
    return found;
}

trk_status trk_locate_trace(const char *folder, const trk_format *format, char **path,
                            trk_error *err)
{
    search s = { .format = format };
    trk_status st = search_folder(&s, folder, err);

    if (st == TRK_OK && s.found.count == 1) {
        *path = s.found.items[--s.found.count];
    } else if (st == TRK_OK && s.found.count == 0) {
        st = trk_fail(err, TRK_E_USAGE, "%s: this folder holds no trace; name its main file",
                      folder);
    } else if (st == TRK_OK) {
        st = trk_fail(err, TRK_E_USAGE, "%s: this folder holds %zu traces; name one of", folder,
                      s.found.count);
        for (size_t i = 0; i < TRK_MIN(s.found.count, MOST_LISTED); i++)
            trk_error_append(err, "%s %s", i ? "," : "", s.found.items[i]);
        if (s.found.count > MOST_LISTED)
            trk_error_append(err, ", ...");
    }
    trk_names_free(&s.found);
    return st;
}
