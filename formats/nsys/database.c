#include "formats/nsys/database.h"

#if TRK_WITH_SQLITE

#include <sqlite3.h>

#include "lib/base/cursor.h"
#include "lib/base/intern.h"

/* Places in the header of a file. */
enum { PAGE_SIZE_AT = 16, CHANGES_AT = 24, PAGES_AT = 28, VALID_FOR_AT = 92, HEADER_SIZE = 100 };

struct nsys_database {
    trk_context *ctx;
    const char *name;
    uint64_t size;
    sqlite3 *connection;
    sqlite3_stmt *string;
    trk_intern tables_read;
};

static trk_status fail(const nsys_database *db, const char *table, trk_error *err)
{
    int code = sqlite3_errcode(db->connection);

    if (code == SQLITE_NOMEM)
        return trk_fail_memory(err);
    return trk_fail(err,
                    code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? TRK_E_SYSTEM : TRK_E_CORRUPT,
                    "%s: table %s: %s", db->name, table, sqlite3_errmsg(db->connection));
}

/* The size that the header states, or 0. */
static uint64_t stated_size(const uint8_t *header)
{
    uint64_t page = trk_load(header + PAGE_SIZE_AT, 2, true);

    if (memcmp(header + CHANGES_AT, header + VALID_FOR_AT, 4) != 0)
        return 0;
    return (page == 1 ? 64 * TRK_KIB : page) * trk_load(header + PAGES_AT, 4, true);
}

static trk_status copy_rest(nsys_database *db, trk_source *source, trk_file *copy, trk_error *err)
{
    while (trk_source_left(source)) {
        TRK_TRY(trk_file_write(copy, db->size, source->data + source->pos, trk_source_left(source),
                               err));
        db->size += trk_source_left(source);
        source->pos = source->len;
        if (trk_source_need(source, 1, err) != TRK_OK && !trk_salvages(db->ctx, err))
            return TRK_ERROR;
    }
    return trk_file_finish(copy, err);
}

/* Stores the path of a regular file with the source's bytes. */
static trk_status find_file(nsys_database *db, const char *path, trk_source *source, trk_buf *file,
                            trk_error *err)
{
    trk_file copy = { 0 };

    if (source->file.seekable && !source->decoding && strcmp(path, "-") != 0) {
        db->size = source->file.length;
        trk_buf_text(file, path);
        return TRK_OK;
    }
    TRK_TRY(trk_context_add_folder(db->ctx, db->name, &path, err));
    trk_buf_printf(file, "%s/copy", path);
    if (file->failed)
        return trk_fail_memory(err);

    trk_status st = trk_file_create(&copy, trk_buf_string(file), path, err);
    if (st == TRK_OK)
        st = copy_rest(db, source, &copy, err);
    trk_file_close(&copy);
    return st;
}

