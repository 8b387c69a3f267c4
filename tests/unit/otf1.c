/* OTF1's numbers, records and compression, and the names of operations. */
#include <zlib.h>

#include "formats/otf1/files.h"
#include "formats/otf1/hex.h"
#include "formats/otf1/mapping.h"
#include "lib/io/sink.h"
#include "lib/model/collective_ops.h"
#include "tests/unit/check.h"

static void numbers_agree_with_stdio(void)
{
    for (int i = 0; i < 20000; i++) {
        uint64_t value = check_any_width(), back;
        char ours[48] = { 0 }, theirs[24];
        char *end = otf1_put_hex(ours, value);
        *end = '\0';
        snprintf(theirs, sizeof theirs, "%" PRIx64, value);
        CHECK_STR(ours, theirs);

        do
            *end = (char)check_below(256);
        while (*end && strchr("0123456789abcdef", *end));
        CHECK_EQ(otf1_get_hex16(ours, &back), end - ours);
        CHECK_EQ(back, value);
    }
}

static otf1_record random_record(otf1_kind kind, uint32_t *list)
{
    otf1_record record = { .kind = kind };

    for (const otf1_field *field = trk_otf1_rows[kind].fields; field->syntax != OTF1_END; field++) {
        uint64_t value = check_below(3) ? check_any_width() : 0;
        if (field->syntax == OTF1_U32 || field->syntax == OTF1_U64)
            record.at[field->slot] = field->syntax == OTF1_U32 ? (uint32_t)value : value;
        else if (field->syntax == OTF1_LIST)
            for (record.list = list; record.list_count < value % 4;)
                list[record.list_count++] = (uint32_t)check_any_width();
        else
            record.strings[field->slot] = (trk_substr){ "0a1b", 1 + value % 4 };
    }
    return record;
}

static void records_parse_as_they_were_written(void)
{
    otf1_lines lines = { .source.file.name = (char[]){ "text" } };
    trk_buf text = { 0 };
    trk_error err;

    for (int i = 0; i < 20000; i++) {
        otf1_kind kind = (otf1_kind)check_below(OTF1_SNAPSHOT);
        if (kind == OTF1_DEF_VERSION || kind == OTF1_OLD_FILE_BEGIN || kind == OTF1_OLD_FILE_END)
            continue;
        uint32_t list[4];
        otf1_record want = random_record(kind, list), got;
        text.len = 0;
        CHECK_EQ(trk_otf1_format(&text, &want), 0);
        trk_buf_add(&text, (char[TRK_SOURCE_PADDING]){ 0 }, TRK_SOURCE_PADDING);
        CHECK_OK(trk_otf1_parse(&lines, text.data, &got, &err), &err);
        CHECK_EQ(got.kind, kind);
        CHECK(memcmp(got.at, want.at, sizeof got.at) == 0);
        CHECK_EQ(got.strings[OTF1_NAME].len, want.strings[OTF1_NAME].len);
        CHECK_EQ(got.strings[OTF1_TEXT].len, want.strings[OTF1_TEXT].len);
        CHECK_EQ(got.list_count, want.list_count);
        for (size_t k = 0; k < got.list_count; k++)
            CHECK_EQ(got.list[k], list[k]);
    }
    trk_buf_free(&text);
    trk_vec_free(&lines.list);
}

static void write_file(const trk_codec *codec, const void *bytes, size_t size)
{
    trk_sink sink = { 0 };
    trk_error err;

    unlink("file");
    CHECK_OK(trk_file_create(&sink.file, "file", "file", &err), &err);
    if (codec)
        CHECK_OK(trk_sink_encode(&sink, codec, 0, &err), &err);
    CHECK_OK(trk_sink_write(&sink, bytes, size, &err), &err);
    CHECK_OK(trk_sink_finish(&sink, &err), &err);
}

/* The size of the file's content, or SIZE_MAX if it is refused. */
static size_t inflated_size(void)
{
    trk_source source;
    trk_error err;

    CHECK_OK(trk_source_open(&source, "file", 1 + check_below(300), NULL, &err), &err);
    CHECK_OK(trk_source_decode(&source, &trk_otf1_codec, &err), &err);

    size_t size = trk_source_need(&source, SIZE_MAX, &err) == TRK_OK ? source.len : SIZE_MAX;
    trk_source_close(&source);
    return size;
}

static void a_cut_shows_unless_it_is_between_pieces(void)
{
    static uint8_t text[40000];
    size_t accepted = 0;

    for (size_t i = 0; i < sizeof text; i++)
        text[i] = check_below(100) ? 'a' : 'b';
    write_file(&trk_otf1_codec, text, sizeof text);
    CHECK_EQ(inflated_size(), sizeof text);
    for (off_t size = (off_t)trk_file_size("file"); size-- > 0;) {
        CHECK(truncate("file", size) == 0);
        accepted += inflated_size() != SIZE_MAX;
    }
    CHECK_EQ(accepted, 1);
}

static void a_stream_that_ends_is_read_too(void)
{
    uint8_t packed[64];
    uLongf size = sizeof packed;

    CHECK_EQ(compress(packed, &size, (const uint8_t *)"1\n*1\n", 5), Z_OK);
    write_file(NULL, packed, size);
    CHECK_EQ(inflated_size(), 5);
}

static void names_tell_operations_and_roles(void)
{
    for (uint32_t op = 0; op < OTF1_OP_COUNT; op++)
        CHECK_EQ(trk_op_of_function(trk_op_function(op)), op);
    CHECK_EQ(trk_op_of_function("mpi_iallreduce"), TRK_OP_ALLREDUCE);
    CHECK_EQ(trk_op_of_function("MPI_Comm_split"), TRK_OP_CREATE_HANDLE);
    CHECK_EQ(trk_op_of_function("MPI_Reduce_local"), TRK_NONE);
    CHECK_EQ(trk_otf1_op("custom", 3), TRK_OP_GATHER);
    CHECK_EQ(trk_otf1_op_type(TRK_OP_SCATTERV), 2);
    CHECK_EQ(trk_otf1_op_type(TRK_OP_SCAN), 4);
    CHECK_EQ(trk_role_of_name("MPI_Issend"), TRK_ROLE_POINT2POINT);
    CHECK_EQ(trk_role_of_name("MPI_Reduce"), TRK_ROLE_COLL_ALL2ONE);
    CHECK_EQ(trk_role_of_name("!$omp ibarrier @a.c:3"), TRK_ROLE_IMPLICIT_BARRIER);
    CHECK_EQ(trk_role_of_name("reduce"), TRK_ROLE_FUNCTION);
    CHECK_EQ(trk_paradigm_of_name("omp_set_lock"), TRK_PARADIGM_OPENMP);
}

CHECK_MAIN(CASE(numbers_agree_with_stdio), CASE(records_parse_as_they_were_written),
           CASE(a_cut_shows_unless_it_is_between_pieces), CASE(a_stream_that_ends_is_read_too),
           CASE(names_tell_operations_and_roles))
