/* Sources over files and pipes, plain and compressed, against the bytes in memory. */
#include "tests/unit/files.h"

#include <signal.h>
#include <sys/resource.h>

#include "lib/io/sink.h"
#include "lib/io/source.h"

static const trk_codec *const codecs[] = { NULL, &trk_codec_gzip, &trk_codec_zstd };
static trk_error err;
static char content[300000];

static void make_content(void)
{
    for (size_t i = 0; i < sizeof content; i++)
        content[i] = "\n\0abcdefgh"[i % 5000 < 4000 ? check_below(10) : 2];
}

/* Writes that much of the content in pieces of up to `longest` bytes. */
static void write_file(const char *path, const trk_codec *codec, size_t size, size_t longest)
{
    trk_sink sink = { 0 };

    remove(path);
    CHECK_OK(trk_file_create(&sink.file, path, path, &err), &err);
    if (codec)
        CHECK_OK(trk_sink_encode(&sink, codec, 0, &err), &err);
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = check_below(longest + 1);
        piece = TRK_MIN(piece, size - done);
        CHECK_OK(trk_sink_write(&sink, content + done, piece, &err), &err);
    }
    CHECK_OK(trk_sink_finish(&sink, &err), &err);
}

/* Makes the standard input a pipe on which a file arrives in small pieces. */
static void pipe_in(const char *path)
{
    trk_buf bytes = { 0 };
    int ends[2];

    load(path, &bytes);
    signal(SIGCHLD, SIG_IGN);
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        close(ends[0]);
        for (size_t done = 0, piece = 1; done < bytes.len; done += piece, piece = done % 777 + 1)
            if (write(ends[1], bytes.data + done, TRK_MIN(piece, bytes.len - done)) < 0)
                break;
        _exit(0);
    }
    CHECK(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
    trk_buf_free(&bytes);
}

static trk_source open_source(const char *path)
{
    trk_source source;

    CHECK_OK(trk_source_open(&source, path, 1 + check_below(2000), NULL, &err), &err);
    CHECK_OK(trk_source_decompress(&source, &err), &err);
    return source;
}

static void check_window(const trk_source *source, size_t offset, size_t size)
{
    CHECK_EQ(trk_source_offset(source), offset);
    CHECK(source->base + source->len <= size);
    CHECK(!source->ended || source->base + source->len == size);
    CHECK(memcmp(source->data, content + source->base, source->len) == 0);
    for (size_t i = 0; i < TRK_SOURCE_PADDING; i++)
        CHECK_EQ(source->data[source->len + i], 0);
}

/* Each of these does one thing at an offset of a source of that size, and returns the new one. */

static size_t take_line(trk_source *source, size_t offset, size_t size)
{
    const char *feed = memchr(content + offset, '\n', size - offset), *line;
    size_t want = feed ? (size_t)(feed - content) + 1 - offset : size - offset, len;

    CHECK_EQ(trk_source_line(source, &line, &len, &err), want ? TRK_OK : TRK_END);
    CHECK(len == want && memcmp(line, content + offset, len) == 0);
    return offset + len;
}

static size_t take_bytes(trk_source *source, size_t offset, size_t size)
{
    size_t need = check_below(3000), want = TRK_MIN(need, size - offset);

    CHECK_OK(trk_source_need(source, need, &err), &err);
    CHECK(trk_source_left(source) >= want);
    source->pos += want;
    return offset + want;
}

static size_t jump(trk_source *source, size_t offset, size_t size)
{
    size_t to =
        source->file.seekable ? check_below(size + size / 8 + 2) : offset + check_below(999);

    if (source->file.seekable && check_below(10) == 0)
        to = 0;
    CHECK_OK(trk_source_seek(source, to, &err), &err);
    return TRK_MIN(to, size);
}

static void wander(trk_source *source, size_t size)
{
    static size_t (*const moves[])(trk_source *, size_t, size_t) = { take_line, take_bytes, jump };
    size_t offset = 0;

    for (int step = 0; step < 40; step++) {
        check_window(source, offset, size);
        offset = moves[check_below(TRK_COUNT(moves))](source, offset, size);
    }
    trk_source_close(source);
}

static void any_reads_and_seeks_give_the_content(void)
{
    make_content();
    for (int round = 0; round < 90; round++) {
        size_t size = check_below((uint64_t)1 << check_below(17));
        write_file("file", codecs[round % 3], size, 5000);

        trk_source source = open_source("file");
        wander(&source, size);
        pipe_in("file");
        source = open_source("-");
        if (round % 2)
            CHECK_OK(trk_source_retain(&source, &err), &err);
        CHECK_STR(source.file.name, "standard input");
        wander(&source, size);
    }
}

/* A damaged file may hold any number where a size or an offset belongs. */
static void absurd_sizes_and_offsets_lead_to_the_end(void)
{
    make_content();
    write_file("file", NULL, 9000, 9000);
    for (unsigned shift = 0; shift < 4; shift++) {
        trk_source source = open_source("file");
        CHECK_OK(trk_source_seek(&source, UINT64_MAX >> shift, &err), &err);
        check_window(&source, 9000, 9000);
        CHECK_OK(trk_source_seek(&source, 1, &err), &err);
        CHECK_OK(trk_source_need(&source, SIZE_MAX >> shift, &err), &err);
        CHECK(trk_source_left(&source) == 8999 && source.capacity < 20000);
        trk_source_close(&source);
    }
}

