/* Attributes become arguments, or else the members of an event that they were read from. */
#include "formats/chrome/writer.h"
#include "lib/model/plain.h"

static bool strip(const char **name, const char *prefix)
{
    bool has = strncmp(*name, prefix, strlen(prefix)) == 0;

    *name += has ? strlen(prefix) : 0;
    return has;
}

/* Moves *name on to the member's key. What the writer always writes itself is no member. */
static chrome_use find_use(const char **name)
{
    static const struct {
        const char *key;
        chrome_use use;
    } special[] = {
        { "ts", CHROME_AS_ARGUMENT }, { "dur", CHROME_AS_ARGUMENT }, { "args", CHROME_AS_ARGUMENT },
        { "ph", CHROME_AS_PHASE },    { "name", CHROME_AS_NAME },    { "cat", CHROME_AS_CATEGORY },
        { "pid", CHROME_AS_PID },     { "tid", CHROME_AS_TID },      { "id", CHROME_AS_ID },
        { "id2", CHROME_AS_ID },
    };
    bool of_end = strip(name, CHROME_END_PREFIX);
    chrome_use use = CHROME_AS_MEMBER;

    if (!of_end && !strip(name, CHROME_PREFIX))
        return strcmp(*name, TRK_FLOW_NAME) == 0 || strcmp(*name, TRK_FLOW_CATEGORY) == 0
                   ? CHROME_AS_FLOW_LABEL
                   : CHROME_AS_ARGUMENT;
    for (size_t i = 0; i < TRK_COUNT(special); i++)
        if (strcmp(*name, special[i].key) == 0)
            use = special[i].use;
    if (!of_end)
        return use;
    return use & (CHROME_AS_ARGUMENT | CHROME_AS_NAME | CHROME_AS_CATEGORY) ? CHROME_AS_ARGUMENT
                                                                            : CHROME_AS_END;
}

static uint32_t add_key(chrome_writer *w, trk_buf *text)
{
    uint32_t number = text->failed ? TRK_NONE : trk_intern_add(&w->keys, text->data, text->len);

    text->failed = number == TRK_NONE;
    text->len = 0;
    return number;
}

/* In a trace from a timeline, the attributes with one name are one key with several types. */
bool trk_chrome_classify_attributes(chrome_writer *w)
{
    uint32_t count = trk_defs_count(w->defs, TRK_ATTRIBUTES);
    trk_buf text = { 0 };

    w->attributes = trk_zeroed(count, sizeof *w->attributes);
    for (uint32_t i = 0; w->attributes && i < count; i++) {
        const char *name = trk_name_or_empty(w->defs, TRK_ATTRIBUTES, i);
        if (w->described)
            trk_json_string(&text, name);
        else
            trk_chrome_add_label(w, &text, TRK_ATTRIBUTES, i);
        w->attributes[i].argument = add_key(w, &text);
        w->attributes[i].use = find_use(&name);
        trk_json_string(&text, name);
        w->attributes[i].member = add_key(w, &text);
    }

    bool ok = w->attributes && !text.failed;
    trk_buf_free(&text);
    return ok;
}

static const chrome_attribute_use *use_of(const chrome_writer *w, const uint64_t *attribute)
{
    static const chrome_attribute_use unlisted = { CHROME_AS_ARGUMENT, TRK_NONE, TRK_NONE };

    return attribute[TRK_ATTR_REF] < trk_defs_count(w->defs, TRK_ATTRIBUTES)
               ? &w->attributes[attribute[TRK_ATTR_REF]]
               : &unlisted;
}

const uint64_t *trk_chrome_find_use(const chrome_writer *w, const trk_payload *payload,
                                    unsigned uses)
{
    for (size_t i = 0; i < payload->attribute_count; i++)
        if (use_of(w, payload->attributes + i * TRK_ATTR_WORDS)->use & uses)
            return payload->attributes + i * TRK_ATTR_WORDS;
    return NULL;
}

