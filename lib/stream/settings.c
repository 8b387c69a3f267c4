#include "lib/stream/settings.h"

#include <inttypes.h>
#include <strings.h>

#include "lib/base/number.h"

bool trk_number_setting(trk_setting *setting)
{
    const char *at = setting->text;

    return trk_parse_u64(&at, &setting->number) && !*at;
}

bool trk_size_setting(trk_setting *setting)
{
    return trk_parse_size(setting->text, &setting->number);
}

bool trk_choice_setting(trk_setting *setting)
{
    setting->number = 0;
    for (const char *word = setting->option->argument; *word; setting->number++) {
        size_t len = strcspn(word, "|");
        if (strncasecmp(word, setting->text, len) == 0 && !setting->text[len])
            return true;
        word += len + (word[len] == '|');
    }
    return false;
}

static bool duration_setting(trk_setting *setting)
{
    const char *at = setting->text;

    return trk_parse_seconds(&at, &setting->time.amount) && !*at;
}

const trk_option_type trk_any_number = { trk_number_setting, "a number", 0, 0 };
const trk_option_type trk_any_duration = { duration_setting, "a time such as 10us", 0, 0 };

trk_status trk_settings_parse(trk_settings *settings, trk_error *err)
{
    for (size_t i = 0; i < settings->count; i++) {
        trk_setting *setting = &settings->items[i];
        const trk_option_type *type = setting->option->type;
        if (!type || (type->parse(setting) && setting->number >= type->least &&
                      (!type->most || setting->number <= type->most)))
            continue;
        trk_error_set(err, TRK_E_USAGE, "--%s '%s': expected %s", setting->option->name,
                      setting->text, type->expected ? type->expected : "a number");
        if (!type->expected)
            trk_error_append(err, " from %" PRIu64 " to %" PRIu64, type->least, type->most);
        return TRK_ERROR;
    }
    return TRK_OK;
}

const trk_setting *trk_settings_next(const trk_settings *settings, const char *name,
                                     const trk_setting *previous)
{
    for (size_t i = previous ? (size_t)(previous - settings->items) + 1 : 0; i < settings->count;
         i++)
        if (strcmp(settings->items[i].option->name, name) == 0)
            return &settings->items[i];
    return NULL;
}

trk_setting trk_settings_last(const trk_settings *settings, const char *name)
{
    trk_setting last = { 0 };

    TRK_EACH_SETTING(setting, settings, name)
        last = *setting;
    return last;
}

uint64_t trk_settings_number(const trk_settings *settings, const char *name, uint64_t usual)
{
    trk_setting last = trk_settings_last(settings, name);

    return last.text ? last.number : usual;
}

const trk_option *trk_option_find(const trk_option *options, const char *name)
{
    for (; options && options->name; options++)
        if (strcmp(options->name, name) == 0)
            return options;
    return NULL;
}
