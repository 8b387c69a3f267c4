#include "lib/clocks/drift.h"

#include <string.h>

/* These keep the memory in proportion to the processes. */
enum { MOST_SAMPLES = 12, MOST_MOMENTS = 64, MOST_DEGREE = 12 };

/* Quartz clocks differ by far less. A steeper line comes from a backlog of messages. */
#define MOST_DRIFT 2e-3
#define MOST_LATENCY 1e-3 /* seconds */

/* At the time x of the first clock, the second is ahead by y. Each counts from its origin. */
typedef struct {
    double x, y;
} sample;

typedef struct {
    sample at[MOST_SAMPLES + 1];
    unsigned count;
} samples;

typedef struct {
    sample at;
    double doubt;
} coincidence;

typedef struct trk_clock_link {
    uint32_t ends[2]; /* ascending */
    bool coincides;   /* it is made of coincidences, not of messages */
    union {
        /* By sender: the lower convex hull of the delays. That of the second has -y. */
        samples hulls[2];
        struct {
            TRK_VEC(coincidence) moments; /* the least doubtful of each `stride` in a row */
            uint64_t seen, stride;
        };
    };
    /* The estimate is y = offset + drift * x, give or take the doubt. */
    double offset, drift, doubt;
} link;

static link *find_link(trk_drift *d, uint32_t low, uint32_t high, bool coincides)
{
    uint64_t key = ((uint64_t)low << 32 | high) << 1 | coincides;
    const uint64_t *known = trk_map_find(&d->link_of, key);

    if (known)
        return &d->links.items[*known];
    if (!d->degrees && !(d->degrees = trk_zeroed(d->processes, 2)))
        d->failed = true;
    if (d->failed)
        return NULL;

    uint8_t *degrees = d->degrees + (size_t)coincides * d->processes;
    if (degrees[low] == MOST_DEGREE && degrees[high] == MOST_DEGREE)
        return NULL;
    degrees[low] = (uint8_t)TRK_MIN(degrees[low] + 1, MOST_DEGREE);
    degrees[high] = (uint8_t)TRK_MIN(degrees[high] + 1, MOST_DEGREE);
    d->failed = !trk_vec_reserve(&d->links, 1) || !trk_map_put(&d->link_of, key, d->links.count);
    if (d->failed)
        return NULL;

    link *l = memset(&d->links.items[d->links.count++], 0, sizeof *l);
    l->ends[0] = low;
    l->ends[1] = high;
    l->coincides = coincides;
    return l;
}

static sample sample_of(const trk_drift *d, trk_clock_reading a, trk_clock_reading b)
{
    int64_t x = a.time - d->lines[a.process].origin;

    return (sample){ (double)x, (double)(b.time - d->lines[b.process].origin - x) };
}

/* Twice the area by which a sample lies below the line between its neighbours. */
static double sag(const sample *s)
{
    return (s[0].x - s[-1].x) * (s[1].y - s[-1].y) - (s[0].y - s[-1].y) * (s[1].x - s[-1].x);
}

static void remove_sample(samples *hull, unsigned at)
{
    memmove(hull->at + at, hull->at + at + 1, (--hull->count - at) * sizeof *hull->at);
}

static void add_to_hull(samples *hull, sample s)
{
    unsigned at = hull->count;

    while (at && hull->at[at - 1].x > s.x)
        at--;
    if (at && hull->at[at - 1].x == s.x) {
        s.y = TRK_MIN(s.y, hull->at[at - 1].y);
        remove_sample(hull, --at);
    }
    memmove(hull->at + at + 1, hull->at + at, (hull->count++ - at) * sizeof s);
    hull->at[at] = s;
    if (at && at + 1 < hull->count && sag(&hull->at[at]) <= 0) {
        remove_sample(hull, at);
        return;
    }
    while (at > 1 && sag(&hull->at[at - 1]) <= 0)
        remove_sample(hull, --at);
    while (at + 2 < hull->count && sag(&hull->at[at + 1]) <= 0)
        remove_sample(hull, at + 1);
    if (hull->count <= MOST_SAMPLES)
        return;

    unsigned flattest = 1;
    for (at = 2; at + 1 < hull->count; at++)
        flattest = sag(&hull->at[at]) < sag(&hull->at[flattest]) ? at : flattest;
    remove_sample(hull, flattest);
}

