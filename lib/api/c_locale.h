/* printf, strtod, strcasecmp, fnmatch and yajl all follow the locale. So every public function that
 * may reach one of them changes to "C" for its thread, and the workers inherit that. */
#ifndef TRK_API_C_LOCALE_H
#define TRK_API_C_LOCALE_H

#include <locale.h>

/* Returns what trk_leave_locale takes. "C" is built in, so this costs no allocation. */
static inline locale_t trk_enter_c_locale(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);

    return plain ? uselocale(plain) : (locale_t)0;
}

static inline void trk_leave_locale(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}

#endif
