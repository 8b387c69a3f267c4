#include "formats/chrome/parse.h"

#if TRK_WITH_YAJL

#include <yajl/yajl_parse.h>

#include "lib/base/json.h"

/* What a key announces, if it is no chrome_member. */
enum {
    KEY_OTHER = CHROME_MEMBER_COUNT,
    KEY_ARGS,
    KEY_EVENTS,
    KEY_DEFINITIONS,
    KEY_SAMPLES,
    KEY_FRAMES
};

static uint64_t offset_of(const chrome_parser *p)
{
    return p->offset + yajl_get_bytes_consumed(p->yajl);
}

static int refuse(chrome_parser *p, const char *what)
{
    trk_error_place(&p->error, TRK_E_CORRUPT, p->shape.name, "byte", offset_of(p), "%s", what);
    return 0;
}

/* Adds a terminated copy. The model's strings cannot hold a zero byte. */
static void add_string(trk_buf *buf, const char *text, size_t len)
{
    for (const char *zero; (zero = memchr(text, 0, len)); text = zero + 1) {
        trk_buf_add(buf, text, (size_t)(zero - text));
        trk_buf_text(buf, "\xef\xbf\xbd");
        len -= (size_t)(zero - text) + 1;
    }
    trk_buf_add(buf, text, len);
    trk_buf_char(buf, '\0');
}

/* Most texts are a few bytes of the piece that is being parsed. Those have no escapes, and so no
 * zero byte, and one move of a fixed size copies them. */
static inline size_t keep(chrome_parser *p, const char *text, size_t len)
{
    enum { SHORT = 32 };
    size_t offset = p->texts.len - p->object.first_text;
    uintptr_t position = (uintptr_t)text - (uintptr_t)p->bytes;
    char *at = len < SHORT && position < p->size && p->size - position >= SHORT
                   ? trk_buf_room(&p->texts, SHORT)
                   : NULL;

    if (!at) {
        add_string(&p->texts, text, len);
        return offset;
    }
    memcpy(at, p->bytes + position, SHORT);
    at[len] = '\0';
    trk_buf_commit(&p->texts, at + len + 1);
    return offset;
}

static void add_value(chrome_parser *p, size_t key, size_t text, chrome_type type,
                      chrome_place place)
{
    p->texts.failed |= !trk_vec_push(&p->values, (chrome_stored_value){ key, text, type, place });
}

static chrome_place place_of(const chrome_parser *p)
{
    return p->container == CHROME_IN_ARGS ? CHROME_ARGUMENT : CHROME_MEMBER;
}

static void begin_object(chrome_parser *p, chrome_object_kind kind)
{
    p->object = (chrome_stored_object){ .kind = kind,
                                        .is_empty = true,
                                        .offset = offset_of(p) - 1,
                                        .first_text = p->texts.len,
                                        .first_value = p->values.count };
    trk_buf_char(&p->texts, '\0');
    if (kind == CHROME_KEY || kind == CHROME_FRAME)
        p->key = p->object.members[CHROME_ID] = keep(p, p->outer_key.data, p->outer_key.len);
}

static int end_object(chrome_parser *p)
{
    p->object.value_count = p->values.count - p->object.first_value;
    p->object_end = offset_of(p);
    if (p->texts.failed || p->outer_key.failed || !trk_vec_push(&p->objects, p->object))
        return trk_fail_memory(&p->error) == TRK_OK;
    return 1;
}

/* Adds a token to the JSON of a nested value, with a comma after it. */
static void copy_token(chrome_parser *p, const char *text, size_t len, chrome_type type)
{
    if (type == CHROME_STRING) {
        p->scratch.len = 0;
        add_string(&p->scratch, text, len);
        trk_json_string(&p->copy, trk_buf_string(&p->scratch));
        p->copy.failed |= p->scratch.failed;
    } else {
        trk_buf_add(&p->copy, text, len);
    }
    trk_buf_char(&p->copy, ',');
}

static void replace_comma(chrome_parser *p, char by)
{
    p->copy.len -= !p->copy.failed && p->copy.data[p->copy.len - 1] == ',';
    trk_buf_char(&p->copy, by);
}

static bool is_too_large(const chrome_parser *p, size_t size)
{
    return p->container == CHROME_IN_FILE && size > CHROME_LARGEST_KEY;
}

