/* Texts, interned data, and annotations, which become attributes. */
#include "formats/perfetto/reader.h"
#include "lib/base/json.h"
#include "lib/model/plain.h"
#include "lib/model/timeline.h"

/* The type of a string that holds JSON. */
enum { TYPE_JSON = UINT8_MAX };

uint32_t trk_pb_keep_text(pb_reader *r, const void *bytes, size_t len)
{
    uint32_t number = trk_intern_add(&r->texts, bytes, len);

    r->input.defs->failed |= number == TRK_NONE;
    return number == TRK_NONE ? 0 : number;
}

uint32_t trk_pb_take_text(pb_reader *r)
{
    const char *text = trk_buf_string(&r->text);

    r->input.defs->failed |= r->text.failed;
    r->text.len = 0;
    return trk_pb_keep_text(r, text, strlen(text));
}

uint32_t trk_pb_source_text(pb_reader *r, trk_cursor source)
{
    uint64_t line = 0;

    PB_EACH_FIELD(r, field, &source)
    {
        if (field.tag == PB_LEN(PB_ENTRY_TEXT))
            trk_buf_add(&r->text, field.bytes.data, field.bytes.len);
        else if (field.tag == PB_NUM(PB_SOURCE_LINE))
            line = field.value;
    }
    if (line)
        trk_buf_printf(&r->text, ":%llu", (unsigned long long)line);
    return trk_pb_take_text(r);
}

/* Ids are small as a rule, but a producer may use addresses or hashes. */
static uint64_t interned_key(unsigned table, uint64_t id)
{
    return id + ((uint64_t)table << 56);
}

static void read_entry(pb_reader *r, pb_sequence *sequence, unsigned table, trk_cursor entry)
{
    uint32_t text = table == PB_SOURCES ? trk_pb_source_text(r, entry) : 0;
    uint64_t id = 0;

    PB_EACH_FIELD(r, field, &entry)
    {
        if (field.tag == PB_NUM(PB_ENTRY_ID))
            id = field.value;
        else if (field.tag == PB_LEN(PB_ENTRY_TEXT) && table != PB_SOURCES)
            text = trk_pb_keep_text(r, field.bytes.data, field.bytes.len);
    }
    r->input.defs->failed |= !trk_map_put(&sequence->interned, interned_key(table, id), text);
}

void trk_pb_read_interned(pb_reader *r, pb_sequence *sequence, trk_cursor data)
{
    PB_EACH_FIELD(r, field, &data)
    {
        uint64_t table = field.tag >> 3;
        if (field.tag == PB_LEN(table) && (table <= PB_SOURCES || table == PB_ANNOTATION_STRINGS))
            read_entry(r, sequence, (unsigned)table, field.bytes);
    }
}

uint32_t trk_pb_interned(pb_reader *r, const pb_sequence *sequence, unsigned table, uint64_t id)
{
    static const char missing[] = "<missing name>";
    const uint64_t *text = trk_map_find(&sequence->interned, interned_key(table, id));

    r->lost.names += !text;
    return text ? (uint32_t)*text : trk_pb_keep_text(r, missing, strlen(missing));
}

void trk_pb_read_numbers(pb_reader *r, const pb_field *field, bool fixed, trk_u64_vec *numbers)
{
    trk_cursor packed = field->bytes;

    if ((field->tag & 7) != PB_BYTES)
        r->input.defs->failed |= !trk_vec_push(numbers, field->value);
    while (trk_cursor_left(&packed) && !packed.failed && !r->input.defs->failed)
        r->input.defs->failed =
            !trk_vec_push(numbers, fixed ? trk_get_uint(&packed, 8) : trk_get_num(&packed));
    r->malformed |= packed.failed;
}

/* OTF2 does not let an event have an attribute twice. A string is one of the definitions here. */
static void add_attribute(pb_reader *r, uint32_t name, uint64_t type, uint64_t bits)
{
    trk_defs *defs = r->input.defs;
    trk_u64_vec *arguments = &r->arguments;
    uint64_t *known = trk_map_slot_for(&r->attributes, (uint64_t)name << 8 | type);
    uint64_t stored = type == TYPE_JSON ? TRK_TYPE_STRING : type;

    if (!known || !trk_vec_reserve(arguments, TRK_ATTR_WORDS)) {
        defs->failed = true;
        return;
    }
    if (!*known)
        *known = 1 + trk_build_attribute(&r->build, trk_defs_count(defs, TRK_ATTRIBUTES),
                                         trk_pb_text_of(r, name), stored,
                                         type == TYPE_JSON ? TRK_JSON_DESCRIPTION : NULL);

    size_t at = 0;
    while (at < arguments->count && arguments->items[at] != *known - 1)
        at += TRK_ATTR_WORDS;
    if (at < arguments->count || at == (size_t)PB_MOST_ANNOTATIONS * TRK_ATTR_WORDS) {
        r->lost.annotations++;
        return;
    }
    memcpy(arguments->items + at, (uint64_t[]){ *known - 1, stored, bits }, sizeof(uint64_t[3]));
    arguments->count += TRK_ATTR_WORDS;
}

void trk_pb_add_argument(pb_reader *r, uint32_t name, uint64_t type, uint64_t bits)
{
    if (type == TRK_TYPE_STRING)
        bits = trk_defs_add_string(r->input.defs, trk_pb_text_of(r, (uint32_t)bits));
    add_attribute(r, name, type, bits);
}

