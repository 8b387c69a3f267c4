/* Score-P's filter files. A block of region rules and one of file rules each start with all
 * regions included, and the last rule that matches decides. Either block can exclude a region. */
#include <fnmatch.h>
#include <inttypes.h>

#include "lib/base/utf8.h"
#include "lib/filter/filter.h"
#include "lib/io/source.h"
#include "lib/model/collective_ops.h"
#include "lib/model/region_class.h"

typedef enum { OUTSIDE, IN_REGIONS, IN_FILES } block;

static const struct {
    const char *begin, *end;
} block_words[] = {
    [IN_REGIONS] = { "SCOREP_REGION_NAMES_BEGIN", "SCOREP_REGION_NAMES_END" },
    [IN_FILES] = { "SCOREP_FILE_NAMES_BEGIN", "SCOREP_FILE_NAMES_END" },
};

/* The rules that Score-P asks before it records a region. That is up to each of its adapters. */
typedef enum { NO_RULES, NAMES_AND_FILES, NAMES, MANGLED_NAMES } reach;

typedef struct {
    trk_context *ctx;
    const trk_defs *defs;
    const char *path;
    uint64_t line;
    block block;
    bool in_rule, excludes, mangled;
    uint8_t *reach;       /* by region */
    uint8_t *excluded_by; /* by region: a bit for each kind of block */
    uint64_t patterns, unmatched, first_unmatched_line;
} parser;

