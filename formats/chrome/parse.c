#include "formats/chrome/parse.h"

#if TRK_WITH_YAJL

#include <yajl/yajl_parse.h>

#include "lib/base/json.h"
#include "lib/base/utf8.h"

static const char *const member_names[CHROME_MEMBER_COUNT] = {
    "ph", "name", "cat", "pid", "tid", "ts", "dur", "id", "scope", "sort_index", "local", "global",
};

/* The container that the parser is in, apart from those that it skips or copies. */
typedef enum { OUTSIDE, IN_FILE, IN_LIST, IN_OBJECT, IN_ID2, IN_ARGS, IN_ARG_ARRAY } container;

/* What the last key announced, if it was no chrome_member. */
enum { KEY_OTHER = CHROME_MEMBER_COUNT, KEY_EVENTS, KEY_DEFINITIONS, KEY_ARGS, KEY_ID2 };

/* Texts are offsets while their buffer may move. 0 is none. */
typedef struct {
    size_t key, text;
    chrome_type type;
} pending_arg;

typedef struct {
    yajl_handle yajl;
    trk_source *source;
    chrome_handler *handler;
    void *self;
    trk_error *err;

    container container;
    unsigned key;
    uint64_t skipping, copying; /* the depth within such a value */
    bool bare, has_events, has_definitions;

    chrome_object object;
    trk_buf texts, scratch;
    size_t members[CHROME_MEMBER_COUNT], arg_key;
    TRK_VEC(pending_arg) pending;
    TRK_VEC(chrome_arg) args;
} parser;

static uint64_t offset_of(const parser *p)
{
    return trk_source_offset(p->source) + yajl_get_bytes_consumed(p->yajl);
}

static bool is(const unsigned char *text, size_t len, const char *name)
{
    return len && text[0] == (unsigned char)name[0] && strlen(name) == len &&
           memcmp(text, name, len) == 0;
}

/* Adds a terminated copy and returns its offset. The model's strings cannot hold a zero byte. */
static size_t keep(trk_buf *buf, const char *text, size_t len)
{
    size_t offset = buf->len;

    for (const char *zero; (zero = memchr(text, 0, len)); text = zero + 1) {
        trk_buf_add(buf, text, (size_t)(zero - text));
        trk_buf_text(buf, "\xef\xbf\xbd");
        len -= (size_t)(zero - text) + 1;
    }
    trk_buf_add(buf, text, len);
    trk_buf_char(buf, '\0');
    return offset;
}

static void add_arg(parser *p, size_t text, chrome_type type)
{
    p->texts.failed |= !trk_vec_push(&p->pending, (pending_arg){ p->arg_key, text, type });
}

/* Adds a token to the JSON of a nested argument, with a comma after it. */
static void copy_token(parser *p, const char *text, size_t len, chrome_type type)
{
    if (type == CHROME_STRING) {
        p->scratch.len = 0;
        keep(&p->scratch, text, len);
        trk_json_string(&p->texts, trk_buf_string(&p->scratch));
        p->texts.failed |= p->scratch.failed;
    } else {
        trk_buf_add(&p->texts, text, len);
    }
    trk_buf_char(&p->texts, ',');
}

static void replace_comma(parser *p, char by)
{
    p->texts.len -= !p->texts.failed && p->texts.data[p->texts.len - 1] == ',';
    trk_buf_char(&p->texts, by);
}

static int refuse(parser *p, const char *what)
{
    trk_error_place(p->err, TRK_E_CORRUPT, p->source->file.name, "byte", offset_of(p), "%s", what);
    return 0;
}

static int on_scalar(parser *p, const char *text, size_t len, chrome_type type)
{
    if (p->skipping)
        return 1;
    if (p->copying)
        copy_token(p, text, len, type);
    else if (p->container >= IN_ARGS)
        add_arg(p, keep(&p->texts, text, len), type);
    else if (p->container >= IN_OBJECT && p->key < CHROME_MEMBER_COUNT && type != CHROME_NULL)
        p->members[p->key] = keep(&p->texts, text, len);
    else if (p->container == IN_LIST && type != CHROME_NULL)
        return refuse(p, "an event has to be an object");
    return 1;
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
    parser *p = self;

    if (p->container < IN_ARGS && len > 2 && memcmp(text + len - 2, ".0", 2) == 0)
        len -= 2;
    return on_scalar(p, text, len, CHROME_NUMBER);
}

