#include "formats/otf1/records.h"

#include "formats/otf1/hex.h"

/* clang-format off */
#define FIELD(syntax, slot, flags, ...) { { __VA_ARGS__ }, OTF1_##syntax, OTF1_##slot, flags }
#define FIRST(syntax, slot)    { { NULL }, OTF1_##syntax, OTF1_##slot, 0 }
#define U32(slot, ...)         { { __VA_ARGS__ }, OTF1_U32, OTF1_##slot, 0 }
#define U64(slot, ...)         { { __VA_ARGS__ }, OTF1_U64, OTF1_##slot, 0 }
#define STRING(slot, ...)      { { __VA_ARGS__ }, OTF1_STRING, OTF1_##slot, 0 }
#define NO_FIELDS              FIRST(END, ID)

#define ID        FIRST(U32, ID)
#define NAME      STRING(NAME, "NM", "NAME", "N")
#define MEMBERS   FIELD(LIST, ID, 0, "M", "MEMBERS")
#define TYPE      U32(TYPE, "Y", "TYPE", "T")
#define IN_GROUP  U32(REF, "G", "GROUP")
#define SOURCE    FIELD(U32, SOURCE, OTF1_OPTIONAL, "X", "SCL", "S")
#define COMM      U32(GROUP, "C", "COMM")
#define TAG       U32(TAG, "T", "TAG")
#define ROOT      U32(ROOT, "RT", "ROOT")
#define DURATION  U64(DURATION, "D", "DUR")
#define HANDLE    U64(HANDLE, "H", "HANDLEID")
#define MATCH     U64(MATCH, "H", "HANDLEID")
#define OPERATION U32(OPERATION, "OP", "OPERATION"), U64(BYTES, "B", "BYTES")
#define MESSAGE   FIRST(U32, PEER), U32(BYTES, "L", "LEN"), TAG, COMM, SOURCE
#define TRANSFER  FIRST(U32, ORIGIN), U32(PEER, "P", "PROCESS"), COMM, TAG, \
                  U64(BYTES, "L", "LEN"), SOURCE
