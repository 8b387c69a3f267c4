#include "formats/text/syntax.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "lib/base/number.h"
#include "lib/base/utf8.h"

/* The characters with an escape of one letter, and those letters. */
static const char special[] = "\\\t\n\r", letters[] = "\\tnr";

bool trk_span_number(trk_span span, uint64_t *value)
{
    const char *at = span.at;

    return trk_parse_u64(&at, value) && at == trk_span_end(span);
}

/* Whether a printable character would mean something else at this place in a name. */
static bool is_syntax(const char *name, const char *at, const char *type_colon, bool as_key)
{
    bool first = at == name, last = at[1] == '\0';

    switch (*at) {
    case '\\':
        return true;
    case ' ':
        return first || last;
    case '"':
        return first;
    case '-':
        return first && last;
    case '@':
        return as_key && first;
    case '#':
        return as_key && first && at[1] == ' ';
    default:
        return as_key && (*at == '=' || at == type_colon);
    }
}

void trk_text_escape(trk_buf *out, const char *name, bool as_key)
{
    trk_span untyped = trk_span_of(name);

    trk_text_split_type(&untyped);
    for (const char *at = name; *at;) {
        size_t length = trk_utf8_printable(at);
        if (length && !is_syntax(name, at, trk_span_end(untyped), as_key)) {
            trk_buf_add(out, at, length);
            at += length;
            continue;
        }
        const char *known = strchr(special, *at);
        if (known)
            trk_buf_printf(out, "\\%c", letters[known - special]);
        else
            trk_buf_printf(out, "\\x%02x", (unsigned char)*at);
        at++;
    }
}

/* The byte that starts at *at, which moves past it. A backslash that starts no escape is itself. */
static char unescape_byte(const char **at, const char *end)
{
    const char *text = (*at)++;

    if (*text != '\\' || end - text < 2)
        return *text;

    const char *known = memchr(letters, text[1], sizeof letters - 1);
    if (known) {
        *at = text + 2;
        return special[known - letters];
    }
    if (end - text < 4 || text[1] != 'x' || !isxdigit((unsigned char)text[2]) ||
        !isxdigit((unsigned char)text[3]))
        return *text;
    *at = text + 4;
    return (char)strtoul((const char[]){ text[2], text[3], '\0' }, NULL, 16);
}

trk_status trk_text_unescape(trk_buf *out, trk_span text, trk_error *err)
{
    out->len = 0;

    char *to = trk_buf_room(out, text.len + 1);
    if (!to)
        return trk_fail_memory(err);
    for (const char *at = text.at, *end = trk_span_end(text); at < end; to++) {
        *to = unescape_byte(&at, end);
        if (*to == '\0')
            return trk_fail(err, TRK_E_CORRUPT, "'%.*s' holds a zero byte", TRK_SPAN_ARGS(text));
    }
    *to = '\0';
    trk_buf_commit(out, to);
    return TRK_OK;
}

/* What follows the last mark in a span. Its `at` is NULL if there is no mark. */
static trk_span after_last(trk_span span, char mark)
{
    for (size_t i = span.len; i > 0; i--)
        if (span.at[i - 1] == mark)
            return (trk_span){ span.at + i, span.len - i };
    return (trk_span){ NULL, 0 };
}

uint64_t trk_text_split_id(trk_span *label)
{
    trk_span digits = after_last(*label, '#');
    uint64_t id;

    if (!digits.at || !trk_span_number(digits, &id) || id > UINT32_MAX)
        return TRK_NO_ID;

    size_t stem = label->len - digits.len - 1;
    /* As in "Thread #1". A blank at the end of a name is always escaped. */
    if (stem > 0 && label->at[stem - 1] == ' ')
        return TRK_NO_ID;
    label->len = stem;
    return id;
}

uint32_t trk_text_split_type(trk_span *key)
{
    trk_span name = after_last(*key, ':');

    if (!name.at)
        return TRK_NONE;

    uint64_t type = trk_enum_find(TRK_ENUM_TYPE, name.at, name.len);
    if (type == TRK_NONE && name.len > 4 && strncasecmp(name.at, "type", 4) == 0)
        if (!trk_span_number((trk_span){ name.at + 4, name.len - 4 }, &type) || type > UINT8_MAX)
            return TRK_NONE;
    if (type != TRK_NONE)
        key->len -= name.len + 1;
    return (uint32_t)type;
}