void trk_drift_message(trk_drift *d, trk_clock_reading send, trk_clock_reading receive)
{
    bool back = receive.process < send.process;
    trk_clock_reading a = back ? receive : send, b = back ? send : receive;
    link *l = a.process == b.process ? NULL : find_link(d, a.process, b.process, false);
    sample s = sample_of(d, a, b);

    if (l)
        add_to_hull(&l->hulls[back], (sample){ s.x, back ? -s.y : s.y });
}

void trk_drift_coincidence(trk_drift *d, trk_clock_reading a, trk_clock_reading b, int64_t doubt)
{
    link *l = find_link(d, a.process, b.process, true);

    if (!l || d->failed)
        return;
    l->stride += !l->stride;
    if (l->seen == MOST_MOMENTS * l->stride) {
        coincidence *all = l->moments.items;
        for (size_t i = 0; i < MOST_MOMENTS / 2; i++)
            all[i] = all[2 * i + (all[2 * i + 1].doubt < all[2 * i].doubt)];
        l->moments.count = MOST_MOMENTS / 2;
        l->stride *= 2;
    }

    coincidence one = { sample_of(d, a, b), (double)doubt };
    size_t at = (size_t)(l->seen++ / l->stride);
    if (at == l->moments.count)
        d->failed |= !trk_vec_push(&l->moments, one);
    else if (one.doubt < l->moments.items[at].doubt)
        l->moments.items[at] = one;
}

static int compare_reals(const void *a, const void *b)
{
    TRK_ORDER_BY(*(const double *)a, *(const double *)b);
    return 0;
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_reals);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : 0;
}

/* The offset of a link whose clocks agree. */
static double agreement(const trk_drift *d, const link *l)
{
    return (double)(d->lines[l->ends[0]].origin - d->lines[l->ends[1]].origin);
}

/* Theil and Sen's line, which a process that was held up now and then does not bend. */
static void fit_moments(link *l, double agreed)
{
    const coincidence *all = l->moments.items;
    double values[MOST_MOMENTS * MOST_MOMENTS / 4];
    size_t count = 0, n = l->moments.count;
    bool agree = true;

    for (size_t i = 0; i < n; i++) {
        agree &= fabs(all[i].at.y - agreed) <= all[i].doubt;
        for (size_t k = i + (n + 1) / 2; k < n; k++)
            if (all[i].at.x != all[k].at.x)
                values[count++] = (all[i].at.y - all[k].at.y) / (all[i].at.x - all[k].at.x);
    }
    l->drift = median(values, count);
    l->drift = agree || fabs(l->drift) > MOST_DRIFT ? 0 : l->drift;
    for (size_t i = 0; i < n; i++)
        values[i] = all[i].at.y - l->drift * all[i].at.x;
    l->offset = agree ? agreed : median(values, n);
    for (size_t i = 0; i < n; i++)
        values[i] = all[i].doubt;
    l->doubt = median(values, n);
}

/* The offset of the highest line of this slope that no sample lies below. */
static double support(const samples *hull, double slope)
{
    double least = INFINITY;

    for (unsigned i = 0; i < hull->count; i++)
        least = fmin(least, hull->at[i].y - slope * hull->at[i].x);
    return least;
}

/* How far a line with this drift can move between the two hulls. It is concave in the drift. */
static double leeway(const link *l, double drift)
{
    return support(&l->hulls[0], drift) + support(&l->hulls[1], -drift);
}