/* A value of a member, of an argument or of the file. */
static int end_value(chrome_parser *p, const char *text, size_t len, chrome_type type)
{
    bool fits = !is_too_large(p, len);

    add_value(p, p->key, fits ? keep(p, text, len) : 0, fits ? type : CHROME_TOO_LARGE,
              place_of(p));
    return p->container != CHROME_IN_FILE || end_object(p);
}

static int on_scalar(chrome_parser *p, const char *text, size_t len, chrome_type type)
{
    if (p->skipping || is_too_large(p, p->copying ? p->copy.len : 0))
        return 1;
    if (p->copying) {
        copy_token(p, text, len, type);
        if (p->copying == 1 && p->has_items)
            add_value(p, p->item_key, keep(p, text, len), type, CHROME_ITEM);
        return 1;
    }
    if (p->container == CHROME_IN_OBJECT && p->member < CHROME_MEMBER_COUNT) {
        if (type != CHROME_NULL)
            p->object.members[p->member] = keep(p, text, len);
        if (type == CHROME_NULL || p->member < CHROME_ID)
            return 1;
    }
    if (p->container == CHROME_IN_LIST && type != CHROME_NULL)
        return refuse(p, "an event has to be an object");
    if (p->container == CHROME_OUTSIDE || p->container == CHROME_IN_LIST || p->member > KEY_OTHER)
        return 1;
    if (p->container == CHROME_IN_FILE)
        begin_object(p, CHROME_KEY);
    return end_value(p, text, len, type);
}

static int on_null(void *p)
{
    return on_scalar(p, "null", 4, CHROME_NULL);
}

static int on_boolean(void *p, int value)
{
    return on_scalar(p, value ? "true" : "false", value ? 4 : 5, CHROME_OTHER);
}

/* An id of 2.0 is the id 2, as in a file that has been through a data frame. */
static int on_number(void *self, const char *text, size_t len)
{
    chrome_parser *p = self;

    if (p->member < CHROME_MEMBER_COUNT && len > 2 && memcmp(text + len - 2, ".0", 2) == 0)
        len -= 2;
    return on_scalar(p, text, len, CHROME_NUMBER);
}

static int on_string(void *p, const unsigned char *text, size_t len)
{
    return on_scalar(p, (const char *)text, len, CHROME_STRING);
}

#define IS(name) (len == sizeof(name) - 1 && memcmp(text, name, sizeof(name) - 1) == 0)

static unsigned find_member(const char *text, size_t len)
{
    if (len == 2)
        return IS("ph") ? CHROME_PH : IS("ts") ? CHROME_TS : IS("id") ? CHROME_ID : KEY_OTHER;
    if (len == 4)
        return IS("name") ? CHROME_NAME : IS("args") ? KEY_ARGS : KEY_OTHER;
    return IS("cat")   ? CHROME_CAT
           : IS("pid") ? CHROME_PID
           : IS("tid") ? CHROME_TID
           : IS("dur") ? CHROME_DUR
                       : KEY_OTHER;
}

static unsigned find_list(const char *text, size_t len)
{
    return IS(CHROME_EVENTS)        ? KEY_EVENTS
           : IS(CHROME_DEFINITIONS) ? KEY_DEFINITIONS
           : IS(CHROME_SAMPLES)     ? KEY_SAMPLES
           : IS(CHROME_FRAMES)      ? KEY_FRAMES
                                    : KEY_OTHER;
}

static int on_key(void *self, const unsigned char *bytes, size_t len)
{
    chrome_parser *p = self;
    const char *text = (const char *)bytes;

    if (p->skipping || is_too_large(p, p->copying ? p->copy.len : 0))
        return 1;
    if (p->copying) {
        copy_token(p, text, len, CHROME_STRING);
        replace_comma(p, ':');
        if (p->copying == 1 && p->has_items)
            p->item_key = keep(p, text, len);
    } else if (p->container >= CHROME_IN_OBJECT) {
        p->object.is_empty = false;
        p->member = p->container == CHROME_IN_ARGS ? KEY_OTHER : find_member(text, len);
        if (p->member == CHROME_ID || p->member == KEY_OTHER)
            p->key = keep(p, text, len);
    } else {
        p->outer_key.len = 0;
        trk_buf_add(&p->outer_key, text, len);
        p->member = p->container == CHROME_IN_FILE ? find_list(text, len) : KEY_OTHER;
        if (p->member == KEY_DEFINITIONS && p->shape.has_events)
            return refuse(p, "\"" CHROME_DEFINITIONS "\" has to come before \"" CHROME_EVENTS "\"");
    }
    return 1;
}