#define ROW(kind, keyword, long_keyword, ...) \
    [OTF1_##kind] = { keyword, long_keyword, { __VA_ARGS__ } }

const otf1_row trk_otf1_rows[OTF1_SNAPSHOT] = {
    ROW(PAIR, "K", "KEY", ID, TYPE, FIELD(DIGITS, TEXT, 0, "V", "VALUE"),
        FIELD(U32, BYTES, OTF1_OPTIONAL, "L", "LEN")),

    ROW(ENTER, "E", "ENTER", ID, SOURCE),
    ROW(LEAVE, "L", "LEAVE", FIELD(U32, ID, OTF1_OPTIONAL, NULL), SOURCE),
    ROW(SEND, "S", "SEND", MESSAGE),
    ROW(RECEIVE, "R", "RECEIVE", MESSAGE),
    ROW(COUNTER, "CNT", "COUNTER", ID, U64(VALUE, "V", "VALUE")),
    ROW(COLLECTIVE, "COP", "COLLOP", FIRST(U32, OP), COMM, ROOT, U32(SENT, "S", "SENT"),
        U32(RECEIVED, "R", "RECVD"), DURATION, SOURCE),
    ROW(COLLECTIVE_BEGIN, "COPB", "COLLOPBEGIN", FIRST(U32, OP), MATCH, COMM, ROOT,
        U64(SENT, "S", "SENT"), U64(RECEIVED, "R", "RECVD"), SOURCE),
    ROW(COLLECTIVE_END, "COPE", "COLLOPEND", FIRST(U64, MATCH)),
    ROW(FILE_OP, "F", "FILEOP", FIRST(U32, FILE), HANDLE, OPERATION, DURATION, SOURCE),
    ROW(FILE_BEGIN, "FA", "FILEOPBEGINNEW", FIRST(U64, MATCH), SOURCE),
    ROW(FILE_END, "FF", "FILEOPENDNEW", FIRST(U32, FILE), U64(MATCH, "MI", "MATCHID"), HANDLE,
        OPERATION, SOURCE),
    ROW(OLD_FILE_BEGIN, "FB", "FILEOPBEGIN", FIRST(U64, MATCH), SOURCE),
    ROW(OLD_FILE_END, "FE", "FILEOPEND", FIRST(U32, FILE), MATCH, OPERATION, SOURCE),
    ROW(PUT, "T", "TRMAPUT", TRANSFER),
    ROW(PUT_REMOTE_END, "U", "URMAPUTRE", TRANSFER),
    ROW(GET, "G", "GRMAGET", TRANSFER),
    ROW(RMA_END, "M", "MRMAEND", FIRST(U32, ORIGIN), COMM, TAG, SOURCE),
    ROW(COMMENT, "#", "#EVTCOMMENT", FIRST(STRING, TEXT)),
    ROW(PROCESS_BEGIN, "PB", "PROCESSBEGIN", NO_FIELDS),
    ROW(PROCESS_END, "PE", "PROCESSEND", NO_FIELDS),
    ROW(NO_OP, "N", "NOOP", NO_FIELDS),

    ROW(DEF_VERSION, "DV", "DEFVERSION", FIRST(VERSION, VALUE), FIRST(STRING, NAME)),
    ROW(DEF_UID, "DUI", "DEFUNIQUEID", FIRST(U64, VALUE)),
    ROW(DEF_CREATOR, "DCR", "DEFCREATOR", FIRST(STRING, NAME)),
    ROW(DEF_COMMENT, "DCMT", "DEFCOMMENT", FIRST(STRING, NAME)),
    ROW(DEF_RESOLUTION, "DTR", "DEFTIMERRESOLUTION", FIRST(U64, VALUE)),
    ROW(DEF_RANGE, "DTRG", "DEFTIMERANGE", FIRST(U64, REF), U64(VALUE, "T", "TIME")),
    ROW(DEF_PROCESS, "DP", "DEFPROCESS", ID, FIELD(STRING, NAME, OTF1_OPTIONAL, "NM", "NAME", "N"),
        FIELD(U32, REF, OTF1_OPTIONAL, "PT", "PARENT", "P")),
    ROW(DEF_GROUP, "DPG", "DEFPROCESSGROUP", ID, MEMBERS, NAME),
    ROW(DEF_TRAITS, "DA", "DEFATTRIBUTELIST", ID, MEMBERS),
    ROW(DEF_TRAITS_OF, "DPGA", "DEFPROCESSORGROUPATTR", ID, U32(REF, "V", "VALUE")),
    ROW(DEF_SUBSTITUTES, "DPS", "DEFPROCESSSUBSTITUTES", ID, MEMBERS),
    ROW(DEF_FUNCTION_GROUP, "DFG", "DEFFUNCTIONGROUP", ID, NAME),
    ROW(DEF_FUNCTION, "DF", "DEFFUNCTION", ID, IN_GROUP, NAME,
        FIELD(U32, VALUE, OTF1_OPTIONAL, "X", "SCL", "S")),
    ROW(DEF_COLLECTIVE, "DCO", "DEFCOLLOP", ID, NAME, TYPE),
    ROW(DEF_COUNTER_GROUP, "DCG", "DEFCOUNTERGROUP", ID, NAME),
    ROW(DEF_COUNTER, "DCNT", "DEFCOUNTER", ID, IN_GROUP, NAME, U32(TYPE, "P", "PROPERTIES"),
        FIELD(U32, REF, OTF1_OPTIONAL | OTF1_NEVER_WRITTEN, "G", "GROUP"),
        STRING(TEXT, "U", "UNIT")),
    ROW(DEF_ASSIGNMENTS, "DCA", "DEFCOUNTERASSIGNMENTS", ID, MEMBERS),
    ROW(DEF_SOURCE_FILE, "DSF", "DEFSCLFILE", ID, NAME),
    ROW(DEF_SOURCE, "DS", "DEFSCL", ID, U32(REF, "F", "FILE"), U32(VALUE, "LN", "LINE", "L")),
    ROW(DEF_FILE_GROUP, "DFLG", "DEFFILEGROUP", ID, NAME),
    ROW(DEF_FILE, "DFL", "DEFFILE", ID, NAME, IN_GROUP),
    ROW(DEF_KEY, "DK", "DEFKEYVALUE", ID, TYPE, NAME, STRING(TEXT, "T", "TAG")),
    ROW(DEF_SAMPLE_POINT, "DAUX", "DEFAUXSAMPLEPOINT", FIRST(U64, VALUE), TYPE),

    ROW(DEF_MARKER, "MD", "MARKERDEF", ID, NAME, TYPE),
    ROW(MARKER, "MS", "MARKERSPOT", ID, U64(VALUE, "T", "TIME"), U32(REF, "P", "PROCESS"),
        STRING(NAME, "V", "VALUE")),
};

/* Snapshots are derived data, so their keywords are all that has to be known. */
static const char *const snapshot_keywords[] = {
    "TC", "TCOMMENT", "TE", "TENTER", "TS", "TSEND", "TOF", "TOPENFILE", "TBC", "TBEGINCOLLOP",
    "TBF", "TBEGINFILEOP", "TCOC", "TCOLLOPCOUNT", "TCNT", "TCOUNTER",
};
/* clang-format on */

trk_status trk_otf1_next_line(otf1_lines *lines, const char **text, trk_error *err)
{
    size_t len;
    trk_status st = trk_source_line(&lines->source, text, &len, err);

    if (st != TRK_OK)
        return st;
    lines->line++;
    if ((*text)[len - 1] != '\n')
        return trk_fail_line(err, TRK_E_TRUNCATED, lines->source.file.name, lines->line,
                             "the file ends inside this line; expected a line feed");
    return TRK_OK;
}

void trk_otf1_lines_close(otf1_lines *lines)
{
    trk_source_close(&lines->source);
    trk_vec_free(&lines->list);
}

static bool is_digit(char c)
{
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
}

bool trk_otf1_number(const char **at, uint64_t max, uint64_t *value)
{
    const char *start = otf1_skip_blanks(*at);

    while (start[0] == '0' && is_digit(start[1]))
        start++;

    unsigned count = otf1_get_hex16(start, value);
    *at = otf1_skip_blanks(start + count);
    return count && !is_digit(start[count]) && *value <= max;
}

/* The length of word if it is the whole run of capitals at text, or else 0. */
static size_t spelled(const char *text, const char *word)
{
    size_t len = 0;

    for (; word[len]; len++)
        if (text[len] != word[len])
            return 0;
    return text[len] >= 'A' && text[len] <= 'Z' ? 0 : len;
}

static otf1_kind take_keyword(const char **at)
{
    for (otf1_kind kind = 0; kind < OTF1_SNAPSHOT; kind++) {
        size_t len = spelled(*at, trk_otf1_rows[kind].keyword);
        if (len || (len = spelled(*at, trk_otf1_rows[kind].long_keyword))) {
            *at = otf1_skip_blanks(*at + len);
            return kind;
        }
    }
    for (size_t i = 0; i < TRK_COUNT(snapshot_keywords); i++)
        if (spelled(*at, snapshot_keywords[i]))
            return OTF1_SNAPSHOT;
    return **at == '\n' ? OTF1_BLANK : OTF1_UNKNOWN;
}

/* Whether the field comes next; if so, moves past its tag. */
static bool take_tag(const char **at, const otf1_field *field)
{
    size_t len = 0;

    if (!field->tags[0])
        return !(field->flags & OTF1_OPTIONAL) || is_digit(**at);
    for (size_t i = 0; !len && i < TRK_COUNT(field->tags) && field->tags[i]; i++)
        len = spelled(*at, field->tags[i]);
    /* After an empty list the next tag follows at once. */
    if (!len && field->syntax == OTF1_LIST)
        len = **at == 'M';
    *at = otf1_skip_blanks(*at + len);
    return len;
}

static bool take_string(const char **at, trk_substr *string)
{
    if (**at != '"')
        return false;
    *string = (trk_substr){ *at + 1, strcspn(*at + 1, "\"\n") };
    *at = otf1_skip_blanks(string->at + string->len + 1);
    return string->at[string->len] == '"';
}

static bool take_list(const char **at, trk_u32_vec *list, otf1_record *record)
{
    for (list->count = 0; is_digit(**at);) {
        uint64_t member;
        if (!trk_otf1_number(at, UINT32_MAX, &member) || !trk_vec_push(list, (uint32_t)member))
            return false;
        *at = otf1_skip_blanks(*at + (**at == ','));
    }
    record->list = list->items;
    record->list_count = list->count;
    return true;
}

static bool take_version(const char **at, uint64_t *version)
{
    for (int i = 0; i < 3; i++) {
        uint64_t part;
        if ((i && *(*at)++ != '.') || !trk_otf1_number(at, UINT16_MAX, &part))
            return false;
        *version = *version << 16 | part;
    }
    return true;
}

static bool take_value(const char **at, const otf1_field *field, trk_u32_vec *list,
                       otf1_record *record)
{
    switch (field->syntax) {
    case OTF1_U32:
        return trk_otf1_number(at, UINT32_MAX, &record->at[field->slot]);
    case OTF1_U64:
        return trk_otf1_number(at, UINT64_MAX, &record->at[field->slot]);
    case OTF1_STRING:
        return take_string(at, &record->strings[field->slot]);
    case OTF1_LIST:
        return take_list(at, list, record);
    case OTF1_VERSION:
        return take_version(at, &record->at[field->slot]);
    default:
        record->strings[field->slot].at = *at;
        for (; is_digit(**at); ++*at)
            record->strings[field->slot].len++;
        *at = otf1_skip_blanks(*at);
        return true;
    }
}

static trk_status fail_field(const otf1_lines *lines, const otf1_row *row, const otf1_field *field,
                             size_t column, trk_error *err)
{
    static const char *const expected[] = {
        [OTF1_END] = "the end of the line",
        [OTF1_U32] = "a hexadecimal number of 32 bits",
        [OTF1_U64] = "a hexadecimal number of 64 bits",
        [OTF1_STRING] = "a string in quotes",
        [OTF1_LIST] = "a list of hexadecimal numbers",
        [OTF1_DIGITS] = "hexadecimal digits",
        [OTF1_VERSION] = "a version such as 1.c.5",
    };

    trk_error_place(err, TRK_E_CORRUPT, lines->source.file.name, "line", lines->line,
                    "column %zu of this %s record: expected ", column, row->long_keyword);
    if (field->tags[0])
        trk_error_append(err, "%s or %s with ", field->tags[0], field->tags[1]);
    trk_error_append(err, "%s", expected[field->syntax]);
    return TRK_ERROR;
}

trk_status trk_otf1_parse(otf1_lines *lines, const char *text, otf1_record *record, trk_error *err)
{
    static const otf1_record empty;
    const char *at = otf1_skip_blanks(text);

    *record = empty;
    record->kind = take_keyword(&at);
    if (record->kind == OTF1_UNKNOWN && *at != '#' && (*at < 'A' || *at > 'Z'))
        return trk_fail_line(err, TRK_E_CORRUPT, lines->source.file.name, lines->line,
                             "the line starts with byte 0x%02x; expected a keyword", (uint8_t)*at);
    if (record->kind >= OTF1_SNAPSHOT)
        return TRK_OK;

    const otf1_row *row = &trk_otf1_rows[record->kind];
    const otf1_field *field = row->fields;
    bool present = true;
    for (; field->syntax != OTF1_END; field++) {
        size_t column = (size_t)(at - text) + 1;
        present = take_tag(&at, field);
        if (present ? !take_value(&at, field, &lines->list, record)
                    : !(field->flags & OTF1_OPTIONAL))
            return fail_field(lines, row, field, column, err);
    }
    /* As in libotf, text after the last field is left to later versions. */
    if (!present && *at != '\n')
        return fail_field(lines, row, field, (size_t)(at - text) + 1, err);
    if (record->kind == OTF1_OLD_FILE_BEGIN || record->kind == OTF1_OLD_FILE_END)
        record->kind -= OTF1_OLD_FILE_BEGIN - OTF1_FILE_BEGIN;
    return TRK_OK;
}

/* otfaux fails on a much longer one. */
#define LONGEST_STRING (256 * TRK_KIB)

/* There is no escape, so a quote and a line feed become spaces, as they do in libotf. */
static char *put_string(char *at, trk_substr string, unsigned *changed)
{
    bool differs = string.len > LONGEST_STRING;

    *at++ = '"';
    for (size_t i = 0; i < TRK_MIN(string.len, LONGEST_STRING); i++) {
        *at = string.at[i];
        if (*at == '"' || *at == '\n') {
            *at = ' ';
            differs = true;
        }
        at++;
    }
    *at++ = '"';
    *changed += differs;
    return at;
}

static char *put_value(char *at, const otf1_field *field, const otf1_record *record,
                       unsigned *changed)
{
    switch (field->syntax) {
    case OTF1_STRING:
        return put_string(at, record->strings[field->slot], changed);
    case OTF1_DIGITS:
        memcpy(at, record->strings[field->slot].at, record->strings[field->slot].len);
        return at + record->strings[field->slot].len;
    case OTF1_LIST:
        for (size_t i = 0; i < record->list_count; i++) {
            at = otf1_put_hex(at, record->list[i]);
            *at++ = ',';
        }
        return at;
    case OTF1_U32:
        return otf1_put_hex(at, TRK_MIN(record->at[field->slot], UINT32_MAX));
    default:
        return otf1_put_hex(at, record->at[field->slot]);
    }
}

static char *put_word(char *at, const char *word)
{
    while (word && *word)
        *at++ = *word++;
    return at;
}

static bool is_omitted(const otf1_field *field, const otf1_record *record)
{
    if (!field->flags || field->syntax == OTF1_STRING)
        return false;
    /* A leave's function has no tag, so it has to stand before a source location. */
    return field->flags & OTF1_NEVER_WRITTEN ||
           (!record->at[field->slot] && (field->tags[0] || !record->at[OTF1_SOURCE]));
}

unsigned trk_otf1_format(trk_buf *out, const otf1_record *record)
{
    const otf1_row *row = &trk_otf1_rows[record->kind];
    char *at = trk_buf_room(out, 32 * TRK_COUNT(row->fields) + 9 * record->list_count +
                                     record->strings[0].len + record->strings[1].len);
    unsigned changed = 0;

    if (!at)
        return 0;
    at = put_word(at, row->keyword);
    for (const otf1_field *field = row->fields; field->syntax != OTF1_END; field++)
        if (!is_omitted(field, record))
            at = put_value(put_word(at, field->tags[0]), field, record, &changed);
    *at++ = '\n';
    trk_buf_commit(out, at);
    return changed;
}