static double widest_drift(const link *l)
{
    double low = -MOST_DRIFT, high = MOST_DRIFT;

    for (int step = 0; step < 64; step++) {
        double third = (high - low) / 3;
        if (leeway(l, low + third) < leeway(l, high - third))
            low += third;
        else
            high -= third;
    }
    return fabs(low) < 0.99 * MOST_DRIFT ? low : 0;
}

/* Clocks that no message contradicts are taken to agree, as those of one node do. */
static void fit_both_ways(link *l, double agreed)
{
    bool agree = support(&l->hulls[0], 0) >= agreed && support(&l->hulls[1], 0) >= -agreed;

    l->drift = agree ? 0 : widest_drift(l);
    l->offset =
        agree ? agreed : (support(&l->hulls[0], l->drift) - support(&l->hulls[1], -l->drift)) / 2;
    l->doubt = fabs(leeway(l, l->drift)) / 2;
}

static bool is_one_way(const link *l)
{
    return !l->coincides && !(l->hulls[0].count && l->hulls[1].count);
}

/* The slope of the hull halfway through, if that can be a drift. */
static double middle_slope(const samples *hull)
{
    const sample *s = hull->at, *last = s + hull->count - 1;

    if (s == last)
        return 0;
    while (s[1].x < (hull->at[0].x + last->x) / 2)
        s++;

    double slope = (s[1].y - s[0].y) / (s[1].x - s[0].x);
    return fabs(slope) <= MOST_DRIFT ? slope : 0;
}

/* The processes form trees. A process's time x is scale * x + shift for its parent. */
typedef struct {
    uint32_t parent, size;
    double scale, shift;
} frame;

/* The same with the root of the tree as the parent. */
static frame to_root(const frame *frames, uint32_t process)
{
    frame f = { process, 0, 1, 0 };

    for (const frame *up; (up = &frames[f.parent])->parent != f.parent;)
        f = (frame){ up->parent, 0, up->scale * f.scale, up->scale * f.shift + up->shift };
    return f;
}

static void connect_ends(frame *frames, const link *l)
{
    frame a = to_root(frames, l->ends[0]), b = to_root(frames, l->ends[1]);

    if (a.parent == b.parent)
        return;

    /* From the first root to the second. */
    double scale = b.scale * (1 + l->drift) / a.scale;
    double shift = b.scale * l->offset + b.shift - scale * a.shift;
    uint32_t size = frames[a.parent].size + frames[b.parent].size;
    bool first_joins = frames[a.parent].size < frames[b.parent].size;

    if (first_joins)
        frames[a.parent] = (frame){ b.parent, 0, scale, shift };
    else
        frames[b.parent] = (frame){ a.parent, 0, 1 / scale, -shift / scale };
    frames[first_joins ? b.parent : a.parent].size = size;
}

static bool is_connected(const frame *frames, const link *l)
{
    return to_root(frames, l->ends[0]).parent == to_root(frames, l->ends[1]).parent;
}

/* The shortest time that a message of a one-way link takes by the clocks so far. */
static double least_delay(const trk_drift *d, const frame *frames, const link *l)
{
    frame a = to_root(frames, l->ends[0]), b = to_root(frames, l->ends[1]);
    double apart = (double)(d->lines[b.parent].origin - d->lines[a.parent].origin);
    const samples *hull = &l->hulls[!l->hulls[0].count];
    double sign = l->hulls[0].count ? 1 : -1, least = INFINITY;

    for (const sample *s = hull->at; s < hull->at + hull->count; s++)
        least = fmin(least, sign * (apart + b.scale * (s->x + sign * s->y) + b.shift -
                                    a.scale * s->x - a.shift));
    return least;
}

/* A link with messages in one direction gives only a bound. This moves each receiver until no
 * message is faster than the latency, which may make the messages that it sends too fast in turn.
 * Returns whether all messages take at least the latency in the end. */