static void begin_list(chrome_parser *p, chrome_object_kind list)
{
    p->shape.bare = p->container == CHROME_OUTSIDE;
    p->shape.has_events |= list == CHROME_EVENT;
    p->shape.has_definitions |= list == CHROME_DEFINITION;
    p->container = CHROME_IN_LIST;
    p->list = list;
}

static void begin_copy(chrome_parser *p, char bracket)
{
    if (p->container == CHROME_IN_FILE)
        begin_object(p, CHROME_KEY);
    p->has_items = p->container == CHROME_IN_ARGS ? p->shape.has_definitions && bracket == '['
                                                  : bracket == '{';
    p->item_key = p->key;
    p->copying = 1;
    p->copy.len = 0;
    trk_buf_char(&p->copy, bracket);
}

static void open_in_file(chrome_parser *p, char bracket)
{
    static const chrome_object_kind lists[] = { CHROME_EVENT, CHROME_DEFINITION, CHROME_SAMPLE,
                                                CHROME_FRAME };

    if (p->member >= KEY_EVENTS && bracket == (p->member == KEY_FRAMES ? '{' : '['))
        begin_list(p, lists[p->member - KEY_EVENTS]);
    else
        begin_copy(p, bracket);
}

static int on_open(chrome_parser *p, char bracket)
{
    if (p->skipping) {
        p->skipping++;
    } else if (p->copying) {
        p->copying++;
        trk_buf_add(&p->copy, &bracket, !is_too_large(p, p->copy.len));
    } else if (p->container == CHROME_IN_LIST) {
        if (bracket == '[')
            return refuse(p, "an event has to be an object");
        begin_object(p, p->list);
        p->container = CHROME_IN_OBJECT;
    } else if (p->container == CHROME_OUTSIDE && bracket == '[') {
        begin_list(p, CHROME_EVENT);
    } else if (p->container == CHROME_OUTSIDE) {
        p->container = CHROME_IN_FILE;
    } else if (p->container == CHROME_IN_FILE) {
        open_in_file(p, bracket);
    } else if (p->member == KEY_ARGS && bracket == '{') {
        p->container = CHROME_IN_ARGS;
    } else if (p->member == KEY_ARGS) {
        p->key = keep(p, "args", 4);
        begin_copy(p, bracket);
    } else if (p->member == KEY_OTHER) {
        begin_copy(p, bracket);
    } else {
        p->skipping = 1;
    }
    return 1;
}

static int close_copy(chrome_parser *p, char bracket)
{
    bool fits = !is_too_large(p, p->copy.len);

    if (fits)
        replace_comma(p, bracket);
    if (--p->copying) {
        trk_buf_add(&p->copy, ",", fits);
        return 1;
    }
    p->texts.failed |= p->copy.failed;
    return end_value(p, trk_buf_string(&p->copy), p->copy.failed ? 0 : p->copy.len, CHROME_OTHER);
}

static int on_close(chrome_parser *p, char bracket)
{
    if (p->skipping) {
        p->skipping--;
        return 1;
    }
    if (p->copying)
        return close_copy(p, bracket);

    bool ends_object = p->container == CHROME_IN_OBJECT;
    p->container =
        p->container == CHROME_IN_LIST && p->shape.bare ? CHROME_OUTSIDE : p->container - 1;
    return !ends_object || end_object(p);
}

static int on_open_map(void *p)
{
    return on_open(p, '{');
}

static int on_close_map(void *p)
{
    return on_close(p, '}');
}

static int on_open_array(void *p)
{
    return on_open(p, '[');
}

static int on_close_array(void *p)
{
    return on_close(p, ']');
}

