/* Options by name. A format or a filter declares those that it takes, and the commands build their
 * parser and their help from the declarations. Each value is parsed once, before the work. */
#ifndef TRK_STREAM_SETTINGS_H
#define TRK_STREAM_SETTINGS_H

#include "lib/base/error.h"
#include "lib/base/vec.h"
#include "lib/model/time.h"

typedef struct trk_setting trk_setting;

typedef struct {
    bool (*parse)(trk_setting *setting); /* false if its text is not of this type */
    const char *expected; /* ends "expected" in that error; NULL to state the range */
    uint64_t least, most; /* of a number or a size; a `most` of 0 is no limit */
} trk_option_type;

/* A list of these ends with a NULL name. */
typedef struct {
    const char *name;            /* without the dashes */
    const char *argument;        /* its name in the help, or NULL for a switch */
    const char *help;            /* one line */
    const trk_option_type *type; /* or NULL for a switch or any text */
} trk_option;

/* A time as a user types it: 1.5s, 10%, -2s, -10% or @TICKS. */
typedef struct {
    enum { TRK_NO_TIME, TRK_IN_SECONDS, TRK_IN_PERCENT, TRK_IN_TICKS } unit;
    bool negative;
    trk_decimal amount;
} trk_time_value;

struct trk_setting {
    const trk_option *option;
    const char *text;    /* borrowed; "" for a switch */
    uint64_t number;     /* also a size in bytes, or the position of a choice */
    trk_time_value time; /* or the start of a range */
    trk_time_value until;
};

/* In the order given. */
typedef TRK_VEC(trk_setting) trk_settings;

/* The `parse` of the usual types. A choice is one of the words in an argument such as "a|b". */
bool trk_number_setting(trk_setting *setting);
bool trk_size_setting(trk_setting *setting);
bool trk_choice_setting(trk_setting *setting);

extern const trk_option_type trk_any_number, trk_any_duration;

/* Gives all settings their typed values. */
trk_status trk_settings_parse(trk_settings *settings, trk_error *err);

/* The last setting of an option. If it is not given, that is a zeroed one. */
trk_setting trk_settings_last(const trk_settings *settings, const char *name);

static inline const char *trk_settings_get(const trk_settings *settings, const char *name)
{
    return trk_settings_last(settings, name).text;
}

/* The number of that setting, or `usual` if the option is not given. */
uint64_t trk_settings_number(const trk_settings *settings, const char *name, uint64_t usual);

/* The setting of an option that follows `previous`, which is NULL at first; or NULL. */
const trk_setting *trk_settings_next(const trk_settings *settings, const char *name,
                                     const trk_setting *previous);

#define TRK_EACH_SETTING(setting, settings, name) \
    for (const trk_setting *setting = NULL; (setting = trk_settings_next(settings, name, setting));)

/* The option of that name in a list, which may be NULL; or NULL. */
const trk_option *trk_option_find(const trk_option *options, const char *name);

#endif
