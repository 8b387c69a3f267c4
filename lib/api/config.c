#include "lib/api/config.h"

static const trk_option_type threads = { trk_number_setting, "a number of threads, from 1", 1, 0 };
static const trk_option_type budget = { trk_size_setting, "a size from 1M, such as 2G",
                                        TRK_LEAST_MEMORY, 0 };

const trk_option trk_output_options[] = {
    { "to", "FORMAT", "write this format, whatever the name (default: text)", 0 },
    { "force", NULL, "replace an existing trace", 0 },
    { "strict", NULL, "fail if the output cannot hold all of the input", 0 },
    { "level", "N", "how hard to compress", &trk_any_number },
    { 0 },
};

const trk_option trk_general_options[] = {
    { "from", "FORMAT", "read this format, whatever the content", 0 },
    { "salvage", NULL, "read past damage, and repair what is left", 0 },
    { "jobs", "N", "use N threads (default: the CPUs available)", &threads },
    { "memory", "SIZE", "the budget for buffers (default: 512M)", &budget },
    { 0 },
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

const trk_option *trk_find_option(const char *name)
{
    const trk_option *found = trk_option_find(trk_general_options, name);

    found = found ? found : trk_option_find(trk_output_options, name);
    for (unsigned i = 0; i < TRK_FILTER_COUNT && !found; i++)
        found = trk_option_find(trk_filters[i]->options, name);
    for (const trk_format *const *format = trk_formats; *format && !found; format++)
        found = trk_option_find((*format)->options, name);
    return found;
}

static trk_status add_setting(trk_config *config, const trk_option *option, const char *text,
                              trk_error *err)
{
    trk_setting setting = { option, .text = trk_arena_string(&config->values, text) };

    return setting.text && trk_vec_push(&config->settings, setting) ? TRK_OK : trk_fail_memory(err);
}

static bool is_sound(const trk_config *config)
{
    return config && config->mistake.code == TRK_E_NONE;
}

void trk_config_set(trk_config *config, const char *option, const char *value)
{
    const char *name = option ? option : "";
    const trk_option *found = trk_find_option(name);

    if (!is_sound(config))
        return;
    if (!found)
        trk_error_set(&config->mistake, TRK_E_USAGE, "unknown option '%s'; see tfilter(1)%s", name,
                      *name == '-' ? ", and leave out the dashes" : "");
    else if (!found->argument != !value)
        trk_error_set(&config->mistake, TRK_E_USAGE, "the option '%s' %s", name,
                      value ? "takes no value; give NULL" : "needs a value");
    else
        add_setting(config, found, value ? value : "", &config->mistake);
}

static trk_status add_stage(trk_config *config, const char *kinds, trk_user_stage stage,
                            trk_error *err)
{
    if (!stage.call)
        return trk_fail(err, TRK_E_USAGE, "stage: the function is NULL");
    memset(stage.sees, !kinds, sizeof stage.sees);
    if (kinds)
        TRK_TRY(trk_parse_kinds("stage", kinds, stage.sees, err));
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
    TRK_TRY(trk_error_repeat(&from->mistake, TRK_OK, err));
    trk_config_on_note(to, from->note, from->note_self);
    for (size_t i = 0; i < from->settings.count; i++)
        TRK_TRY(add_setting(to, from->settings.items[i].option, from->settings.items[i].text, err));
    for (size_t i = 0; i < from->stages.count; i++)
        if (!trk_vec_push(&to->stages, from->stages.items[i]))
            return trk_fail_memory(err);
    return TRK_OK;
}