void trk_text_put_type(trk_buf *out, uint64_t type)
{
    const char *name = trk_enum_name(TRK_ENUM_TYPE, type);

    if (name) {
        trk_buf_char(out, ':');
        trk_buf_text(out, name);
    } else {
        trk_buf_printf(out, ":type%" PRIu64, type);
    }
}

static const char *role_of(trk_span name)
{
    /* clang-format off */
    static const char *const roles[][2] = {
        { "barrier", "barrier" }, { "bcast", "coll_one2all" }, { "reduce_scatter", "coll_all2all" },
        { "scatter", "coll_one2all" }, { "gather", "coll_all2one" }, { "reduce", "coll_all2one" },
        { "allgather", "coll_all2all" }, { "allreduce", "coll_all2all" },
        { "alltoall", "coll_all2all" }, { "scan", "coll_other" }, { "exscan", "coll_other" },
        { "send", "point2point" }, { "bsend", "point2point" }, { "rsend", "point2point" },
        { "ssend", "point2point" }, { "recv", "point2point" },
    };
    /* clang-format on */
    size_t skip = name.len > 4 && name.at[4] == 'I' ? strlen("MPI_I") : strlen("MPI_");

    for (size_t i = 0; i < TRK_COUNT(roles); i++) {
        size_t len = strlen(roles[i][0]);
        if (name.len >= skip + len && strncasecmp(name.at + skip, roles[i][0], len) == 0)
            return roles[i][1];
    }
    return "function";
}

static const char *default_enum(const trk_schema *schema, trk_enum set, trk_span name)
{
    bool region = schema == &trk_def_schema[TRK_DEF_REGION];
    bool mpi = name.len >= 4 && memcmp(name.at, "MPI_", 4) == 0;

    switch (set) {
    case TRK_ENUM_ROLE:
        return mpi ? role_of(name) : "function";
    case TRK_ENUM_PARADIGM:
        return schema->classes ? "openmp" : region && !mpi ? "user" : "mpi";
    case TRK_ENUM_TYPE:
        return "uint64";
    case TRK_ENUM_LOCATION_TYPE:
        return "cpu_thread";
    case TRK_ENUM_LOCATION_GROUP_TYPE:
        return "process";
    case TRK_ENUM_GROUP_TYPE:
        return "locations";
    case TRK_ENUM_OCCURRENCE:
        return "asynchronous";
    case TRK_ENUM_RECORDER:
        return "cpu";
    case TRK_ENUM_METRIC_MODE:
        return "absolute_point";
    case TRK_ENUM_BASE:
        return "decimal";
    case TRK_ENUM_MEASUREMENT:
        return "on";
    default:
        return trk_enum_name(set, 0);
    }
}

static const char *default_text(const trk_schema *schema, const trk_field *field, trk_span name)
{
    bool event = schema->classes != 0;

    switch (field->type) {
    case TRK_F_ENUM:
        return default_enum(schema, (trk_enum)field->of, name);
    case TRK_F_FLAGS:
        return "none";
    case TRK_F_TEXT:
        return "";
    case TRK_F_REF:
        if (event && strcmp(field->name, "comm") == 0)
            return TRK_TEXT_WORLD;
        return field->of == TRK_STRINGS ? "" : event && field->of == TRK_REGIONS ? NULL : "-";
    case TRK_F_RANK:
        return schema->classes & TRK_CLASS_P2P ? NULL : strcmp(field->name, "root") ? "0" : "-";
    case TRK_F_VALUE:
        return NULL;
    default:
        return field->flags & TRK_DERIVED ? "-" : "0";
    }
}

trk_span trk_text_default(const trk_schema *schema, const trk_field *field, trk_span name)
{
    if (field == &trk_def_schema[TRK_DEF_REGION].fields[TRK_REGION_CANONICAL])
        return name;

    const char *text = default_text(schema, field, name);
    return text ? trk_span_of(text) : (trk_span){ NULL, 0 };
}
