#include "lib/filter/lists.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>

#include "lib/base/number.h"
#include "lib/model/ranks.h"
#include "lib/repair/subset.h"

/* A message shows at most this many ranges or names. */
enum { MOST_SHOWN = 12 };

static const char *const nouns[] = { "location", "rank", "thread" };
static const char *const type_names[] = { [TRK_LOCATION_IS_UNKNOWN] = "type:unknown",
                                          [TRK_LOCATION_IS_CPU_THREAD] = "type:cpu",
                                          [TRK_LOCATION_IS_ACCELERATOR_STREAM] = "type:gpu",
                                          [TRK_LOCATION_IS_METRIC] = "type:metric" };

/* The number by which a list knows a location. False if it has none. */
static bool number_of(const trk_defs *defs, trk_list_type type, uint32_t location, uint64_t *number)
{
    const trk_ranks *ranks = defs->ranks;

    if (type == TRK_LIST_OF_LOCATIONS)
        *number = trk_location_id(defs, location);
    else if (type == TRK_LIST_OF_RANKS)
        *number = ranks->processes[ranks->process_of[location]].rank;
    else
        *number = trk_is_thread(defs, location) ? ranks->thread_of[location] : TRK_NONE;
    return type == TRK_LIST_OF_LOCATIONS || *number != TRK_NONE;
}

typedef struct {
    uint64_t number;
    uint32_t location;
} entry;

typedef TRK_VEC(entry) directory; /* ascending */

static bool make_directory(const trk_defs *defs, trk_list_type type, directory *out)
{
    for (entry e = { 0, 0 }; e.location < trk_defs_count(defs, TRK_LOCATIONS); e.location++)
        if (number_of(defs, type, e.location, &e.number) && !trk_vec_push(out, e))
            return false;
    trk_vec_sort(out, trk_compare_u64);
    return true;
}

void trk_describe_choices(const trk_defs *defs, trk_list_type type, trk_error *err)
{
    directory all = { 0 };
    size_t shown = 0;

    make_directory(defs, type, &all);
    trk_error_append(err, "%s%ss", all.count ? "" : "no ", nouns[type]);
    for (size_t first = 0, last; first < all.count; first = last + 1, shown++) {
        for (last = first; last + 1 < all.count; last++)
            if (all.items[last + 1].number - all.items[last].number > 1)
                break;
        if (shown == MOST_SHOWN && last + 1 < all.count)
            trk_error_append(err, ",...");
        if (shown >= MOST_SHOWN && last + 1 < all.count)
            continue;
        trk_error_append(err, "%s%" PRIu64, shown ? "," : " ", all.items[first].number);
        if (all.items[last].number > all.items[first].number)
            trk_error_append(err, "-%" PRIu64, all.items[last].number);
    }
    trk_vec_free(&all);
}

typedef struct {
    const trk_pipeline *pipeline;
    const trk_defs *defs;
    const char *option;
    trk_list_type type;
    directory all;
    bool *named;
} list_reader;

/* N, N-M, or N- for all from N on. */
static bool parse_range(const char *at, uint64_t *low, uint64_t *high, bool *open)
{
    if (!trk_parse_u64(&at, low))
        return false;
    *open = strcmp(at, "-") == 0;
    *high = *open ? UINT64_MAX : *low;
    if (*at == '-' && (at++, !*open) && !trk_parse_u64(&at, high))
        return false;
    return !*at;
}

/* Ids have gaps, and so have the ranks of a subset. A range may span gaps, but not pass the end. */
static trk_status name_range(list_reader *r, const char *item, uint64_t low, uint64_t high,
                             bool open, trk_error *err)
{
    bool any = false;

    if (low > high)
        return trk_fail(err, TRK_E_USAGE, "--%s: the range %s ends before it starts", r->option,
                        item);
    for (size_t i = 0; i < r->all.count && r->all.items[i].number <= high; i++)
        if (r->all.items[i].number >= low)
            any = r->named[r->all.items[i].location] = true;
    if (any && (open || high <= r->all.items[r->all.count - 1].number))
        return TRK_OK;
    trk_error_set(err, TRK_E_USAGE, "--%s: there is no %s %" PRIu64 "; %s has ", r->option,
                  nouns[r->type], any ? high : low, r->pipeline->name);
    trk_describe_choices(r->defs, r->type, err);
    return TRK_ERROR;
}

