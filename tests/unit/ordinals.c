#include "lib/track/ordinals.h"

#include "tests/unit/check.h"

enum { SIZE = 1500 };

/* Runs, regular patterns and noise, added in no order. */
static void draw(trk_ordinals *set, bool *model)
{
    memset(model, 0, SIZE);
    for (unsigned parts = check_below(5); parts > 0; parts--) {
        unsigned first = check_below(SIZE), step = 1u << check_below(3);
        unsigned end = first + 1 + check_below(SIZE - first);
        bool noise = check_below(3) == 0;
        for (unsigned i = first; i < end; i += step) {
            unsigned ordinal = noise ? first + check_below(end - first) : i;
            model[ordinal] = true;
            CHECK(trk_ordinals_add(set, ordinal));
        }
    }
}

static void sets_act_like_arrays(void)
{
    for (int round = 0; round < 500; round++) {
        trk_ordinals a = { 0 }, b = { 0 };
        bool in_a[SIZE], in_b[SIZE], overlap = false;
        draw(&a, in_a);
        draw(&b, in_b);
        for (unsigned i = 0; i < SIZE; i++) {
            CHECK_EQ(trk_ordinals_has(&a, i), in_a[i]);
            overlap |= in_a[i] && in_b[i];
        }
        CHECK_EQ(trk_ordinals_overlap(&a, &b), overlap);
        CHECK(trk_ordinals_unite(&a, &b));
        for (unsigned i = 0; i < SIZE + 100; i++)
            CHECK_EQ(trk_ordinals_has(&a, i), i < SIZE && (in_a[i] || in_b[i]));
        trk_vec_free(&a);
        trk_vec_free(&b);
    }
}

static void a_regular_pattern_is_one_run(void)
{
    trk_ordinals even = { 0 }, odd = { 0 };

    for (uint64_t i = 0; i < 64000; i++)
        CHECK(trk_ordinals_add(i % 2 ? &odd : &even, i));
    CHECK_EQ(even.count, 1);
    CHECK(!trk_ordinals_overlap(&even, &odd));
    CHECK(trk_ordinals_unite(&even, &odd));
    CHECK_EQ(even.count, 1);
    trk_vec_free(&even);
    trk_vec_free(&odd);
}

static void any_number_fits(void)
{
    trk_ordinals high = { 0 }, both = { 0 };

    CHECK(trk_ordinals_add(&high, UINT64_MAX) && trk_ordinals_add(&both, 0));
    CHECK(trk_ordinals_unite(&both, &high));
    CHECK(trk_ordinals_has(&both, UINT64_MAX) && trk_ordinals_has(&both, 0));
    CHECK(!trk_ordinals_has(&both, UINT64_MAX - 1));
    trk_vec_free(&high);
    trk_vec_free(&both);
}

CHECK_MAIN(CASE(sets_act_like_arrays), CASE(a_regular_pattern_is_one_run), CASE(any_number_fits))
