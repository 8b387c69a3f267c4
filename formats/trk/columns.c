/* Columns of numbers that belong together, and so resemble each other. */
#include "formats/trk/block.h"

/* A byte of high bits is centred low, because durations have their tail on the long side. */
enum { HIGH_CENTRE = 48, HIGH_ESCAPE = 255, MOST_LOW_BITS = 56, SAMPLE_SIZE = 31 };

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The greatest common divisor, which a coarse timer leaves in all its differences; at least 1. */
static uint64_t common_unit(const uint64_t *column, size_t count)
{
    uint64_t unit = 0;

    for (size_t i = 0; i < count && unit != 1; i++)
        for (uint64_t other = column[i]; other;) {
            uint64_t rest = unit % other;
            unit = other;
            other = rest;
        }
    return unit ? unit : 1;
}

/* The median distance from centre, over a sample. */
static uint64_t median_distance(const uint64_t *column, size_t count, uint64_t centre)
{
    uint64_t sample[SAMPLE_SIZE] = { 0 };
    size_t size = TRK_MIN(count, SAMPLE_SIZE);

    for (size_t i = 0; i < size; i++) {
        uint64_t value = column[i * count / size];
        uint64_t distance = value > centre ? value - centre : centre - value;
        size_t at = i;
        for (; at > 0 && sample[at - 1] > distance; at--)
            sample[at] = sample[at - 1];
        sample[at] = distance;
    }
    return sample[size / 2];
}

void trk_trk_add_times(trk_buf sections[TRKF_SECTIONS], uint64_t *column, size_t count)
{
    uint64_t unit = common_unit(column, count);

    for (size_t i = 0; unit > 1 && i < count; i++)
        column[i] /= unit;

    uint64_t centre = median_distance(column, count, 0);
    unsigned spread = bit_length(median_distance(column, count, centre));
    unsigned bits = TRK_CLAMP(spread, 2, MOST_LOW_BITS) - 2;
    trk_add_num(&sections[TRKF_STRUCTURE], unit);
    trk_add_num(&sections[TRKF_STRUCTURE], centre);
    trk_add_num(&sections[TRKF_STRUCTURE], bits);

    char *high = trk_buf_room(&sections[TRKF_HIGH_BITS], count);
    char *low = trk_buf_room(&sections[TRKF_LOW_BITS], count * bits / 8 + 16);
    if (!high || !low)
        return;

    uint64_t pending = 0, mask = ((uint64_t)1 << bits) - 1;
    unsigned held = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t noise = column[i] - centre, top = (uint64_t)((int64_t)noise >> bits);
        bool fits = top + HIGH_CENTRE < HIGH_ESCAPE;
        high[i] = (char)(fits ? top + HIGH_CENTRE : HIGH_ESCAPE);
        if (TRK_UNLIKELY(!fits))
            trk_add_num(&sections[TRKF_VALUES], trk_zigzag(top));
        pending |= (noise & mask) << held;
        held += bits;
        low = trk_store(low, pending, held / 8);
        pending >>= held & ~7u;
        held &= 7;
    }
    sections[TRKF_HIGH_BITS].len += count;
    trk_buf_commit(&sections[TRKF_LOW_BITS], trk_store(low, pending, held > 0));
}

void trk_trk_get_times(trk_cursor sections[TRKF_SECTIONS], uint64_t *column, size_t count)
{
    trk_cursor *structure = &sections[TRKF_STRUCTURE];
    trk_cursor *highs = &sections[TRKF_HIGH_BITS], *lows = &sections[TRKF_LOW_BITS];
    uint64_t unit = trk_get_num(structure), centre = trk_get_num(structure);
    unsigned bits = (unsigned)trkf_get_up_to(structure, MOST_LOW_BITS);
    size_t low_bytes = (count * bits + 7) / 8;

    structure->failed |= count > trk_cursor_left(highs) || low_bytes > trk_cursor_left(lows);
    if (structure->failed)
        return;

    const uint8_t *high = highs->data + highs->pos, *low = lows->data + lows->pos;
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    for (size_t i = 0, bit = 0; i < count; i++, bit += bits) {
        uint64_t top = (uint64_t)high[i] - HIGH_CENTRE;
        if (TRK_UNLIKELY(high[i] == HIGH_ESCAPE))
            top = trk_unzigzag(trk_get_num(&sections[TRKF_VALUES]));
        column[i] =
            ((top << bits | (trk_load(low + bit / 8, 8, false) >> bit % 8 & mask)) + centre) * unit;
    }
    highs->pos += count;
    lows->pos += low_bytes;
}

void trk_trk_add_values(trk_buf sections[TRKF_SECTIONS], const uint64_t *column, size_t count)
{
    size_t whole_bits = 0, difference_bits = 0;

    for (size_t i = 1; i < count; i++) {
        whole_bits += bit_length(column[i]);
        difference_bits += bit_length(trk_zigzag(column[i] - column[i - 1]));
    }

    /* Differences hide the repetition of values, so they have to be much shorter to pay. */
    bool differences = difference_bits < whole_bits / 4 * 3;
    trk_add_num(&sections[TRKF_STRUCTURE], differences);

    char *at = trk_buf_room(&sections[TRKF_VALUES], count * TRK_LONGEST_NUM);
    if (!at)
        return;
    for (size_t i = 0; i < count; i++)
        at = trk_put_num(at, differences && i ? trk_zigzag(column[i] - column[i - 1]) : column[i]);
    trk_buf_commit(&sections[TRKF_VALUES], at);
}

void trk_trk_get_values(trk_cursor sections[TRKF_SECTIONS], uint64_t *column, size_t count)
{
    bool differences = trkf_get_up_to(&sections[TRKF_STRUCTURE], 1);

    for (size_t i = 0; i < count; i++) {
        uint64_t value = trk_get_num(&sections[TRKF_VALUES]);
        column[i] = differences && i ? column[i - 1] + trk_unzigzag(value) : value;
    }
}