/* SQLite takes no lock on an immutable file, and neither reads nor makes a journal beside it. */
static trk_status open_connection(nsys_database *db, const char *path, trk_error *err)
{
    const int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    trk_buf uri = { 0 };

    trk_buf_text(&uri, *path == '/' ? "file:" : "file:./");
    for (; *path; path++)
        trk_buf_printf(&uri, "%%%02x", (unsigned char)*path);
    trk_buf_text(&uri, "?immutable=1");

    const char *text = trk_buf_string(&uri);
    int code = uri.failed ? SQLITE_NOMEM : sqlite3_open_v2(text, &db->connection, flags, NULL);
    trk_buf_free(&uri);
    if (code != SQLITE_OK)
        return fail(db, "sqlite_master", err);
    /* A view or a virtual table could make rows without end. */
    sqlite3_db_config(db->connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_drop_modules(db->connection, NULL);
    sqlite3_limit(db->connection, SQLITE_LIMIT_LENGTH, NSYS_LONGEST_ROW);
    /* This makes it accept a file that is shorter than its header says. */
    sqlite3_db_config(db->connection, SQLITE_DBCONFIG_WRITABLE_SCHEMA, (int)db->ctx->salvage, NULL);
    if (sqlite3_exec(db->connection, "PRAGMA cell_size_check = 1; SELECT 1 FROM sqlite_master",
                     NULL, NULL, NULL) != SQLITE_OK)
        return fail(db, "sqlite_master", err);
    return TRK_OK;
}

/* With a NULL column: whether the table is there. */
static bool has_column(const nsys_database *db, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(db->connection, NULL, table, column, NULL, NULL, NULL,
                                         NULL, NULL) == SQLITE_OK;
}

static trk_status prepare_strings(nsys_database *db, trk_error *err)
{
    if (!has_column(db, "StringIds", NULL))
        return trk_fail(err, TRK_E_UNSUPPORTED,
                        "%s: this database has no table StringIds, so it is no export of Nsight "
                        "Systems; for rocprofv3, use --output-format pftrace",
                        db->name);
    /* Looking up any other column than the row id would read the table for each name. */
    if (sqlite3_prepare_v2(db->connection,
                           "SELECT value FROM StringIds WHERE rowid = ?1 AND id = ?1", -1,
                           &db->string, NULL) != SQLITE_OK)
        return fail(db, "StringIds", err);
    return TRK_OK;
}

static trk_status check_size(nsys_database *db, uint64_t stated, trk_error *err)
{
    if (db->size >= stated)
        return TRK_OK;
    trk_error_place(err, TRK_E_TRUNCATED, db->name, "byte", db->size,
                    "the file ends here, but its header says that it has %llu bytes",
                    (unsigned long long)stated);
    return trk_salvages(db->ctx, err) ? TRK_OK : TRK_ERROR;
}

trk_status trk_nsys_open(trk_context *ctx, const char *path, trk_source *source,
                         nsys_database **out, trk_error *err)
{
    nsys_database *db = *out = calloc(1, sizeof *db);

    if (!db)
        return trk_fail_memory(err);
    db->ctx = ctx;
    db->name = source->file.name;
    TRK_TRY(trk_source_need(source, HEADER_SIZE, err));
    if (memcmp(source->data, NSYS_MAGIC, TRK_MIN(source->len, sizeof NSYS_MAGIC)) != 0)
        return trk_fail_at(err, TRK_E_CORRUPT, db->name, 0,
                           "this is no SQLite file; make one with nsys export --type sqlite");
    if (source->len < HEADER_SIZE)
        return trk_fail_at(err, TRK_E_TRUNCATED, db->name, source->len,
                           "the file ends inside its header");

    uint64_t stated = stated_size(source->data);
    trk_buf file = { 0 };
    trk_status st = find_file(db, path, source, &file, err);
    path = trk_buf_string(&file);
    if (st == TRK_OK)
        st = file.failed ? trk_fail_memory(err) : check_size(db, stated, err);
    if (st == TRK_OK)
        st = open_connection(db, path, err);
    trk_buf_free(&file);
    return st == TRK_OK ? prepare_strings(db, err) : st;
}

void trk_nsys_close(nsys_database *db)
{
    if (!db)
        return;
    sqlite3_finalize(db->string);
    sqlite3_close(db->connection);
    trk_intern_free(&db->tables_read);
    free(db);
}

static trk_status prepare_select(nsys_database *db, const char *table, const char *const *columns,
                                 unsigned count, sqlite3_stmt **select, trk_error *err)
{
    sqlite3_str *text = sqlite3_str_new(db->connection);

    sqlite3_str_appendall(text, "SELECT ");
    for (unsigned i = 0; i < count; i++)
        if (columns[i] && has_column(db, table, columns[i]))
            sqlite3_str_appendf(text, "\"%w\", ", columns[i]);
        else
            sqlite3_str_appendall(text, "NULL, ");
    sqlite3_str_appendf(text, "NULL FROM \"%w\" NOT INDEXED", table);

    char *sql = sqlite3_str_finish(text);
    if (!sql)
        return trk_fail_memory(err);

    int code = sqlite3_prepare_v2(db->connection, sql, -1, select, NULL);
    sqlite3_free(sql);
    return code == SQLITE_OK ? TRK_OK : fail(db, table, err);
}

static void load_row(sqlite3_stmt *select, unsigned count, nsys_row *row)
{
    row->present = 0;
    for (unsigned i = 0; i < count; i++) {
        sqlite3_value *value = sqlite3_column_value(select, (int)i);
        int type = sqlite3_value_type(value);
        row->present |= (uint32_t)(type == SQLITE_INTEGER) << i;
        row->values[i] = type == SQLITE_INTEGER ? sqlite3_value_int64(value) : 0;
        row->texts[i] = type == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
    }
}

static trk_status take_rows(nsys_database *db, sqlite3_stmt *select, nsys_row *row,
                            nsys_row_fn *take, void *self, trk_error *err)
{
    unsigned count = (unsigned)sqlite3_column_count(select) - 1;
    int code;

    while ((code = sqlite3_step(select)) == SQLITE_ROW) {
        /* Damaged pages may lead to the same rows again and again. */
        if (++row->number > db->size / 4)
            return trk_fail(err, TRK_E_CORRUPT,
                            "%s: table %s: it has more rows than fit in the file", db->name,
                            row->table);
        load_row(select, count, row);
        if (take(self, row, err) != TRK_OK && !trk_salvages(db->ctx, err))
            return TRK_ERROR;
    }
    return code == SQLITE_DONE ? TRK_OK : fail(db, row->table, err);
}

trk_status trk_nsys_read_table(nsys_database *db, const char *table, const char *const *columns,
                               unsigned count, nsys_row_fn *take, void *self, trk_error *err)
{
    nsys_row row = { .table = table };
    sqlite3_stmt *select = NULL;

    if (!has_column(db, table, NULL))
        return TRK_OK;
    if (trk_intern_add(&db->tables_read, table, strlen(table)) == TRK_NONE)
        return trk_fail_memory(err);

    trk_status st = prepare_select(db, table, columns, count, &select, err);
    if (st == TRK_OK)
        st = take_rows(db, select, &row, take, self, err);
    sqlite3_finalize(select);
    return st == TRK_OK || trk_salvages(db->ctx, err) ? TRK_OK : TRK_ERROR;
}

trk_status trk_nsys_string(nsys_database *db, int64_t id, const char **text, trk_error *err)
{
    sqlite3_reset(db->string);
    sqlite3_bind_int64(db->string, 1, id);

    int code = sqlite3_step(db->string);
    *text = code == SQLITE_ROW ? (const char *)sqlite3_column_text(db->string, 0) : NULL;
    if (code == SQLITE_ROW || code == SQLITE_DONE)
        return TRK_OK;
    return fail(db, "StringIds", err) == TRK_ERROR && trk_salvages(db->ctx, err) ? TRK_OK
                                                                                 : TRK_ERROR;
}

static trk_status count_row(void *self, const nsys_row *row, trk_error *err)
{
    (void)err;
    *(uint64_t *)self = row->number;
    return TRK_OK;
}

static trk_status lose_table(void *self, const nsys_row *row, trk_error *err)
{
    nsys_database *db = self;
    const char *table = row->texts[0];
    uint64_t count = 0;

    if (!table || trk_intern_find(&db->tables_read, table, strlen(table)) != TRK_NONE ||
        !(has_column(db, table, "start") || has_column(db, table, "timestamp")))
        return TRK_OK;
    TRK_TRY(trk_nsys_read_table(db, table, NULL, 0, count_row, &count, err));
    trk_lose(db->ctx, count, "rows of the table %s", table);
    return TRK_OK;
}

trk_status trk_nsys_lose_other_tables(nsys_database *db, trk_error *err)
{
    return trk_nsys_read_table(db, "sqlite_master", (const char *[]){ "name" }, 1, lose_table, db,
                               err);
}

#endif
