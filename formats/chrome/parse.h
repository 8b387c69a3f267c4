/* Turns bytes into objects, which wait in the parser until they are taken. */
#ifndef TRK_CHROME_PARSE_H
#define TRK_CHROME_PARSE_H

#include "formats/chrome/object.h"

/* The container that the parser is in, apart from those that it skips or copies. */
typedef enum {
    CHROME_OUTSIDE,
    CHROME_IN_FILE,
    CHROME_IN_LIST,
    CHROME_IN_OBJECT,
    CHROME_IN_ARGS
} chrome_container;

/* What is known about the file so far. */
typedef struct {
    const char *name;
    bool bare, has_events, has_definitions;
} chrome_shape;

/* Texts are offsets from the object's first text, since their buffer moves. 0 is none. */
typedef struct {
    size_t key, text;
    chrome_type type;
    chrome_place place;
} chrome_stored_value;

typedef struct {
    chrome_object_kind kind;
    bool is_empty;
    uint64_t offset;
    size_t first_text, first_value, value_count, members[CHROME_MEMBER_COUNT];
} chrome_stored_object;

/* A zeroed one has to be started. */
typedef struct {
    chrome_shape shape;
    chrome_container container;
    chrome_object_kind list;     /* of the objects in the list */
    chrome_stored_object object; /* the latest */
    uint64_t object_end;         /* the offset behind the latest whole object */
    trk_error error;             /* once it has failed */
    uint64_t error_offset;

    struct yajl_handle_t *yajl;
    uint64_t offset; /* of the bytes that it is parsing */
    const char *bytes;
    size_t size;
    unsigned member; /* what the last key announced */
    size_t key, item_key;
    uint64_t skipping, copying; /* the depth within such a value */
    bool has_items;
    trk_buf texts, copy, scratch, outer_key;
    TRK_VEC(chrome_stored_object) objects;
    TRK_VEC(chrome_stored_value) values;
    size_t taken;
    TRK_VEC(chrome_value) taken_values;
} chrome_parser;

/* Starts anew: at the start of the file, or before an event if the shape has events. */
void trk_chrome_parser_start(chrome_parser *p, chrome_shape shape);

/* Takes the next bytes, which lie at that offset, unless it has failed. */
void trk_chrome_parse(chrome_parser *p, const char *bytes, size_t size, uint64_t offset);

/* Stores the next whole object, which holds until the next call. False if there is none. */
bool trk_chrome_take_object(chrome_parser *p, chrome_object *object);

void trk_chrome_parser_free(chrome_parser *p);

#endif
