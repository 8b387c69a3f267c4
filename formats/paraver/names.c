/* The .pcf file, which names states, event types and their values, and the .row file, which names
 * threads and nodes. Both have sections that start with a keyword. */
#include "formats/paraver/reader.h"
#include "lib/base/number.h"
#include "lib/io/path.h"

enum { PIECE = 64 * TRK_KIB, LONGEST_NAME = 64 * TRK_KIB };

typedef enum { OTHER, TYPES, VALUES } pcf_section;

typedef struct {
    prv_reader *r;
    const char *file;
    uint64_t line;
    pcf_section section;
    uint32_t value_list; /* of the section */
    trk_map *names;      /* that this level of the .row file fills, or NULL */
    uint64_t position;
} names_file;

typedef trk_status line_fn(names_file *f, prv_line line, trk_error *err);

static void skip_blanks(prv_line *line)
{
    while (line->at < line->end && (*line->at == ' ' || *line->at == '\t'))
        line->at++;
}

static bool take_word(prv_line *line, const char *word)
{
    size_t len = strlen(word), left = (size_t)(line->end - line->at);

    if (left < len || memcmp(line->at, word, len) != 0 ||
        (left > len && line->at[len] != ' ' && line->at[len] != '\t'))
        return false;
    line->at += len;
    skip_blanks(line);
    return true;
}

static bool take_number(prv_line *line, uint64_t *value)
{
    bool negative = *line->at == '-';

    line->at += negative;
    if (line->at >= line->end || !trk_parse_u64(&line->at, value))
        return false;
    *value = negative ? 0 - *value : *value;
    skip_blanks(line);
    return true;
}

static trk_status add_text(const names_file *f, prv_line line, uint32_t *text, trk_error *err)
{
    size_t len = strnlen(line.at, (size_t)(line.end - line.at));

    if (len > LONGEST_NAME)
        return trk_fail_line(err, TRK_E_UNSUPPORTED, f->file, f->line,
                             "a name is longer than the limit of %d bytes", LONGEST_NAME);
    *text = trk_intern_add(&f->r->texts, line.at, len);
    return *text == TRK_NONE ? trk_fail_memory(err) : TRK_OK;
}

static trk_status put_name(const names_file *f, trk_map *names, uint64_t key, prv_line line,
                           trk_error *err)
{
    uint32_t text;

    if (line.at == line.end)
        return TRK_OK;
    TRK_TRY(add_text(f, line, &text, err));
    return trk_map_put(names, key, text) ? TRK_OK : trk_fail_memory(err);
}

/* Extrae shortens a long name, as in "__mpi_ro..mal_init [__mpi_routines_MOD_mpi_minimal_init]". */
static prv_line full_name(prv_line line)
{
    bool shortened = false;

    for (const char *at = line.at; line.end - at > 3 && line.end[-1] == ']'; at++) {
        if (shortened && at[0] == ' ' && at[1] == '[')
            return (prv_line){ at + 2, line.end - 1, true };
        shortened |= at[0] == '.' && at[1] == '.';
    }
    return line;
}

static trk_status begin_section(names_file *f, prv_line line, trk_error *err)
{
    prv_reader *r = f->r;
    bool states = take_word(&line, "STATES");

    if (states || take_word(&line, "EVENT_TYPE")) {
        if (!trk_vec_push(&r->value_labels, (trk_map){ 0 }))
            return trk_fail_memory(err);
        f->value_list = (uint32_t)r->value_labels.count;
        f->section = states ? VALUES : TYPES;
        if (states)
            r->types.items[PRV_STATES].value_list = f->value_list;
    } else {
        f->section = f->section == TYPES && take_word(&line, "VALUES") ? VALUES : OTHER;
    }
    return TRK_OK;
}

