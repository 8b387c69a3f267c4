/* libtracekit: read and convert the event traces of parallel programs.
 *
 * The library never prints and never exits. A handle belongs to one thread at a time. */
#ifndef TRACEKIT_H
#define TRACEKIT_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRK_VERSION "0.1.0"

#define TRK_API __attribute__((visibility("default")))
#define TRK_MUST_CHECK __attribute__((warn_unused_result))

typedef enum { TRK_ERROR = -1, TRK_OK = 0, TRK_END = 1 } trk_status;

/* Later releases may add codes. */
typedef enum {
    TRK_E_NONE = 0,
    TRK_E_USAGE = 1,       /* the request makes no sense, or not for this trace */
    TRK_E_SYSTEM = 2,      /* the operating system refused */
    TRK_E_MEMORY = 3,      /* an allocation failed */
    TRK_E_TRUNCATED = 4,   /* the input ends early */
    TRK_E_CORRUPT = 5,     /* the input breaks the rules of its format */
    TRK_E_UNSUPPORTED = 6, /* a variant that tracekit does not handle, or past one of its limits */
    TRK_E_EXISTS = 7,      /* the output exists */
    TRK_E_EMPTY = 8,       /* the selection holds no event */
    TRK_E_LOSS = 9,        /* the output cannot hold all of the input, and that was forbidden */
    TRK_E_CLOSED = 10      /* the reader of the output pipe has gone */
} trk_error_code;

/* Filled in by a call that returns TRK_ERROR. The layout is frozen. */
typedef struct {
    trk_error_code code;
    char message[2044]; /* one line without control characters: file, place and cause */
} trk_error;

/* The version of the library in use, in the form of TRK_VERSION. */
TRK_API const char *trk_version(void);

/* Converts the trace at input, a file or a directory that holds one trace, to a new one at output.
 * "-" is the standard stream. format names the output format; if it is NULL, the name of the
 * output decides. Whatever that format cannot hold is left out. An existing output is an error.
 * Returns TRK_OK, or TRK_ERROR with *err set and no output left behind. */
TRK_API TRK_MUST_CHECK trk_status trk_convert(const char *input, const char *output,
                                              const char *format, trk_error *err);

typedef struct trk_reader trk_reader;
typedef struct trk_event trk_event;

/* Opens the trace at path, in any format, for reading in order of time and then location id.
 * Returns TRK_OK with a handle in *out for trk_reader_close, or TRK_ERROR with *err set. */
TRK_API TRK_MUST_CHECK trk_status trk_reader_open(const char *path, trk_reader **out,
                                                  trk_error *err);

/* Stores the next event in *ev. The reader owns the event, which stays valid until the next call.
 * Returns TRK_OK, TRK_END after the last event, or TRK_ERROR with *err set. */
TRK_API TRK_MUST_CHECK trk_status trk_reader_next(trk_reader *r, const trk_event **ev,
                                                  trk_error *err);

/* Ticks a second, and the tick at which the trace starts. */
TRK_API uint64_t trk_reader_resolution(const trk_reader *r);
TRK_API uint64_t trk_reader_start(const trk_reader *r);

/* Frees the reader with its events and strings. r may be NULL. */
TRK_API void trk_reader_close(trk_reader *r);

/* The time of an event in ticks, the id of its location, and its kind, such as "mpi_send". */
TRK_API uint64_t trk_reader_time(const trk_reader *r, const trk_event *ev);
TRK_API uint64_t trk_reader_location(const trk_reader *r, const trk_event *ev);
TRK_API const char *trk_reader_kind(const trk_reader *r, const trk_event *ev);

/* Stores the numeric field of that name, such as "bytes", in *value; a signed one in two's
 * complement. Returns false if the event has no such field. Kinds and fields have the names of
 * the text format. */
TRK_API bool trk_reader_number(const trk_reader *r, const trk_event *ev, const char *field,
                               uint64_t *value);

/* The name of the definition that a field, such as "region", refers to. It lives as long as the
 * reader. Returns NULL if the event has no such field or the reference is undefined. */
TRK_API const char *trk_reader_name(const trk_reader *r, const trk_event *ev, const char *field);

#ifdef __cplusplus
}
#endif

#endif
