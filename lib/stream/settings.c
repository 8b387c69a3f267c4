#include "lib/stream/settings.h"

#include <string.h>

const char *trk_settings_next(const trk_settings *settings, const char *name, size_t *position)
{
    while (*position < settings->count) {
        const trk_setting *setting = &settings->items[(*position)++];
        if (strcmp(setting->name, name) == 0)
            return setting->value;
    }
    return NULL;
}

const char *trk_settings_get(const trk_settings *settings, const char *name)
{
    const char *last = NULL;
    size_t position = 0;

    for (const char *value; (value = trk_settings_next(settings, name, &position));)
        last = value;
    return last;
}

const trk_option *trk_option_find(const trk_option *options, const char *name)
{
    for (; options && options->name; options++)
        if (strcmp(options->name, name) == 0)
            return options;
    return NULL;
}
