/* libarchive converts names through the locale. In "C" it refuses any that is not ASCII. */
#ifndef TRK_IO_BUNDLE_LOCALE_H
#define TRK_IO_BUNDLE_LOCALE_H

#include <locale.h>

/* Switches this thread to UTF-8, if the system has it, and returns what it used before. */
static inline locale_t trk_enter_utf8(void)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);

    return utf8 ? uselocale(utf8) : (locale_t)0;
}

static inline void trk_leave_utf8(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}

#endif
