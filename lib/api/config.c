#include "lib/api/config.h"

/* Those of tfilter's options that no filter or format declares, and that a library has use for. */
static const trk_option general_options[] = {
    { "from", "FORMAT", "", 0 }, { "to", "FORMAT", "", 0 },   { "force", NULL, "", 0 },
    { "strict", NULL, "", 0 },   { "level", "N", "", 0 },     { "salvage", NULL, "", 0 },
    { "jobs", "N", "", 0 },      { "memory", "SIZE", "", 0 }, { 0 },
};

trk_status trk_config_new(trk_config **out, trk_error *err)
{
    *out = calloc(1, sizeof **out);
    return *out ? TRK_OK : trk_fail_memory(err);
}

void trk_config_clear(trk_config *config)
{
    trk_vec_free(&config->settings);
    trk_vec_free(&config->stages);
    trk_arena_free(&config->values);
}

void trk_config_free(trk_config *config)
{
    if (config)
        trk_config_clear(config);
    free(config);
}

static const trk_option *find_option(const char *name)
{
    const trk_option *found = trk_option_find(general_options, name);

    for (const trk_filter *const *filter = trk_filters; *filter && !found; filter++)
        found = trk_option_find((*filter)->options, name);
    for (const trk_format *const *format = trk_formats; *format && !found; format++)
        found = trk_option_find((*format)->options, name);
    return found;
}

static trk_status add_setting(trk_config *config, const char *name, const char *value,
                              trk_error *err)
{
    trk_setting setting = { name, trk_arena_string(&config->values, value) };

    return setting.value && trk_vec_push(&config->settings, setting) ? TRK_OK
                                                                     : trk_fail_memory(err);
}

static trk_status set_option(trk_config *config, const char *name, const char *value,
                             trk_error *err)
{
    const trk_option *option = find_option(name);

    if (!option)
        return trk_fail(err, TRK_E_USAGE, "unknown option '%s'; see %s", name,
                        *name == '-' ? "tfilter(1), and leave out the dashes" : "tfilter(1)");
    if (!option->argument != !value)
        return trk_fail(err, TRK_E_USAGE, "the option '%s' %s", name,
                        value ? "takes no value; give NULL" : "needs a value");
    return add_setting(config, option->name, value ? value : "", err);
}

static bool is_sound(const trk_config *config)
{
    return config && config->mistake.code == TRK_E_NONE;
}

void trk_config_set(trk_config *config, const char *option, const char *value)
{
    if (is_sound(config))
        set_option(config, option ? option : "", value, &config->mistake);
}

static bool is_named(const char *word, size_t len, const char *name)
{
    return strlen(name) == len && memcmp(word, name, len) == 0;
}

static trk_status add_kinds(const char *word, size_t len, bool *set, trk_error *err)
{
    unsigned classes = 0;
    bool known = false;

    for (unsigned bit = 0; bit < TRK_CLASS_COUNT; bit++)
        classes |= (unsigned)is_named(word, len, trk_class_names[bit]) << bit;
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (trk_event_schema[kind].classes & classes ||
            is_named(word, len, trk_event_schema[kind].name))
            known = set[kind] = true;
    return known ? TRK_OK
                 : trk_fail(err, TRK_E_USAGE,
                            "stage: '%.*s' is not a class or kind of event; see tfilter(1)",
                            (int)TRK_MIN(len, 64), word);
}

static trk_status add_stage(trk_config *config, const char *kinds, trk_user_stage stage,
                            trk_error *err)
{
    if (!stage.call)
        return trk_fail(err, TRK_E_USAGE, "stage: the function is NULL");
    memset(stage.sees, !kinds, sizeof stage.sees);
    for (const char *at = kinds; at;) {
        size_t len = strcspn(at, ", ");
        TRK_TRY(add_kinds(at, len, stage.sees, err));
        at = at[len] ? at + len + strspn(at + len, ", ") : NULL;
    }
    return trk_vec_push(&config->stages, stage) ? TRK_OK : trk_fail_memory(err);
}

void trk_config_add_stage(trk_config *config, const char *kinds, trk_stage_fn *stage, void *self)
{
    if (is_sound(config))
        add_stage(config, kinds, (trk_user_stage){ .call = stage, .self = self }, &config->mistake);
}

void trk_config_on_note(trk_config *config, trk_note_fn *note, void *self)
{
    if (config) {
        config->note = note;
        config->note_self = self;
    }
}

trk_status trk_config_copy(trk_config *to, const trk_config *from, trk_error *err)
{
    if (!from)
        return TRK_OK;
    if (!is_sound(from)) {
        *err = from->mistake;
        return TRK_ERROR;
    }
    trk_config_on_note(to, from->note, from->note_self);
    for (size_t i = 0; i < from->settings.count; i++)
        TRK_TRY(add_setting(to, from->settings.items[i].name, from->settings.items[i].value, err));
    for (size_t i = 0; i < from->stages.count; i++)
        if (!trk_vec_push(&to->stages, from->stages.items[i]))
            return trk_fail_memory(err);
    return TRK_OK;
}
