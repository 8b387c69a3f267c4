/* One object of a file, as the parser hands it over. */
#ifndef TRK_CHROME_OBJECT_H
#define TRK_CHROME_OBJECT_H

#include "formats/chrome/chrome.h"

typedef enum {
    CHROME_EVENT,
    CHROME_DEFINITION,
    CHROME_SAMPLE,
    CHROME_FRAME, /* of "stackFrames", with its key as CHROME_ID */
    CHROME_KEY    /* any other member of the file's object, as the last of the values */
} chrome_object_kind;

/* Those from CHROME_ID on are among the values too. */
/* clang-format off */
typedef enum {
    CHROME_PH, CHROME_NAME, CHROME_CAT, CHROME_PID, CHROME_TID, CHROME_TS, CHROME_DUR, CHROME_ID,
    CHROME_MEMBER_COUNT
} chrome_member;
/* clang-format on */

/* CHROME_OTHER is true, false, an object or an array, as JSON. CHROME_TOO_LARGE has no text. */
typedef enum {
    CHROME_NULL,
    CHROME_NUMBER,
    CHROME_STRING,
    CHROME_OTHER,
    CHROME_TOO_LARGE
} chrome_type;

/* OTF2 cannot hold a much longer string. */
#define CHROME_LARGEST_KEY (8 * TRK_MIB)

/* An item is a scalar directly inside the array or the object that follows the items. That of an
 * array has the array's key. Members have items, and so do the arguments of a file with
 * definitions. */
typedef enum { CHROME_ARGUMENT, CHROME_MEMBER, CHROME_ITEM } chrome_place;

/* Both texts are terminated. A number keeps its digits. */
typedef struct {
    const char *key, *text;
    chrome_type type;
    chrome_place place;
} chrome_value;

typedef struct {
    chrome_object_kind kind;
    bool is_empty;
    uint64_t offset; /* in the file */
    /* The text of a string or a number, which producers mix freely; or NULL. */
    const char *members[CHROME_MEMBER_COUNT];
    const chrome_value *values;
    size_t value_count;
} chrome_object;

static inline const char *trk_chrome_member(const chrome_object *object, chrome_member which,
                                            const char *otherwise)
{
    return object->members[which] ? object->members[which] : otherwise;
}

/* The first value with this place and key, or NULL. */
static inline const chrome_value *trk_chrome_find(const chrome_object *object, chrome_place place,
                                                  const char *key)
{
    for (size_t i = 0; i < object->value_count; i++)
        if (object->values[i].place == place && strcmp(object->values[i].key, key) == 0)
            return &object->values[i];
    return NULL;
}

/* Its text, or NULL if it is missing, null or empty. */
static inline const char *trk_chrome_text(const chrome_object *object, chrome_place place,
                                          const char *key)
{
    const chrome_value *value = trk_chrome_find(object, place, key);

    return value && value->type != CHROME_NULL && *value->text ? value->text : NULL;
}

typedef trk_status chrome_handler(void *self, const chrome_object *object, trk_error *err);

/* read_pieces.c: hands over all objects in the order of the file. A salvage drops the events that
 * are no JSON, and those in which the handler finds damage. */
trk_status trk_chrome_read_objects(trk_context *ctx, trk_source *source, chrome_handler *handler,
                                   void *self, trk_error *err);

#endif