/* The HIP adapter has its own handlers for these, which do not filter. */
static bool is_essential_to_hip(const char *name)
{
    static const char *const patterns[] = {
        "hip*LaunchKernel",     "hipLaunchByPtr",       "hipInit",
        "hipSetDevice",         "hip*StreamCreate*",    "hipStreamDestroy",
        "hipDeviceSynchronize", "hipStreamSynchronize",
    };

    for (size_t i = 0; i < TRK_COUNT(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* Files with "EXCLUDE *" count on MPI, I/O and the like being out of their reach. */
static reach reach_of(const trk_defs *defs, uint32_t region)
{
    const uint64_t *words = defs->tables[TRK_REGIONS].items[region].words;
    const char *name = trk_name_or_empty(defs, TRK_REGIONS, region);
    const char *file = trk_defs_string(defs, words[TRK_REGION_FILE]);
    uint64_t role = words[TRK_REGION_ROLE];
    bool kernel = trk_classify_region(defs, region).code == TRK_CODE_GPU_KERNEL;
    bool plain = role == TRK_ROLE_WRAPPER || role == TRK_ROLE_FUNCTION || role == TRK_ROLE_CODE ||
                 role == TRK_ROLE_UNKNOWN;

    if (role == TRK_ROLE_ARTIFICIAL)
        return NO_RULES;
    switch (words[TRK_REGION_PARADIGM]) {
    case TRK_PARADIGM_COMPILER:
        return NAMES_AND_FILES;
    case TRK_PARADIGM_USER:
    case TRK_PARADIGM_UNKNOWN:
        return trk_paradigm_of_name(name) == TRK_PARADIGM_UNKNOWN ? NAMES_AND_FILES : NO_RULES;
    case TRK_PARADIGM_NONE:
        /* Only a wrapped library is filtered. I/O and memory have a word such as POSIX as file. */
        return plain && (!file || strpbrk(file, "./")) ? NAMES_AND_FILES : NO_RULES;
    case TRK_PARADIGM_CUDA:
        return kernel ? MANGLED_NAMES : role == TRK_ROLE_IMPLICIT_BARRIER ? NO_RULES : NAMES;
    case TRK_PARADIGM_HIP:
        return plain && !kernel && !is_essential_to_hip(name) ? NAMES : NO_RULES;
    case TRK_PARADIGM_KOKKOS:
        return role == TRK_ROLE_RMA ? NO_RULES : NAMES;
    default:
        return NO_RULES;
    }
}

static const char *subject(const parser *p, size_t at)
{
    const trk_def *region = &p->defs->tables[TRK_REGIONS].items[at];
    const char *mangled = trk_defs_string(p->defs, region->words[TRK_REGION_CANONICAL]);

    if (p->block == IN_FILES)
        return trk_defs_string(p->defs, region->words[TRK_REGION_FILE]);
    return (p->mangled || p->reach[at] == MANGLED_NAMES) && mangled && *mangled
               ? mangled
               : trk_defs_string(p->defs, region->words[TRK_REGION_NAME]);
}

static void apply_pattern(parser *p, const char *pattern)
{
    const trk_def_vec *regions = &p->defs->tables[TRK_REGIONS];
    /* Generated files have thousands of plain names, and comparing those is much quicker. */
    size_t plain = strcspn(pattern, "*?[\\");
    bool matched = false, filtered = false;
    unsigned bit = 1u << p->block;

    for (size_t i = 0; i < regions->count; i++) {
        const char *text = subject(p, i);
        if (!text || strncmp(pattern, text, plain) != 0 || fnmatch(pattern, text, 0) != 0)
            continue;
        matched = true;
        if (p->block == IN_FILES ? p->reach[i] != NAMES_AND_FILES : p->reach[i] == NO_RULES)
            continue;
        filtered = true;
        p->excluded_by[i] = (uint8_t)((p->excluded_by[i] & ~bit) | (p->excludes ? bit : 0));
    }
    p->patterns++;
    if (!matched && p->unmatched++ == 0)
        p->first_unmatched_line = p->line;
    if (matched && !filtered && p->excludes)
        trk_note(
            p->ctx,
            "%s: as in Score-P, a filter file leaves the regions of MPI, OpenMP, I/O and the like; "
            "--drop-region removes them",
            p->path);
}

static trk_status unexpected(const parser *p, const char *word, trk_error *err)
{
    trk_error_place(err, TRK_E_USAGE, p->path, "line", p->line, "found '%.100s', expected ", word);
    if (p->block == OUTSIDE)
        trk_error_append(err, "%s or %s", block_words[IN_REGIONS].begin,
                         block_words[IN_FILES].begin);
    else
        trk_error_append(err, "%sINCLUDE, EXCLUDE or %s", p->in_rule ? "a pattern, " : "",
                         block_words[p->block].end);
    return TRK_ERROR;
}

static trk_status take_word(parser *p, const char *word, trk_error *err)
{
    for (block b = IN_REGIONS; b <= IN_FILES; b++) {
        bool begins = strcmp(word, block_words[b].begin) == 0;
        if (!begins && strcmp(word, block_words[b].end) != 0)
            continue;
        if (p->block != (begins ? OUTSIDE : b))
            return unexpected(p, word, err);
        p->block = begins ? b : OUTSIDE;
        p->in_rule = false;
        return TRK_OK;
    }
    if (p->block != OUTSIDE && (strcmp(word, "EXCLUDE") == 0 || strcmp(word, "INCLUDE") == 0)) {
        p->in_rule = true;
        p->excludes = *word == 'E';
        p->mangled = false;
        return TRK_OK;
    }

    bool picks_name = strcmp(word, "MANGLED") == 0 || strcmp(word, "DEMANGLED") == 0;
    if (!p->in_rule || (picks_name && p->block != IN_REGIONS))
        return unexpected(p, word, err);
    if (picks_name)
        p->mangled = *word == 'M';
    else
        apply_pattern(p, word);
    return TRK_OK;
}

/* A backslash stays in its word, where it also keeps fnmatch from acting on the next character. */
static trk_status take_line(parser *p, char *at, trk_error *err)
{
    static const char blanks[] = " \t\r\n\f\v";

    /* Rules that were copied from a web page have no-break spaces. */
    for (char *space = at; (space = strstr(space, "\xc2\xa0")); *space = ' ')
        memmove(space, space + 1, strlen(space));
    while (*(at += strspn(at, blanks))) {
        if (*at == '#') {
            at += strcspn(at, "\r"); /* which may be all that ends a line */
            continue;
        }

        char *word = at;
        for (; *at && *at != '#' && !strchr(blanks, *at); at++)
            if (*at == '\\' && strchr("\r\n", *++at))
                return trk_fail_line(err, TRK_E_USAGE, p->path, p->line,
                                     "a backslash ends the line; a rule goes on without one");

        char after = *at;
        *at = '\0';
        TRK_TRY(take_word(p, word, err));
        *at = after;
    }
    return TRK_OK;
}

static trk_status take_lines(parser *p, trk_source *source, trk_error *err)
{
    const char *line;
    size_t len;
    trk_status st;

    while ((st = trk_source_line(source, &line, &len, err)) == TRK_OK) {
        size_t mark = p->line++ == 0 ? trk_bom_length(line, len) : 0;
        if (memchr(line, 0, len))
            return trk_fail_line(err, TRK_E_USAGE, p->path, p->line,
                                 "found a zero byte; a filter file is text in ASCII or UTF-8");

        char *copy = strndup(line + mark, len - mark);
        st = copy ? take_line(p, copy, err) : trk_fail_memory(err);
        free(copy);
        TRK_TRY(st);
    }
    return st == TRK_END ? TRK_OK : st;
}

trk_status trk_match_filter_file(trk_context *ctx, const trk_defs *defs, const char *path,
                                 bool *excluded, trk_error *err)
{
    uint32_t count = trk_defs_count(defs, TRK_REGIONS);
    parser p = { .ctx = ctx,
                 .defs = defs,
                 .path = path,
                 .reach = trk_zeroed(count, 1),
                 .excluded_by = trk_zeroed(count, 1) };
    trk_source source = { 0 };
    trk_status st = p.reach && p.excluded_by
                        ? trk_source_open(&source, path, 64 * TRK_KIB, NULL, err)
                        : trk_fail_memory(err);

    for (uint32_t i = 0; i < count && st == TRK_OK; i++)
        p.reach[i] = (uint8_t)reach_of(defs, i);
    if (st == TRK_OK)
        st = take_lines(&p, &source, err);
    for (uint32_t i = 0; i < count && st == TRK_OK; i++)
        excluded[i] |= p.excluded_by[i] != 0;
    if (p.patterns == 0)
        trk_note(ctx, "%s: the filter file has no rule", path);
    if (p.unmatched)
        trk_note(ctx,
                 "%s: no region matches %" PRIu64 " of the %" PRIu64
                 " patterns, the first in line %" PRIu64,
                 path, p.unmatched, p.patterns, p.first_unmatched_line);
    trk_source_close(&source);
    free(p.reach);
    free(p.excluded_by);
    return st;
}
