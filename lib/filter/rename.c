/* --demangle, --short-names and --rename, which change the names of regions in this order. */
#include <regex.h>

#include "lib/filter/filter.h"

/* Of the Itanium C++ ABI. The C++ runtime has it, but no header for C. */
char *demangle_symbol(const char *symbol, char *buffer, size_t *size,
                      int *status) __asm__("__cxa_demangle");

static const char word_bytes[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$";

static bool is_word_byte(char c)
{
    return c && (c & 0x80 || strchr(word_bytes, c));
}

/* Adds the new name for an old one. `how` is the edit's own. */
typedef void name_edit(trk_buf *out, const char *name, const void *how);

/* A symbol may be a part of a name, as in "_Z1fv@plt" or "launch _Z6kernelPf". */
static void demangle(trk_buf *out, const char *name, const void *how)
{
    (void)how;
    while (*name) {
        size_t len = TRK_MAX(strspn(name, word_bytes), 1);
        char *symbol = NULL, *plain = NULL;
        int status = 0;
        if (strncmp(name, "_Z", 2) == 0 && (symbol = strndup(name, len)))
            plain = demangle_symbol(symbol, NULL, NULL, &status);
        out->failed |= strncmp(name, "_Z", 2) == 0 && (!symbol || status == -1);
        trk_buf_add(out, plain ? plain : name, plain ? strlen(plain) : len);
        name += len;
        free(symbol);
        free(plain);
    }
}

/* The length of the word "operator" with its symbol, if that stands at this place of a name. */
static size_t operator_length(const char *name, const char *at)
{
    static const char *const symbols[] = { "()", "<=>", "<<=", "<<", "<=", "<",
                                           "->", ">>=", ">>",  ">=", ">" };
    const size_t word = strlen("operator");

    if (strncmp(at, "operator", word) != 0 || (at > name && is_word_byte(at[-1])))
        return 0;
    for (size_t i = 0; i < TRK_COUNT(symbols); i++)
        if (strncmp(at + word, symbols[i], strlen(symbols[i])) == 0)
            return word + strlen(symbols[i]);
    return word + strspn(at + word, "+-*/%^&|~!=,[]");
}

/* What follows the list that opens here, or NULL if it never closes. Between parentheses, angle
 * brackets may be comparisons. */
static const char *after_list(const char *name, const char *at)
{
    size_t angles = 0, parentheses = 0;

    do {
        size_t skipped = operator_length(name, at);
        if (!*at || (*at == ')' && !parentheses))
            return NULL;
        if (*at == '(' || *at == ')')
            parentheses += *at == '(' ? 1 : SIZE_MAX;
        else if (!parentheses && (*at == '<' || (*at == '>' && at[-1] != '-')))
            angles += *at == '<' ? 1 : SIZE_MAX;
        at += TRK_MAX(skipped, 1);
    } while (angles || parentheses);
    return at;
}

/* What belongs to a list of parameters: " const", and the template arguments that GCC adds. */
static const char *after_qualifiers(const char *at)
{
    static const char *const qualifiers[] = { " const", " volatile", " &&", " &", " noexcept" };

    for (size_t i = 0; i < TRK_COUNT(qualifiers); i++) {
        size_t len = strlen(qualifiers[i]);
        if (strncmp(at, qualifiers[i], len) == 0 && !is_word_byte(at[len]))
            at += len;
    }
    return strncmp(at, " [with ", strlen(" [with ")) == 0 && strchr(at, ']') ? strrchr(at, ']') + 1
                                                                             : at;
}

/* A list follows a name directly. So "(anonymous namespace)" and "<idle> (0)" stay. */
static void shorten(trk_buf *out, const char *name, const void *how)
{
    bool after_name = false, balanced = true;

    (void)how;
    for (const char *at = name; *at;) {
        if (balanced && after_name && (*at == '<' || *at == '(')) {
            const char *end = after_list(name, at);
            if ((balanced = end))
                at = *at == '(' ? after_qualifiers(end) : end;
            continue;
        }

        size_t operator_len = operator_length(name, at), len = TRK_MAX(operator_len, 1);
        after_name = operator_len || is_word_byte(*at) || *at == ']';
        trk_buf_add(out, at, len);
        at += len;
        at += operator_len && strncmp(at, " <", 2) == 0; /* as in "operator<< <int>" */
    }
}

typedef struct {
    regex_t pattern;
    const char *replacement;
    bool everywhere;
} substitution;

enum { GROUPS = 10 };

static void add_replacement(trk_buf *out, const char *at, const char *text,
                            const regmatch_t *groups)
{
    for (; *at; at++) {
        bool escaped = *at == '\\' && at[1];
        at += escaped;
        if (escaped ? *at < '0' || *at > '9' : *at != '&') {
            trk_buf_char(out, *at);
            continue;
        }

        regmatch_t group = groups[escaped ? *at - '0' : 0];
        if (group.rm_so >= 0)
            trk_buf_add(out, text + group.rm_so, (size_t)(group.rm_eo - group.rm_so));
    }
}

/* The pattern sees what comes before `at`, so that it can tell where a word starts. */
static bool search_from(const substitution *s, const char *name, const char *at, regmatch_t *groups)
{
    *groups = (regmatch_t){ (regoff_t)(at - name), (regoff_t)strlen(name) };
    return regexec(&s->pattern, name, GROUPS, groups, REG_STARTEND) == 0;
}

/* As in sed, an empty match right after another one does not count. */
static void substitute(trk_buf *out, const char *name, const void *how)
{
    const substitution *s = how;
    regmatch_t groups[GROUPS];
    const char *at = name;
    ptrdiff_t matched_to = -1;

    while (search_from(s, name, at, groups)) {
        trk_buf_add(out, at, (size_t)(name + groups->rm_so - at));
        if (groups->rm_eo != matched_to)
            add_replacement(out, s->replacement, name, groups);
        matched_to = groups->rm_eo;
        at = name + matched_to;
        if (!s->everywhere || !*at)
            break;
        if (groups->rm_so == groups->rm_eo) {
            do
                trk_buf_char(out, *at++);
            while ((*at & 0xc0) == 0x80);
        }
    }
    trk_buf_text(out, at);
}

/* Returns how many names change. A region without a canonical name keeps its old name as that. */
static uint32_t edit_names(trk_defs *defs, name_edit *edit, const void *how)
{
    trk_buf name = { 0 };
    uint32_t changed = 0;

    for (uint32_t region = 0; region < trk_defs_count(defs, TRK_REGIONS); region++) {
        uint64_t *words = defs->tables[TRK_REGIONS].items[region].words;
        const char *old = trk_defs_string(defs, words[TRK_REGION_NAME]);
        if (!old)
            continue;
        name.len = 0;
        edit(&name, old, how);
        if (strcmp(trk_buf_string(&name), old) == 0)
            continue;
        if (!*trk_name_or_empty(defs, TRK_STRINGS, words[TRK_REGION_CANONICAL]))
            words[TRK_REGION_CANONICAL] = words[TRK_REGION_NAME];
        words[TRK_REGION_NAME] = trk_defs_add_string(defs, trk_buf_string(&name));
        changed++;
    }
    defs->failed |= name.failed;
    trk_buf_free(&name);
    return changed;
}

/* Ends the part that starts at `at` in place, and returns the next, or NULL if it has no end. An
 * escaped delimiter loses its backslash, unless the part would give it a meaning then. */
static char *end_part(char *at, char delimiter, const char *special)
{
    char *to = at;

    for (; *at != delimiter; *to++ = *at++) {
        if (!*at)
            return NULL;
        if (*at == '\\' && at[1] == delimiter && !strchr(special, delimiter))
            at++;
        else if (*at == '\\' && at[1])
            *to++ = *at++;
    }
    *to = '\0';
    return at + 1;
}

static size_t highest_group(const char *replacement)
{
    size_t highest = 0;

    for (const char *at = replacement; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (at[1] >= '0' && at[1] <= '9')
            highest = TRK_MAX(highest, (size_t)(at[1] - '0'));
    return highest;
}

/* `parts` is a copy of the text to work in. */
static trk_status apply_rule(trk_stage *stage, const char *text, char *parts, trk_error *err)
{
    bool starts = text[0] == 's' && text[1] && text[1] != '\\' && !is_word_byte(text[1]);
    char *replacement = starts ? end_part(parts + 2, text[1], ".[]()*+?{}|^$") : NULL;
    char *flags = replacement ? end_part(replacement, text[1], "&") : NULL;

    if (!flags || !parts[2] || flags[strspn(flags, "gi")])
        return trk_fail(err, TRK_E_USAGE,
                        "--rename '%s': expected s/PATTERN/TEXT/, and then g, i or nothing", text);

    substitution s = { .replacement = replacement, .everywhere = strchr(flags, 'g') };
    int fault = regcomp(&s.pattern, parts + 2, REG_EXTENDED | (strchr(flags, 'i') ? REG_ICASE : 0));
    if (fault) {
        char cause[100];
        regerror(fault, &s.pattern, cause, sizeof cause);
        return trk_fail(err, TRK_E_USAGE, "--rename '%s': %s", text, cause);
    }

    trk_status st = TRK_OK;
    if (highest_group(replacement) > s.pattern.re_nsub)
        st = trk_fail(err, TRK_E_USAGE,
                      "--rename '%s': the pattern has no group %zu; write a group as (...)", text,
                      highest_group(replacement));
    else if (edit_names(stage->defs, substitute, &s) == 0)
        trk_note(stage->ctx, "--rename '%s' changes no region", text);
    regfree(&s.pattern);
    return st;
}

static trk_status rename_prepare(trk_stage *stage, trk_error *err)
{
    const trk_settings *settings = &stage->ctx->settings;
    bool shortens = trk_settings_get(settings, "short-names");

    TRK_TRY(trk_stage_copy_defs(stage, err));
    if (shortens || trk_settings_get(settings, "demangle"))
        edit_names(stage->defs, demangle, NULL);
    if (shortens)
        edit_names(stage->defs, shorten, NULL);
    TRK_EACH_SETTING(rule, settings, "rename") {
        char *parts = strdup(rule->text);
        trk_status st = parts ? apply_rule(stage, rule->text, parts, err) : trk_fail_memory(err);
        free(parts);
        TRK_TRY(st);
    }
    return TRK_OK;
}

static trk_status add_rename(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(trk_stage), .prepare = rename_prepare };

    return trk_pipeline_add(filtering->pipeline, &ops, NULL, err);
}

static const trk_option options[] = {
    { "demangle", NULL, "turn C++ symbols in the names of regions into plain names", 0 },
    { "short-names", NULL, "demangle, and drop template and parameter lists", 0 },
    { "rename", "s/RE/TEXT/", "change the names of regions, as sed -E does", 0 },
    { 0 },
};

const trk_filter trk_filter_rename = { "", options, add_rename };
