#include "lib/analysis/profile/tally.h"

#include "lib/model/spelling.h"

enum { MOST_SLICES = 100000 };

static const char *const key_names[TRK_KEY_COUNT] = {
    "region", "path",   "file",   "class",    "comm", "mode", "paradigm",
    "rank",   "thread", "sender", "receiver", "tag",  "size", "time",
};

static trk_status parse_key(const char *list, trk_substr word, const trk_key *allowed,
                            trk_keys *keys, trk_error *err)
{
    trk_substr number = trk_substr_after_last(word, ':');
    trk_substr name = number.at ? trk_substr_between(word.at, number.at - 1) : word;
    const trk_key *key = allowed;
    uint64_t slices = 0;

    while (*key != TRK_KEY_COUNT && !trk_substr_is(name, key_names[*key]))
        key++;
    if (*key == TRK_KEY_COUNT || (number.at && *key != TRK_KEY_TIME)) {
        trk_error_set(err, TRK_E_USAGE, "--by '%s': found '%.*s', expected one of", list,
                      TRK_SUBSTR_ARGS(word));
        for (key = allowed; *key != TRK_KEY_COUNT; key++)
            trk_error_append(err, " %s%s", key_names[*key], *key == TRK_KEY_TIME ? ":N" : "");
        return TRK_ERROR;
    }
    if (trk_has_key(keys, *key))
        return trk_fail(err, TRK_E_USAGE, "--by '%s': %s is given twice", list, key_names[*key]);
    if (*key == TRK_KEY_TIME &&
        (!number.at || !trk_substr_number(number, &slices) || slices < 1 || slices > MOST_SLICES))
        return trk_fail(err, TRK_E_USAGE,
                        "--by '%s': expected time:N with 1 to %d slices, such as time:10", list,
                        MOST_SLICES);
    keys->slices += (uint32_t)slices;
    keys->items[keys->count++] = *key;
    return TRK_OK;
}

trk_status trk_parse_keys(const char *list, const trk_key *allowed, trk_keys *keys, trk_error *err)
{
    *keys = (trk_keys){ 0 };
    for (const char *at = list;; at++) {
        trk_substr word = { at, strcspn(at, ",") };
        TRK_TRY(parse_key(list, word, allowed, keys, err));
        if (!*(at += word.len))
            return TRK_OK;
    }
}

bool trk_has_key(const trk_keys *keys, trk_key key)
{
    for (unsigned i = 0; i < keys->count; i++)
        if (keys->items[i] == key)
            return true;
    return false;
}

trk_status trk_tally_start(trk_tally *tally, trk_pipeline *pipeline, const trk_keys *keys,
                           size_t width, trk_error *err)
{
    *tally = (trk_tally){ .keys = *keys, .width = width };
    if (keys->slices) {
        TRK_TRY(trk_pipeline_settle_start(pipeline, err));
        TRK_TRY(trk_pipeline_measure(pipeline, TRK_FIRST_EVENT, err));

        uint64_t first = pipeline->input->extent.first;
        TRK_TRY(trk_pipeline_measure(pipeline, TRK_LAST_EVENT, err));
        tally->first = TRK_MIN(first, pipeline->input->extent.last);
        tally->span = pipeline->input->extent.last - tally->first;
    }
    tally->clock = pipeline->input->defs->clock;
    return TRK_OK;
}

trk_tally trk_tally_like(const trk_tally *tally)
{
    return (trk_tally){ tally->keys, tally->width, tally->clock, tally->first,
                        .span = tally->span };
}

void trk_tally_free(trk_tally *tally)
{
    trk_intern_free(&tally->rows);
    trk_intern_free(&tally->texts);
    trk_vec_free(&tally->sums);
}

uint32_t trk_slice_at(const trk_tally *tally, uint64_t time)
{
    uint32_t slices = tally->keys.slices;

    if (!tally->span || time <= tally->first)
        return 0;

    trk_u128 slice = (trk_u128)(time - tally->first) * slices / tally->span;
    return (uint32_t)TRK_MIN(slice, slices - 1);
}

uint64_t trk_slice_start(const trk_tally *tally, uint32_t slice)
{
    uint32_t slices = TRK_MAX(tally->keys.slices, 1);

    return tally->first + (uint64_t)(((trk_u128)tally->span * slice + slices - 1) / slices);
}

uint32_t trk_tally_text(trk_tally *tally, const char *text)
{
    uint32_t number = trk_intern_add(&tally->texts, text, strlen(text));

    tally->failed |= number == TRK_NONE;
    return number;
}

