/* Options by name. A format or a filter declares those that it takes, and the commands build their
 * parser and their help from the declarations. */
#ifndef TRK_STREAM_SETTINGS_H
#define TRK_STREAM_SETTINGS_H

#include "lib/base/vec.h"

/* A list of these ends with a NULL name. */
typedef struct {
    const char *name;     /* without the dashes */
    const char *argument; /* its name in the help, or NULL for a switch */
    const char *help;     /* one line */
    char letter;          /* of the short form, or 0 */
} trk_option;

typedef struct {
    const char *name, *value; /* borrowed; a switch has the value "" */
} trk_setting;

/* In the order given. */
typedef TRK_VEC(trk_setting) trk_settings;

/* The last value of an option, or NULL. */
const char *trk_settings_get(const trk_settings *settings, const char *name);

/* Each value of an option in turn, then NULL. *position starts as 0. */
const char *trk_settings_next(const trk_settings *settings, const char *name, size_t *position);

/* The option of that name in a list, which may be NULL; or NULL. */
const trk_option *trk_option_find(const trk_option *options, const char *name);

#endif