static int on_string(void *p, const unsigned char *text, size_t len)
{
    return on_scalar(p, (const char *)text, len, CHROME_STRING);
}

static unsigned find_key(const parser *p, const unsigned char *text, size_t len)
{
    unsigned first = p->container == IN_ID2 ? CHROME_LOCAL_ID : 0;
    unsigned end = p->container == IN_ID2 ? CHROME_MEMBER_COUNT : CHROME_LOCAL_ID;

    if (p->container == IN_FILE && is(text, len, CHROME_DEFINITIONS))
        return KEY_DEFINITIONS;
    if (p->container == IN_FILE)
        return is(text, len, CHROME_EVENTS) ? KEY_EVENTS : KEY_OTHER;
    for (unsigned member = first; member < end; member++)
        if (is(text, len, member_names[member]))
            return member;
    return is(text, len, "args") ? KEY_ARGS : is(text, len, "id2") ? KEY_ID2 : KEY_OTHER;
}

static int on_key(void *self, const unsigned char *text, size_t len)
{
    parser *p = self;

    if (p->skipping)
        return 1;
    p->object.is_empty = false;
    if (p->copying) {
        copy_token(p, (const char *)text, len, CHROME_STRING);
        replace_comma(p, ':');
    } else if (p->container == IN_ARGS) {
        p->arg_key = keep(&p->texts, (const char *)text, len);
    } else {
        p->key = find_key(p, text, len);
        if (p->key == KEY_DEFINITIONS && p->has_events)
            return refuse(p, "\"" CHROME_DEFINITIONS "\" has to come before \"" CHROME_EVENTS "\"");
    }
    return 1;
}

static void begin_object(parser *p)
{
    p->container = IN_OBJECT;
    p->object.is_empty = true;
    p->object.offset = offset_of(p) - 1;
    p->texts.len = p->pending.count = 0;
    trk_buf_char(&p->texts, '\0');
    memset(p->members, 0, sizeof p->members);
}

static int end_object(parser *p)
{
    const char *texts = p->texts.data;

    p->container = IN_LIST;
    if (p->texts.failed || !trk_vec_reserve(&p->args, p->pending.count))
        return trk_fail_memory(p->err) == TRK_OK;
    for (size_t i = 0; i < CHROME_MEMBER_COUNT; i++)
        p->object.members[i] = p->members[i] ? texts + p->members[i] : NULL;
    for (size_t i = 0; i < p->pending.count; i++) {
        const pending_arg *arg = &p->pending.items[i];
        p->args.items[i] = (chrome_arg){ texts + arg->key, texts + arg->text, arg->type };
    }
    p->object.args = p->args.items;
    p->object.arg_count = p->pending.count;
    return p->handler(p->self, &p->object, p->err) == TRK_OK;
}

static void begin_list(parser *p, bool definitions)
{
    p->bare = p->container == OUTSIDE;
    p->container = IN_LIST;
    p->object.is_definition = definitions;
    *(definitions ? &p->has_definitions : &p->has_events) = true;
}

static int on_open(parser *p, char bracket)
{
    bool array = bracket == '[';

    if (p->skipping) {
        p->skipping++;
    } else if (p->container == IN_ARGS && array && p->has_definitions && !p->copying) {
        p->container = IN_ARG_ARRAY;
    } else if (p->container >= IN_ARGS) {
        if (!p->copying++)
            add_arg(p, p->texts.len, CHROME_OTHER);
        trk_buf_char(&p->texts, bracket);
    } else if (p->container == IN_LIST) {
        if (array)
            return refuse(p, "an event has to be an object");
        begin_object(p);
    } else if (array &&
               (p->container == OUTSIDE || p->key == KEY_EVENTS || p->key == KEY_DEFINITIONS)) {
        begin_list(p, p->container == IN_FILE && p->key == KEY_DEFINITIONS);
    } else if (p->container == OUTSIDE) {
        p->container = IN_FILE;
    } else if (p->container == IN_OBJECT && !array && (p->key == KEY_ARGS || p->key == KEY_ID2)) {
        p->container = p->key == KEY_ARGS ? IN_ARGS : IN_ID2;
    } else {
        p->skipping = 1;
    }
    return 1;
}