static trk_status name_type(names_file *f, uint64_t code, prv_line label, trk_error *err)
{
    prv_reader *r = f->r;
    uint32_t text, index = trk_prv_find_type(r, code);

    if (index == TRK_NONE)
        return trk_fail_memory(err);
    TRK_TRY(add_text(f, label, &text, err));

    prv_type *type = &r->types.items[index];
    if (label.at < label.end)
        type->label = r->texts.keys.items[text].bytes;
    /* A type may be listed again, and keeps the first values that it was given. */
    if (!type->value_list || !r->value_labels.items[type->value_list - 1].count)
        type->value_list = f->value_list;
    return TRK_OK;
}

static trk_status read_pcf_line(names_file *f, prv_line line, trk_error *err)
{
    uint64_t first, code;
    prv_line whole = line;

    if (*line.at == '#' || take_word(&line, "PRECISION"))
        return TRK_OK;
    if (*line.at >= 'A' && *line.at <= 'Z')
        return begin_section(f, line, err);
    if (f->section == OTHER)
        return TRK_OK;
    if (!take_number(&line, &first) || (f->section == TYPES && !take_number(&line, &code)))
        return trk_fail_line(err, TRK_E_CORRUPT, f->file, f->line, "found '%.*s' in place of %s",
                             (int)TRK_MIN(whole.end - whole.at, 40), whole.at,
                             f->section == TYPES ? "a colour, a type and a label"
                                                 : "a value and a label");
    if (f->section == TYPES)
        return name_type(f, code, line, err);
    return put_name(f, &f->r->value_labels.items[f->value_list - 1], first, full_name(line), err);
}

static trk_status read_row_line(names_file *f, prv_line line, trk_error *err)
{
    if (!take_word(&line, "LEVEL"))
        return f->names ? put_name(f, f->names, f->position++, line, err) : TRK_OK;
    f->names = take_word(&line, "THREAD") ? &f->r->thread_names
               : take_word(&line, "NODE") ? &f->r->node_names
                                          : NULL;
    f->position = 0;
    return TRK_OK;
}

static trk_status read_lines(names_file *f, trk_source *source, line_fn *read, trk_error *err)
{
    prv_line line;
    trk_status st;

    while ((st = trk_prv_next_line(source, &line, err)) == TRK_OK) {
        f->line++;
        if (line.at == line.end)
            continue;
        if ((trk_prv_check_line_ends(f->file, f->line, line, err) != TRK_OK ||
             read(f, line, err) != TRK_OK) &&
            !trk_salvages(f->r->input.ctx, err))
            return TRK_ERROR;
    }
    return st == TRK_END ? TRK_OK : st;
}

static trk_status read_file(prv_reader *r, const char *path, line_fn *read, trk_error *err)
{
    names_file f = { r, .file = path };
    trk_source source = { 0 };
    bool missing = false;
    trk_status st = trk_source_open(&source, path, PIECE, &missing, err);

    if (st == TRK_OK && !missing)
        st = trk_read_files_add(&r->input.ctx->read_files, path, NULL, err);
    if (st == TRK_OK && !missing)
        st = read_lines(&f, &source, read, err);
    trk_source_close(&source);
    return st;
}

/* The file with this suffix beside NAME.prv or NAME.prv.gz. */
static trk_path beside(const char *path, const char *suffix)
{
    const trk_codec *codec = trk_codec_by_name(path);
    trk_path stem =
        trk_pathf("%.*s", (int)(strlen(path) - (codec ? strlen(codec->suffix) : 0)), path);

    if (trk_has_suffix(stem.text, ".prv"))
        *strrchr(stem.text, '.') = '\0';
    return trk_pathf("%s%s", stem.text, suffix);
}

trk_status trk_prv_read_names(prv_reader *r, const char *path, trk_error *err)
{
    if (strcmp(path, "-") != 0) {
        TRK_TRY(read_file(r, beside(path, ".pcf").text, read_pcf_line, err));
        TRK_TRY(read_file(r, beside(path, ".row").text, read_row_line, err));
    }
    if (!r->value_labels.count)
        trk_note(r->input.ctx, "%s: no .pcf file beside it names its events, so most have numbers",
                 r->file);
    return TRK_OK;
}