static const char *text_of(const trk_tally *tally, uint32_t number)
{
    return number == TRK_NONE ? NULL : tally->texts.keys.items[number].bytes;
}

/* In the order of the keys. */
static const uint32_t *packed_values(const trk_tally *tally, uint32_t row)
{
    return (const void *)tally->rows.keys.items[row].bytes;
}

uint32_t trk_tally_row(trk_tally *tally, const trk_key_values *values)
{
    uint32_t packed[TRK_KEY_COUNT] = { 0 }, count = trk_tally_count(tally), row = TRK_NONE;

    for (unsigned i = 0; i < tally->keys.count; i++)
        packed[i] = values->of[tally->keys.items[i]];
    if (!tally->failed && trk_vec_reserve(&tally->sums, tally->width))
        row = trk_intern_add(&tally->rows, packed, tally->keys.count * sizeof *packed);
    for (size_t i = 0; row == count && i < tally->width; i++)
        tally->sums.items[tally->sums.count++] = 0;
    tally->failed |= row == TRK_NONE;
    return row;
}

trk_key_values trk_tally_values(const trk_tally *tally, uint32_t row)
{
    trk_key_values values = { 0 };

    for (unsigned i = 0; i < tally->keys.count; i++)
        values.of[tally->keys.items[i]] = packed_values(tally, row)[i];
    return values;
}

uint32_t trk_tally_row_like(trk_tally *tally, const trk_tally *other, uint32_t row)
{
    trk_key_values values = trk_tally_values(other, row);

    for (unsigned i = 0; i < tally->keys.count; i++) {
        trk_key key = tally->keys.items[i];
        if (key < TRK_KEY_RANK && values.of[key] != TRK_NONE)
            values.of[key] = trk_tally_text(tally, text_of(other, values.of[key]));
    }
    return trk_tally_row(tally, &values);
}

static bool is_zero(const trk_tally *tally, uint32_t row)
{
    for (size_t i = 0; i < tally->width; i++)
        if (trk_tally_sums(tally, row)[i])
            return false;
    return true;
}

bool trk_tally_add(trk_tally *tally, const trk_tally *part)
{
    tally->failed |= part->failed;
    for (uint32_t from = 0; from < trk_tally_count(part) && !tally->failed; from++) {
        uint32_t to = is_zero(part, from) ? TRK_NONE : trk_tally_row_like(tally, part, from);
        for (size_t i = 0; to != TRK_NONE && i < part->width; i++)
            trk_tally_sums(tally, to)[i] += trk_tally_sums(part, from)[i];
    }
    return !tally->failed;
}

trk_status trk_gather_tally(trk_lane *lane)
{
    return trk_lane_status(lane, !trk_tally_add(lane->self, lane->state));
}

void trk_combine_tally(void *self, trk_reduce_buffer *buffer)
{
    trk_tally *tally = self, other = trk_tally_like(tally);
    bool packing = buffer->use == TRK_PACKING;
    trk_tally *part = packing ? tally : &other;

    for (uint64_t i = 0, count = trk_transfer_word(buffer, part->texts.keys.count); i < count;
         i++) {
        const char *text = trk_transfer_text(buffer, packing ? text_of(part, (uint32_t)i) : NULL);
        if (text && !packing)
            trk_tally_text(part, text);
    }
    for (uint64_t i = 0, count = trk_transfer_word(buffer, trk_tally_count(part)); i < count; i++) {
        uint32_t row = (uint32_t)i;
        trk_key_values values = packing ? trk_tally_values(part, row) : (trk_key_values){ 0 };
        if (trk_transfer(buffer, &values, sizeof values))
            row = trk_tally_row(part, &values);
        if (row >= trk_tally_count(part))
            break;
        trk_transfer(buffer, trk_tally_sums(part, row), part->width * sizeof(trk_u128));
    }
    buffer->failed |= !trk_tally_add(tally, &other);
    trk_tally_free(&other);
}

static int heaviest_first(const void *left, const void *right)
{
    const trk_listed_row *a = left, *b = right;
    const trk_tally *tally = a->tally;
    const uint32_t *x = packed_values(tally, a->row), *y = packed_values(tally, b->row);

    TRK_ORDER_BY(b->weight, a->weight);
    for (unsigned i = 0; i < tally->keys.count; i++) {
        if (tally->keys.items[i] < TRK_KEY_RANK && x[i] != y[i] && TRK_MAX(x[i], y[i]) != TRK_NONE)
            return strcmp(text_of(tally, x[i]), text_of(tally, y[i]));
        TRK_ORDER_BY(x[i], y[i]);
    }
    return 0;
}

