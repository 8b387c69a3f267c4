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

typedef TRK_VEC(trk_sort_key) directory; /* locations in ascending order of their numbers */

static bool make_directory(const trk_defs *defs, trk_list_type type, directory *out)
{
    for (trk_sort_key e = { 0, 0 }; e.index < trk_defs_count(defs, TRK_LOCATIONS); e.index++)
        if (number_of(defs, type, (uint32_t)e.index, &e.key) && !trk_vec_push(out, e))
            return false;
    trk_vec_sort(out, trk_compare_u64);
    return true;
}

void trk_describe_choices(const trk_defs *defs, trk_list_type type, trk_error *err)
{
    directory all = { 0 };
    trk_buf ranges = { 0 };

    make_directory(defs, type, &all);
    trk_buf_ranges(&ranges, all.items, all.count, sizeof *all.items, MOST_SHOWN);
    trk_error_append(err, all.count ? "%ss %s" : "no %ss%s", nouns[type], trk_buf_string(&ranges));
    trk_buf_free(&ranges);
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

bool trk_parse_range(const char *text, uint64_t *low, uint64_t *high)
{
    if (!trk_parse_u64(&text, low))
        return false;
    *high = *text == '-' ? UINT64_MAX : *low;
    if (*text == '-' && *++text && !trk_parse_u64(&text, high))
        return false;
    return !*text;
}

/* Ids have gaps, and so have the ranks of a subset. A range may span gaps, but not pass the end. */
static trk_status name_range(list_reader *r, const char *item, uint64_t low, uint64_t high,
                             trk_error *err)
{
    bool any = false, open = item[strlen(item) - 1] == '-';
    size_t at = 0;

    if (low > high)
        return trk_fail(err, TRK_E_USAGE, "--%s: the range %s ends before it starts", r->option,
                        item);
    TRK_BISECT(at, r->all.count, i, r->all.items[i].key < low);
    for (; at < r->all.count && r->all.items[at].key <= high; at++)
        any = r->named[r->all.items[at].index] = true;
    if (any && (open || high <= r->all.items[r->all.count - 1].key))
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

    if (by_type)
        return type_names[type < TRK_COUNT(type_names) ? type : TRK_LOCATION_IS_UNKNOWN];
    return trk_name_or_empty(defs, TRK_LOCATIONS, location);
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

    if (trk_parse_range(item, &low, &high))
        return name_range(r, item, low, high, err);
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

trk_status trk_read_list(const trk_pipeline *pipeline, const char *option, trk_list_type type,
                         const char *text, bool *named, trk_error *err)
{
    list_reader r = { pipeline, pipeline->input->defs, option, type, { 0 }, named };
    trk_status st =
        make_directory(r.defs, type, &r.all) ? read_list(&r, text, err) : trk_fail_memory(err);

    trk_vec_free(&r.all);
    return st;
}

trk_status trk_read_lists(const trk_pipeline *pipeline, const char *option, trk_list_type type,
                          bool *named, trk_error *err)
{
    TRK_EACH_SETTING(list, &pipeline->ctx->settings, option)
        TRK_TRY(trk_read_list(pipeline, option, type, list->text, named, err));
    return TRK_OK;
}
