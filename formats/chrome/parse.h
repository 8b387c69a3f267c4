/* Hands over the objects of a file's arrays of events and definitions, one at a time. */
#ifndef TRK_CHROME_PARSE_H
#define TRK_CHROME_PARSE_H

#include "formats/chrome/chrome.h"

/* clang-format off */
typedef enum {
    CHROME_PH, CHROME_NAME, CHROME_CAT, CHROME_PID, CHROME_TID, CHROME_TS, CHROME_DUR, CHROME_ID,
    CHROME_SCOPE, CHROME_SORT_INDEX, CHROME_LOCAL_ID, CHROME_GLOBAL_ID, CHROME_MEMBER_COUNT
} chrome_member;
/* clang-format on */

/* CHROME_OTHER is true, false, an object or an array, as JSON. */
typedef enum { CHROME_NULL, CHROME_NUMBER, CHROME_STRING, CHROME_OTHER } chrome_type;

/* Both texts are terminated. A number keeps its digits. */
typedef struct {
    const char *key, *text;
    chrome_type type;
} chrome_arg;

typedef struct {
    bool is_definition;
    bool is_empty;
    uint64_t offset; /* in the file */
    /* The text of a string or a number, which producers mix freely; or NULL. */
    const char *members[CHROME_MEMBER_COUNT];
    /* In a file with definitions, an array is a run of arguments with the same key. */
    const chrome_arg *args;
    size_t arg_count;
} chrome_object;

static inline const char *trk_chrome_member(const chrome_object *object, chrome_member which,
                                            const char *otherwise)
{
    return object->members[which] ? object->members[which] : otherwise;
}

typedef trk_status chrome_handler(void *self, const chrome_object *object, trk_error *err);

trk_status trk_chrome_parse(trk_source *source, chrome_handler *handler, void *self,
                            trk_error *err);

#endif