typedef struct {
    uint32_t name;
    uint64_t type, bits; /* a string is a text, and TRK_TYPE_NONE means that it is not plain */
    uint64_t container;  /* the tag of its entries, or 0 */
} annotation_head;

static annotation_head read_head(pb_reader *r, const pb_sequence *sequence, trk_cursor annotation)
{
    annotation_head head = { 0 };

    PB_EACH_FIELD(r, field, &annotation)
    {
        switch (field.tag) {
        case PB_NUM(PB_ARG_NAME_ID):
            head.name = trk_pb_interned(r, sequence, PB_ANNOTATION_NAMES, field.value);
            break;
        case PB_LEN(PB_ARG_NAME):
            head.name = trk_pb_keep_text(r, field.bytes.data, field.bytes.len);
            break;
        case PB_NUM(PB_ARG_BOOL):
            head.type = TYPE_JSON;
            head.bits = trk_pb_keep_text(r, field.value ? "true" : "false", field.value ? 4 : 5);
            break;
        case PB_NUM(PB_ARG_UNSIGNED):
        case PB_NUM(PB_ARG_POINTER):
        case PB_NUM(PB_ARG_SIGNED):
        case PB_FIX(PB_ARG_DOUBLE):
            head.type = field.tag == PB_FIX(PB_ARG_DOUBLE)   ? TRK_TYPE_DOUBLE
                        : field.tag == PB_NUM(PB_ARG_SIGNED) ? TRK_TYPE_INT64
                                                             : TRK_TYPE_UINT64;
            head.bits = field.value;
            break;
        case PB_LEN(PB_ARG_STRING):
        case PB_LEN(PB_ARG_JSON):
            head.type = field.tag == PB_LEN(PB_ARG_JSON) ? TYPE_JSON : TRK_TYPE_STRING;
            head.bits = trk_pb_keep_text(r, field.bytes.data, field.bytes.len);
            break;
        case PB_NUM(PB_ARG_STRING_ID):
            head.type = TRK_TYPE_STRING;
            head.bits = trk_pb_interned(r, sequence, PB_ANNOTATION_STRINGS, field.value);
            break;
        case PB_LEN(PB_ARG_MEMBER):
        case PB_LEN(PB_ARG_ITEM):
            head.container = field.tag;
            break;
        default:
            r->lost.fields++;
        }
    }
    return head;
}

static void add_plain_json(pb_reader *r, const annotation_head *head)
{
    if (head->type == TRK_TYPE_STRING)
        trk_json_string(&r->text, trk_pb_text_of(r, (uint32_t)head->bits));
    else if (head->type == TYPE_JSON)
        trk_buf_text(&r->text, trk_pb_text_of(r, (uint32_t)head->bits));
    else if (head->type == TRK_TYPE_NONE)
        trk_buf_text(&r->text, "null");
    else
        trk_plain_json(&r->text, (const uint64_t[]){ head->type, head->bits });
}

/* Spells a dictionary or an array in r->text. Interned texts can make that far longer than the
 * packet, so it returns false past a limit. */
static bool add_container(pb_reader *r, const pb_sequence *sequence, trk_cursor annotation,
                          uint64_t container)
{
    struct {
        trk_cursor rest;
        uint64_t tag;
    } open[PB_DEEPEST_ANNOTATION] = { { annotation, container } };
    size_t depth = 1;
    bool first = true;

    trk_buf_char(&r->text, container == PB_LEN(PB_ARG_ITEM) ? '[' : '{');
    while (depth && r->text.len <= PB_LONGEST_PACKET) {
        bool in_array = open[depth - 1].tag == PB_LEN(PB_ARG_ITEM);
        pb_field field;

        if (!trk_pb_next(&open[depth - 1].rest, &field)) {
            trk_buf_char(&r->text, in_array ? ']' : '}');
            first = false;
            depth--;
        } else if (field.tag == open[depth - 1].tag) {
            annotation_head head = read_head(r, sequence, field.bytes);
            trk_buf_text(&r->text, first ? "" : ",");
            if (!in_array) {
                trk_json_string(&r->text, trk_pb_text_of(r, head.name));
                trk_buf_char(&r->text, ':');
            }
            first = head.container != 0;
            if (!first) {
                add_plain_json(r, &head);
                continue;
            }
            if (depth == PB_DEEPEST_ANNOTATION)
                return false;
            trk_buf_char(&r->text, head.container == PB_LEN(PB_ARG_ITEM) ? '[' : '{');
            open[depth].rest = field.bytes;
            open[depth++].tag = head.container;
        }
    }
    return depth == 0;
}

void trk_pb_read_annotation(pb_reader *r, const pb_sequence *sequence, trk_cursor annotation)
{
    annotation_head head = read_head(r, sequence, annotation);

    if (!head.container && head.type != TYPE_JSON && head.type != TRK_TYPE_NONE) {
        trk_pb_add_argument(r, head.name, head.type, head.bits);
        return;
    }
    if (!head.container)
        add_plain_json(r, &head);
    if (!head.container || add_container(r, sequence, annotation, head.container))
        add_attribute(r, head.name, TYPE_JSON,
                      trk_defs_add_string(r->input.defs, trk_buf_string(&r->text)));
    else
        r->lost.annotations++;
    r->input.defs->failed |= r->text.failed;
    r->text.len = 0;
}