char trk_chrome_phase(const chrome_writer *w, const trk_payload *payload)
{
    const uint64_t *phase = trk_chrome_find_use(w, payload, CHROME_AS_PHASE);
    const char *text = phase && phase[TRK_ATTR_TYPE] == TRK_TYPE_STRING
                           ? trk_name_or_empty(w->defs, TRK_STRINGS, phase[TRK_ATTR_VALUE])
                           : "";

    return (char)(*text ? *text : ' ');
}

/* A double keeps its point, and so its type. */
static void add_attribute_value(const chrome_writer *w, trk_buf *out, const uint64_t *attribute)
{
    const char *nested = trk_json_attribute(w->defs, attribute);
    size_t start = out->len;

    if (nested)
        trk_buf_text(out, nested);
    else
        trk_chrome_add_value(w, out, attribute[TRK_ATTR_TYPE], attribute[TRK_ATTR_VALUE]);
    if (trk_type_is_real(attribute[TRK_ATTR_TYPE]) && !out->failed &&
        !strpbrk(trk_buf_string(out) + start, ".e\""))
        trk_buf_text(out, ".0");
}

static void add_key_text(const chrome_writer *w, trk_buf *out, uint32_t key)
{
    trk_buf_add(out, w->keys.keys.items[key].bytes, w->keys.keys.items[key].len);
}

void trk_chrome_add_members(const chrome_writer *w, trk_buf *out, const trk_payload *payload,
                            unsigned uses)
{
    for (size_t i = 0; i < payload->attribute_count; i++) {
        const uint64_t *attribute = payload->attributes + i * TRK_ATTR_WORDS;
        if (!(use_of(w, attribute)->use & uses))
            continue;
        trk_buf_char(out, ',');
        add_key_text(w, out, use_of(w, attribute)->member);
        trk_buf_char(out, ':');
        add_attribute_value(w, out, attribute);
    }
}

/* Whether a field or an earlier attribute has taken the key, as that of an enter does when the
 * leave has it too. */
static bool is_taken(const chrome_writer *w, const trk_schema *schema, const uint64_t *first,
                     const uint64_t *attribute)
{
    const char *name =
        schema ? trk_defs_name(w->defs, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]) : NULL;
    uint32_t key = use_of(w, attribute)->argument;

    for (; first < attribute; first += TRK_ATTR_WORDS)
        if (key == TRK_NONE ? first[TRK_ATTR_REF] == attribute[TRK_ATTR_REF]
                            : use_of(w, first)->argument == key)
            return true;
    return name && trk_schema_field(schema, name).field;
}

void trk_chrome_add_args(const chrome_writer *w, trk_buf *out, const trk_schema *schema,
                         const trk_payload *payload, unsigned omitted)
{
    trk_json json = { .out = out, .needs_comma = true };

    if ((!schema || payload->field_words == 0) && !trk_chrome_find_use(w, payload, ~omitted))
        return;
    trk_json_open(&json, "args", '{');
    if (schema)
        trk_chrome_add_fields(w, &json, schema, payload);
    for (size_t i = 0; i < payload->attribute_count; i++) {
        const uint64_t *attribute = payload->attributes + i * TRK_ATTR_WORDS;
        const chrome_attribute_use *use = use_of(w, attribute);
        if (use->use & omitted)
            continue;
        trk_json_item(&json, NULL);
        if (use->argument != TRK_NONE)
            add_key_text(w, out, use->argument);
        else if (attribute[TRK_ATTR_REF] == TRK_NONE)
            trk_buf_text(out, "\"<no attribute>\"");
        else
            trk_chrome_add_label(w, out, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]);
        if (is_taken(w, schema, payload->attributes, attribute)) {
            trk_chrome_reopen_string(out);
            trk_buf_text(out, " (2)\"");
        }
        trk_buf_char(out, ':');
        add_attribute_value(w, out, attribute);
    }
    trk_json_close(&json, '}');
}