static void fail_syntax(chrome_parser *p, const char *bytes, size_t size)
{
    enum { SHOWN = 16 };
    unsigned char *text = yajl_get_error(p->yajl, 0, NULL, 0);
    size_t at = TRK_MIN(yajl_get_bytes_consumed(p->yajl), size), first = at - TRK_MIN(at, SHOWN);

    if (!text) {
        (void)trk_fail_memory(&p->error);
        return;
    }
    trk_error_place(&p->error, TRK_E_CORRUPT, p->shape.name, "byte", offset_of(p),
                    "this is not JSON near '%.*s': %.*s",
                    (int)TRK_MIN(size - first, 2 * (size_t)SHOWN), bytes + first,
                    (int)strcspn((char *)text, "\n"), text);
    yajl_free_error(p->yajl, text);
}

void trk_chrome_parse(chrome_parser *p, const char *bytes, size_t size, uint64_t offset)
{
    if (p->error.code != TRK_E_NONE)
        return;
    p->offset = offset;
    p->bytes = bytes;
    p->size = size;
    if (yajl_parse(p->yajl, (const unsigned char *)bytes, size) == yajl_status_error)
        fail_syntax(p, bytes, size);
    p->error_offset = offset_of(p);
}

void trk_chrome_parser_start(chrome_parser *p, chrome_shape shape)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_open_map,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close_map,
        .yajl_start_array = on_open_array,
        .yajl_end_array = on_close_array,
    };
    const char *opening = shape.bare ? "[" : "{\"" CHROME_EVENTS "\":[";

    if (p->yajl)
        yajl_free(p->yajl);
    p->yajl = yajl_alloc(&callbacks, NULL, p);
    p->shape = shape;
    p->container = CHROME_OUTSIDE;
    p->member = KEY_OTHER;
    p->error.code = TRK_E_NONE;
    p->object_end = p->skipping = p->copying = 0;
    p->texts.len = p->objects.count = p->values.count = p->taken = 0;
    if (!p->yajl) {
        (void)trk_fail_memory(&p->error);
        return;
    }
    /* Names are bytes in whatever encoding the traced program had. */
    yajl_config(p->yajl, yajl_dont_validate_strings, 1);
    if (shape.has_events)
        trk_chrome_parse(p, opening, strlen(opening), 0);
}

/* Keeps only what belongs to the object that is still open. */
static void drop_taken(chrome_parser *p)
{
    bool open = p->container >= CHROME_IN_OBJECT || p->copying;
    size_t texts = open ? p->object.first_text : p->texts.len;
    size_t values = open ? p->object.first_value : p->values.count;

    if (texts)
        memmove(p->texts.data, p->texts.data + texts, p->texts.len -= texts);
    if (values)
        memmove(p->values.items, p->values.items + values,
                (p->values.count -= values) * sizeof *p->values.items);
    p->object.first_text = p->object.first_value = p->objects.count = p->taken = 0;
}

bool trk_chrome_take_object(chrome_parser *p, chrome_object *object)
{
    if (p->taken == p->objects.count) {
        drop_taken(p);
        return false;
    }

    const chrome_stored_object *stored = &p->objects.items[p->taken++];
    const char *texts = p->texts.data + stored->first_text;
    if (!trk_vec_reserve(&p->taken_values, stored->value_count))
        return trk_fail_memory(&p->error) == TRK_OK;
    *object =
        (chrome_object){ stored->kind, stored->is_empty, stored->offset,
                         .values = p->taken_values.items, .value_count = stored->value_count };
    for (size_t i = 0; i < CHROME_MEMBER_COUNT; i++)
        object->members[i] = stored->members[i] ? texts + stored->members[i] : NULL;
    for (size_t i = 0; i < stored->value_count; i++) {
        const chrome_stored_value *value = &p->values.items[stored->first_value + i];
        p->taken_values.items[i] =
            (chrome_value){ texts + value->key, texts + value->text, value->type, value->place };
    }
    return true;
}

void trk_chrome_parser_free(chrome_parser *p)
{
    if (p->yajl)
        yajl_free(p->yajl);
    trk_buf_free(&p->texts);
    trk_buf_free(&p->copy);
    trk_buf_free(&p->scratch);
    trk_buf_free(&p->outer_key);
    trk_vec_free(&p->objects);
    trk_vec_free(&p->values);
    trk_vec_free(&p->taken_values);
}

#endif