static bool connect_one_way(const trk_drift *d, const frame *before, frame *frames, size_t first,
                            double latency)
{
    link *end = d->links.items + d->links.count;

    memcpy(frames, before, d->processes * sizeof *frames);
    for (int changed = true, rounds = 0; changed && rounds < 64; rounds++) {
        changed = false;
        for (link *l = d->links.items + first; l < end; l++) {
            if (is_connected(frames, l) || least_delay(d, frames, l) >= latency)
                continue;

            const samples *hull = &l->hulls[!l->hulls[0].count];
            double sign = l->hulls[0].count ? 1 : -1, slope = middle_slope(hull);
            l->drift = sign * slope;
            l->offset = sign * (support(hull, slope) - latency);
            connect_ends(frames, l);
            changed = true;
        }
    }
    for (const link *l = d->links.items + first; l < end; l++)
        if (!is_connected(before, l) && least_delay(d, frames, l) < 0.99 * latency - 1)
            return false;
    return true;
}

/* Messages that go around a ring limit the latency, and each link gets its share. Without a ring
 * nothing is known of it. */
static void connect_rest(const trk_drift *d, const frame *before, frame *frames, size_t first)
{
    double low = 0, high = (double)d->resolution * MOST_LATENCY;

    if (!connect_one_way(d, before, frames, first, high)) {
        for (int step = 0; step < 16; step++) {
            double middle = (low + high) / 2;
            *(connect_one_way(d, before, frames, first, middle) ? &low : &high) = middle;
        }
    }
    connect_one_way(d, before, frames, first, low);
}

static int most_precise_first(const void *a, const void *b)
{
    const link *x = a, *y = b;

    TRK_ORDER_BY(x->doubt, y->doubt);
    TRK_ORDER_BY(x->ends[0], y->ends[0]);
    TRK_ORDER_BY(x->ends[1], y->ends[1]);
    TRK_ORDER_BY(x->coincides, y->coincides);
    return 0;
}

/* firsts is by root. */
static void set_lines(trk_drift *d, const frame *frames, uint32_t *firsts)
{
    for (uint32_t process = 0; process < d->processes; process++) {
        frame own = to_root(frames, process);
        if (firsts[own.parent] == TRK_NONE)
            firsts[own.parent] = process;

        frame first = to_root(frames, firsts[own.parent]);
        trk_clock_line *line = &d->lines[process];
        double drift = own.scale / first.scale - 1, shift = (own.shift - first.shift) / first.scale;
        line->drift = TRK_CLAMP(drift, -8 * MOST_DRIFT, 8 * MOST_DRIFT);
        line->offset = d->lines[firsts[own.parent]].origin - line->origin +
                       llrint(TRK_CLAMP(shift, -0x1p59, 0x1p59));
    }
}

void trk_drift_estimate(trk_drift *d)
{
    frame *frames = trk_zeroed(d->processes, 2 * sizeof *frames);
    uint32_t *firsts = trk_nones(d->processes);
    size_t used = 0;

    if (!frames || !firsts) {
        d->failed = true;
        goto out;
    }
    for (uint32_t process = 0; process < d->processes; process++)
        frames[process] = (frame){ process, 1, 1, 0 };
    for (size_t i = 0; i < d->links.count; i++) {
        link *l = &d->links.items[i];
        if (is_one_way(l))
            l->doubt = INFINITY;
        else
            (l->coincides ? fit_moments : fit_both_ways)(l, agreement(d, l));
    }
    trk_vec_sort(&d->links, most_precise_first);
    for (; used < d->links.count && !is_one_way(&d->links.items[used]); used++)
        connect_ends(frames, &d->links.items[used]);
    if (used < d->links.count)
        connect_rest(d, frames, frames + d->processes, used);
    set_lines(d, frames + (used < d->links.count ? d->processes : 0), firsts);
out:
    free(frames);
    free(firsts);
}

void trk_drift_free(trk_drift *d)
{
    for (size_t i = 0; i < d->links.count; i++)
        if (d->links.items[i].coincides)
            trk_vec_free(&d->links.items[i].moments);
    trk_vec_free(&d->links);
    trk_map_free(&d->link_of);
    free(d->degrees);
    d->degrees = NULL;
}
