/* Records of words, as they wait in the scratch store. Each word is stored as its difference from
 * the same word of the record before, in as few bytes as that needs. One byte has the lengths of
 * two words, so that neither direction branches on the data. */
#ifndef TRK_ORDER_PACKED_WORDS_H
#define TRK_ORDER_PACKED_WORDS_H

#include "lib/base/varint.h"

/* Both directions touch up to this many bytes after a record. */
enum { TRK_PACKING_SLACK = 16 };

/* The words of the record before. It is zeroed for the first. */
typedef struct {
    uint64_t words[64];
} trk_packing;

static inline size_t trk_packed_size_limit(size_t words)
{
    return 9 * (words + 2) + TRK_PACKING_SLACK;
}

static inline unsigned trk_pack_word(char *at, uint64_t word, uint64_t *before)
{
    uint64_t code = trk_zigzag(word - *before);

    *before = word;
    trk_store(at, code, sizeof code);
    return (unsigned)(63 ^ __builtin_clzll(code | 1)) / 8 + (code != 0);
}

static inline uint64_t trk_unpack_word(const char *at, unsigned length, uint64_t *before)
{
    return *before += trk_unzigzag(trk_load((const uint8_t *)at, length, false));
}

/* Stores a record with its number of words, and returns its end. */
static inline char *trk_pack_words(trk_packing *p, char *at, const uint64_t *words, size_t count)
{
    at = trk_put_num(at, count);
    for (size_t i = 0; i < count; i += 2) {
        uint64_t *before = &p->words[i % TRK_COUNT(p->words)];
        unsigned first = trk_pack_word(at + 1, words[i], before);
        unsigned second =
            i + 1 < count ? trk_pack_word(at + 1 + first, words[i + 1], before + 1) : 0;
        *at = (char)(first | second << 4);
        at += 1 + first + second;
    }
    return at;
}

/* Reads the words of a record, after trk_get_num has read their number. */
static inline void trk_unpack_words(trk_packing *p, trk_cursor *c, uint64_t *words, size_t count)
{
    const char *at = (const char *)c->data + c->pos;

    for (size_t i = 0; i < count; i += 2) {
        uint64_t *before = &p->words[i % TRK_COUNT(p->words)];
        unsigned first = (uint8_t)*at & 15, second = (uint8_t)*at >> 4;
        words[i] = trk_unpack_word(at + 1, first, before);
        if (i + 1 < count)
            words[i + 1] = trk_unpack_word(at + 1 + first, second, before + 1);
        at += 1 + first + second;
    }
    c->pos = (size_t)(at - (const char *)c->data);
}

#endif
