/* The locale of one thread, which its pool inherits. What enters one returns what
 * trk_leave_locale takes. */
#ifndef TRK_BASE_LOCALE_H
#define TRK_BASE_LOCALE_H

#include <locale.h>

static inline locale_t trk_enter_locale(int categories, const char *name)
{
    locale_t wanted = newlocale(categories, name, (locale_t)0);

    return wanted ? uselocale(wanted) : (locale_t)0;
}

/* printf, strtod, strcasecmp, fnmatch and yajl all follow the locale, so every public function that
 * may reach one of them calls this. "C" is built in and costs no allocation. */
static inline locale_t trk_enter_c_locale(void)
{
    return trk_enter_locale(LC_ALL_MASK, "C");
}

/* libarchive converts names through the locale. In "C" it refuses any that is not ASCII. */
static inline locale_t trk_enter_utf8(void)
{
    return trk_enter_locale(LC_CTYPE_MASK, "C.UTF-8");
}

static inline void trk_leave_locale(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}

#endif