static int on_close(parser *p, char bracket)
{
    static const container outer[] = {
        [IN_LIST] = IN_FILE, [IN_ID2] = IN_OBJECT, [IN_ARGS] = IN_OBJECT, [IN_ARG_ARRAY] = IN_ARGS
    };

    if (p->skipping) {
        p->skipping--;
    } else if (p->copying) {
        replace_comma(p, bracket);
        trk_buf_char(&p->texts, --p->copying ? ',' : '\0');
    } else if (p->container == IN_OBJECT) {
        return end_object(p);
    } else {
        p->container = p->container == IN_LIST && p->bare ? OUTSIDE : outer[p->container];
    }
    return 1;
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

static trk_status fail_syntax(const parser *p, trk_error *err)
{
    enum { SHOWN = 16 };
    unsigned char *text = yajl_get_error(p->yajl, 0, NULL, 0);
    size_t at = TRK_MIN(yajl_get_bytes_consumed(p->yajl), trk_source_left(p->source));
    const uint8_t *near = p->source->data + p->source->pos + at - TRK_MIN(at, SHOWN);

    if (!text)
        return trk_fail_memory(err);
    trk_error_place(err, TRK_E_CORRUPT, p->source->file.name, "byte", offset_of(p),
                    "this is not JSON near '%.*s': %.*s", 2 * SHOWN, near,
                    (int)strcspn((char *)text, "\n"), text);
    yajl_free_error(p->yajl, text);
    return TRK_ERROR;
}

/* The format lets a bare array stay open, so that a program may die while it is traced. */
static trk_status check_end(const parser *p, trk_error *err)
{
    const char *name = p->source->file.name;
    uint64_t end = trk_source_offset(p->source);

    if (p->container >= IN_OBJECT)
        return trk_fail_at(err, TRK_E_TRUNCATED, name, end,
                           "the file ends inside the event that starts at byte %llu",
                           (unsigned long long)p->object.offset);
    if (p->container != OUTSIDE && !p->bare)
        return trk_fail_at(err, TRK_E_TRUNCATED, name, end, "the file ends before its last '}'");
    if (!p->has_events)
        return trk_fail_at(err, TRK_E_CORRUPT, name, 0,
                           "this is no Chrome trace: it has no array \"" CHROME_EVENTS "\"");
    return TRK_OK;
}

static trk_status feed(parser *p, trk_error *err)
{
    trk_source *source = p->source;

    TRK_TRY(trk_source_need(source, 3, err));
    source->pos += trk_bom_length(source->data + source->pos, trk_source_left(source));
    for (;;) {
        yajl_status st = yajl_parse(p->yajl, source->data + source->pos, trk_source_left(source));
        if (st != yajl_status_ok)
            return st == yajl_status_client_canceled ? TRK_ERROR : fail_syntax(p, err);
        source->pos = source->len;
        if (source->ended)
            return check_end(p, err);
        TRK_TRY(trk_source_more(source, err));
    }
}

trk_status trk_chrome_parse(trk_source *source, chrome_handler *handler, void *self, trk_error *err)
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
    parser p = { .source = source, .handler = handler, .self = self, .err = err };

    p.yajl = yajl_alloc(&callbacks, NULL, &p);
    if (!p.yajl)
        return trk_fail_memory(err);
    /* Names are bytes in whatever encoding the traced program had. */
    yajl_config(p.yajl, yajl_dont_validate_strings, 1);

    trk_status st = feed(&p, err);
    yajl_free(p.yajl);
    trk_buf_free(&p.texts);
    trk_buf_free(&p.scratch);
    trk_vec_free(&p.pending);
    trk_vec_free(&p.args);
    return st;
}

#else

trk_status trk_chrome_parse(trk_source *source, chrome_handler *handler, void *self, trk_error *err)
{
    (void)handler, (void)self;
    return trk_fail(err, TRK_E_UNSUPPORTED,
                    "%s: this build cannot read Chrome JSON; install yajl and build again",
                    source->file.name);
}

#endif