static int by_leading_numbers(const void *left, const void *right)
{
    const trk_listed_row *a = left, *b = right;
    const trk_keys *keys = &a->tally->keys;

    for (unsigned i = 0; i < keys->count && keys->items[i] >= TRK_KEY_RANK; i++)
        TRK_ORDER_BY(packed_values(a->tally, a->row)[i], packed_values(b->tally, b->row)[i]);
    return heaviest_first(left, right);
}

void trk_listing_order(trk_listing *listing, uint64_t top)
{
    if (top < listing->count) {
        trk_vec_sort(listing, heaviest_first);
        listing->count = (size_t)top;
    }
    trk_vec_sort(listing, by_leading_numbers);
}

bool trk_tally_list(const trk_tally *tally, size_t sum, uint64_t top, trk_listing *listing)
{
    for (uint32_t row = 0; row < trk_tally_count(tally); row++)
        if (!trk_vec_push(listing, (trk_listed_row){ tally, row, trk_tally_sums(tally, row)[sum] }))
            return false;
    trk_listing_order(listing, top);
    return true;
}

static trk_key_place place_of(trk_key key)
{
    return key <= TRK_KEY_FILE ? TRK_TRAILING_KEYS : TRK_LEADING_KEYS;
}

void trk_tally_columns(const trk_tally *tally, trk_key_place place, trk_rows *table)
{
    for (unsigned i = 0; i < tally->keys.count; i++) {
        trk_key key = tally->keys.items[i];
        if (place_of(key) != place)
            continue;
        trk_rows_column(table, key == TRK_KEY_TIME ? "slice" : key_names[key],
                        key < TRK_KEY_RANK ? TRK_COLUMN_TEXT : TRK_COLUMN_UNSIGNED, 0);
        if (key == TRK_KEY_TIME && tally->clock.resolution) {
            trk_rows_column(table, "from_s", TRK_COLUMN_SECONDS, 0);
            trk_rows_column(table, "to_s", TRK_COLUMN_SECONDS, 0);
        }
    }
}

void trk_tally_cells(const trk_tally *tally, trk_key_place place, uint32_t row, trk_rows *table)
{
    for (unsigned i = 0; i < tally->keys.count; i++) {
        trk_key key = tally->keys.items[i];
        uint32_t value = packed_values(tally, row)[i];
        if (place_of(key) != place)
            continue;
        if (key < TRK_KEY_RANK)
            trk_rows_text(table, text_of(tally, value));
        else if (value == TRK_NONE)
            trk_rows_missing(table);
        else
            trk_rows_unsigned(table,
                              key == TRK_KEY_SIZE && value ? (uint64_t)1 << (value - 1) : value);
        for (uint32_t end = 0; key == TRK_KEY_TIME && tally->clock.resolution && end < 2; end++)
            trk_rows_time(table, (trk_i128)trk_slice_start(tally, value + end) - tally->clock.start,
                          tally->clock.resolution);
    }
}

void trk_tally_table(const trk_tally *tally, const trk_sum_column *columns, size_t weight,
                     uint64_t top, trk_rows *table)
{
    trk_listing listing = { 0 };

    table->failed |= !trk_tally_list(tally, weight, top, &listing);
    trk_tally_columns(tally, TRK_LEADING_KEYS, table);
    for (size_t sum = 0; sum < tally->width; sum++)
        trk_rows_column(table, columns[sum].name, columns[sum].type, 0);
    trk_tally_columns(tally, TRK_TRAILING_KEYS, table);
    for (size_t i = 0; i < listing.count; i++) {
        uint32_t row = listing.items[i].row;
        const trk_u128 *sums = trk_tally_sums(tally, row);
        trk_tally_cells(tally, TRK_LEADING_KEYS, row, table);
        for (size_t sum = 0; sum < tally->width; sum++)
            if (columns[sum].type == TRK_COLUMN_SECONDS)
                trk_rows_time(table, (trk_i128)sums[sum], tally->clock.resolution);
            else
                trk_rows_sum(table, sums[sum]);
        trk_tally_cells(tally, TRK_TRAILING_KEYS, row, table);
    }
    trk_vec_free(&listing);
}
