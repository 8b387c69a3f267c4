/* Small files for tests, through stdio. */
#ifndef TRK_TESTS_FILES_H
#define TRK_TESTS_FILES_H

#include "lib/base/buf.h"
#include "tests/unit/check.h"

static inline void save_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");

    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static inline void save_text(const char *path, const char *text)
{
    save_bytes(path, text, strlen(text));
}

/* Appends the content of a file. */
static inline void load(const char *path, trk_buf *content)
{
    FILE *file = fopen(path, "rb");
    char piece[4096];

    if (!file)
        FAIL("there is no file %s", path);
    while (!feof(file) && !ferror(file))
        trk_buf_add(content, piece, fread(piece, 1, sizeof piece, file));
    CHECK(!ferror(file) && fclose(file) == 0 && !content->failed);
}

#endif