/* What a pattern is compared with. */
static const char *label_of(const trk_defs *defs, uint32_t location, bool by_type)
{
    uint64_t type = defs->tables[TRK_LOCATIONS].items[location].words[TRK_LOCATION_TYPE];
    const char *name = trk_defs_name(defs, TRK_LOCATIONS, location);

    if (by_type)
        return type_names[type < TRK_COUNT(type_names) ? type : TRK_LOCATION_IS_UNKNOWN];
    return name ? name : "";
}

static void describe_labels(const trk_defs *defs, bool by_type, trk_error *err)
{
    trk_intern seen = { 0 };

    for (uint32_t location = 0; location < trk_defs_count(defs, TRK_LOCATIONS); location++) {
        const char *label = label_of(defs, location, by_type);
        size_t count = seen.keys.count;
        if (trk_intern_add(&seen, label, strlen(label)) != count)
            continue;
        if (count == MOST_SHOWN) {
            trk_error_append(err, ", ...");
            break;
        }
        trk_error_append(err, "%s'%.80s'", count ? ", " : "", label);
    }
    trk_intern_free(&seen);
}

/* A name such as CUDA[0:7] is meant as it stands, although it is a pattern too. */
static trk_status name_by_label(list_reader *r, const char *item, trk_error *err)
{
    bool by_type = strncasecmp(item, "type:", 5) == 0, any = false;

    for (uint32_t location = 0; location < trk_defs_count(r->defs, TRK_LOCATIONS); location++) {
        const char *label = label_of(r->defs, location, by_type);
        if (by_type ? strcasecmp(item, label) == 0
                    : strcmp(item, label) == 0 || fnmatch(item, label, 0) == 0)
            any = r->named[location] = true;
    }
    if (any)
        return TRK_OK;
    trk_error_set(err, TRK_E_USAGE, "--%s: no location matches '%.200s'; %s has ", r->option, item,
                  r->pipeline->name);
    describe_labels(r->defs, by_type, err);
    return TRK_ERROR;
}

static trk_status read_item(list_reader *r, const char *item, trk_error *err)
{
    uint64_t low, high;
    bool open;

    if (parse_range(item, &low, &high, &open))
        return name_range(r, item, low, high, open, err);
    if (r->type == TRK_LIST_OF_LOCATIONS && *item)
        return name_by_label(r, item, err);
    trk_error_set(err, TRK_E_USAGE, "--%s '%.200s': expected a list such as 0-3,8; %s has ",
                  r->option, item, r->pipeline->name);
    trk_describe_choices(r->defs, r->type, err);
    return TRK_ERROR;
}

static trk_status read_list(list_reader *r, const char *at, trk_error *err)
{
    static const char filler[] = ", \t\r\n";
    trk_status st;

    at += strspn(at, filler);
    do {
        size_t len = strcspn(at, r->type == TRK_LIST_OF_LOCATIONS ? ",\r\n" : filler);
        while (len && strchr(filler, at[len - 1]))
            len--;
        char *item = strndup(at, len);
        st = item ? read_item(r, item, err) : trk_fail_memory(err);
        free(item);
        at += len + strspn(at + len, filler);
    } while (*at && st == TRK_OK);
    return st;
}

trk_status trk_read_lists(const trk_pipeline *pipeline, const char *option, trk_list_type type,
                          bool *named, trk_error *err)
{
    list_reader r = { pipeline, pipeline->input->defs, option, type, { 0 }, named };
    trk_status st = make_directory(r.defs, type, &r.all) ? TRK_OK : trk_fail_memory(err);
    size_t position = 0;

    for (const char *list;
         st == TRK_OK && (list = trk_settings_next(&pipeline->ctx->settings, option, &position));)
        st = read_list(&r, list, err);
    trk_vec_free(&r.all);
    return st;
}