static void a_pipe_cannot_go_back(void)
{
    write_file("file", NULL, 9000, 9000);
    pipe_in("file");

    trk_source source = open_source("-");
    CHECK_OK(trk_source_seek(&source, 8000, &err), &err);
    CHECK_EQ(trk_source_seek(&source, 0, &err), TRK_ERROR);
    CHECK_STR(err.message, "standard input: a pipe can be read only once");
    trk_source_close(&source);
}

/* Reads bytes as a file, to its end. Stores the size of what they stand for. */
static trk_status read_all(const char *bytes, size_t len, size_t *size)
{
    save_bytes("copy", bytes, len);

    trk_source source = open_source("copy");
    trk_status st = trk_source_need(&source, SIZE_MAX, &err);
    *size = source.len;
    trk_source_close(&source);
    return st;
}

static void compressed_files_may_be_joined_but_not_cut_or_changed(void)
{
    make_content();
    for (size_t i = 1; i < TRK_COUNT(codecs); i++) {
        trk_buf bytes = { 0 };
        size_t size;
        write_file("file", codecs[i], 300, 300);
        load("file", &bytes);
        load("file", &bytes);
        CHECK(bytes.data);

        for (size_t len = 4; len <= bytes.len; len++) {
            trk_status st = read_all(bytes.data, len, &size);
            if (len % (bytes.len / 2) == 0) {
                CHECK(st == TRK_OK && size == 600 * len / bytes.len);
            } else {
                CHECK(st == TRK_ERROR && err.code == TRK_E_TRUNCATED);
                CHECK_HAS(err.message, "copy: byte ");
            }
        }
        bytes.data[bytes.len / 4] ^= 0x10;
        CHECK(read_all(bytes.data, bytes.len, &size) == TRK_ERROR && err.code == TRK_E_CORRUPT);
        trk_buf_free(&bytes);
    }
}

/* pzstd puts the size of each frame into a skippable frame before it. */
static void zstd_may_start_with_a_skippable_frame(void)
{
    trk_buf bytes = { 0 };
    size_t size;

    make_content();
    write_file("file", &trk_codec_zstd, 3000, 3000);
    trk_buf_add(&bytes, "\x50\x2a\x4d\x18\4\0\0\0size", 12);
    load("file", &bytes);
    CHECK_OK(read_all(bytes.data, bytes.len, &size), &err);
    CHECK_EQ(size, 3000);
    trk_buf_free(&bytes);
}

/* The size of the pipeline's writes depends on the threads and on the memory. */
static void compressed_bytes_do_not_depend_on_the_size_of_writes(void)
{
    make_content();
    for (size_t i = 1; i < TRK_COUNT(codecs); i++) {
        trk_buf small = { 0 }, large = { 0 };
        write_file("file", codecs[i], sizeof content, 300);
        load("file", &small);
        write_file("file", codecs[i], sizeof content, 1 << 30);
        load("file", &large);
        CHECK(small.len == large.len && small.len < sizeof content / 2);
        CHECK_EQ(memcmp(trk_buf_string(&small), trk_buf_string(&large), small.len), 0);
        trk_buf_free(&small);
        trk_buf_free(&large);
    }
}

static void more_files_than_descriptors_can_be_in_use(void)
{
    enum { FILES = 200 };
    static trk_file files[2][FILES];
    char name[16];

    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 }) == 0);
    for (uint32_t i = 0; i < FILES; i++) {
        snprintf(name, sizeof name, "%u", i);
        CHECK_OK(trk_file_create(&files[0][i], name, name, &err), &err);
        CHECK_OK(trk_file_open(&files[1][i], name, NULL, &err), &err);
    }
    for (uint32_t i = 0, got; i < 3 * FILES; i++) {
        CHECK_OK(trk_file_write(&files[0][i % FILES], i, &i, sizeof i, &err), &err);
        size_t size;
        CHECK_OK(trk_file_read(&files[1][i % FILES], i, &got, sizeof got, &size, &err), &err);
        CHECK_EQ(size, sizeof got);
        CHECK_EQ(got, i);
    }
    for (uint32_t i = 0; i < FILES; i++) {
        CHECK_OK(trk_file_finish(&files[0][i], &err), &err);
        trk_file_close(&files[1][i]);
    }
}

static void a_missing_file_is_an_error_unless_expected(void)
{
    trk_source source;
    bool missing = false;

    CHECK_EQ(trk_source_open(&source, "absent", 100, NULL, &err), TRK_ERROR);
    CHECK_STR(err.message, "absent: cannot open: No such file or directory");
    CHECK_OK(trk_source_open(&source, "absent", 100, &missing, &err), &err);
    CHECK(missing);
}

CHECK_MAIN(CASE(any_reads_and_seeks_give_the_content),
           CASE(absurd_sizes_and_offsets_lead_to_the_end), CASE(a_pipe_cannot_go_back),
           CASE(compressed_files_may_be_joined_but_not_cut_or_changed),
           CASE(zstd_may_start_with_a_skippable_frame),
           CASE(compressed_bytes_do_not_depend_on_the_size_of_writes),
           CASE(more_files_than_descriptors_can_be_in_use),
           CASE(a_missing_file_is_an_error_unless_expected))
