/* libtracekit: read, write, filter and convert the event traces of parallel programs.
 * libtracekit(3) is the manual.
 *
 * Results   A function that returns trk_status describes a TRK_ERROR in *err, which is required.
 *           The others cannot fail by themselves: a mistake, such as an unknown field, sticks to
 *           the handle, and is the result of the next such function that takes the handle.
 * Ownership Strings that are passed in are copied. Strings and records that come out are the
 *           library's. A handle that fails to open is NULL, which its last function accepts.
 * Threads   A handle and its records belong to one thread at a time. Callbacks are called one at
 *           a time, perhaps on another thread, and must not be left by an exception or a jump.
 * Locale    Nothing depends on the caller's locale. Callbacks run in the "C" locale.
 *
 * The library never prints and never exits. */
#ifndef TRACEKIT_H
#define TRACEKIT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRK_VERSION "0.2.0"

#define TRK_API __attribute__((visibility("default")))
#define TRK_MUST_CHECK __attribute__((warn_unused_result))

/* The version of the library in use, in the form of TRK_VERSION. */
TRK_API const char *trk_version(void);

/* Errors ------------------------------------------------------------------------------------- */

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

/* The layout is frozen. */
typedef struct {
    trk_error_code code;
    char message[2044]; /* one line without control characters: file, place and cause */
} trk_error;

/* For a callback that fails: fills in *err as printf would, and returns TRK_ERROR. */
TRK_API trk_status trk_raise(trk_error *err, trk_error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Records ------------------------------------------------------------------------------------ */

/* An event or a definition. Kinds and fields have the names of tracekit-text(5), and later
 * releases may add both. An event also has "time" in ticks, "seconds" since the start, "location"
 * and "clock"; a definition has "id", and a location "rank" and "thread". A field is one of
 *
 *     bytes                 a field of the record's kind
 *     argument[2]           one that repeats, from 0; to set one more, argument[]
 *     @name                 an attribute of an event
 *     PAPI_TOT_CYC          a sample of a metric, by the name of its member
 *     location.group.name   a field of what a reference or a rank leads to; only to read
 *
 * To read or set a field that the kind lacks is a mistake. An attribute that the event lacks, a
 * repetition past the last, and whatever lies behind an undefined reference are undefined. */
typedef struct trk_record trk_record;

#define TRK_UNDEFINED UINT64_MAX

/* Such as "mpi_send" or "region". The string lasts for ever. */
TRK_API const char *trk_record_kind(const trk_record *record);

/* Whether the record has this field, with a value that is defined. Never a mistake. */
TRK_API bool trk_record_has(const trk_record *record, const char *field);

/* The value of a field; a reference gives the id of its definition. It is a mistake if the value
 * does not fit the type. After a mistake, and for an undefined value, the results are
 * TRK_UNDEFINED, INT64_MIN and NaN. */
TRK_API uint64_t trk_record_uint(const trk_record *record, const char *field);
TRK_API int64_t trk_record_int(const trk_record *record, const char *field);
TRK_API double trk_record_real(const trk_record *record, const char *field);

/* Any field as text, without escapes; a reference gives its name, or "#ID" if it has none. After
 * a mistake, and for an undefined value, it is "". Names and strings last as long as the handle
 * that the record is from, and other text as long as the record. */
TRK_API const char *trk_record_text(const trk_record *record, const char *field);

/* The type of a field: "uint8" to "uint64", "int8" to "int64", "float", "double", "string",
 * "enum", "flags", or what it refers to, such as "region". It lasts as long as the record, and is
 * "" where there is no such field. */
TRK_API const char *trk_record_type(const trk_record *record, const char *field);

/* The record's fields and attributes in turn, for an index from 0, and then NULL. These are the
 * ones that can be set. The string lasts as long as the record. */
TRK_API const char *trk_record_field(const trk_record *record, size_t index);

/* Set a field of a record in a writer or a stage. A reference is an id, a name that only one
 * definition has, or "#ID". Numbers, enumerations and flags may be given as text. TRK_UNDEFINED
 * makes a field undefined, and so does NULL, which also removes an attribute. A value has the type
 * of its attribute or member, or else that of the function, unless the field ends in ":TYPE". It
 * is a mistake if the value does not fit. */
TRK_API void trk_record_set_uint(trk_record *record, const char *field, uint64_t value);
TRK_API void trk_record_set_int(trk_record *record, const char *field, int64_t value);
TRK_API void trk_record_set_real(trk_record *record, const char *field, double value);
TRK_API void trk_record_set_text(trk_record *record, const char *field, const char *value);

/* In a stage: drops the event, and with it whatever cannot stand without it, such as the other
 * end of a message. A leave and a synchronous metric share the fate of their call, and to drop a
 * leave alone is a mistake. */
TRK_API void trk_record_drop(trk_record *event);

/* In a format's writer: counts the record as one that the output cannot hold. */
TRK_API void trk_record_lose(const trk_record *record);

/* Configurations ----------------------------------------------------------------------------- */

/* Options, stages and where notes go. A function that takes one copies it, and takes NULL for the
 * defaults; any number of threads may do that at once. */
typedef struct trk_config trk_config;

/* Sees each event that the filters by time, location, region and kind have kept, once, in order of
 * time and then location id. It may read, change or drop the event, which lasts until it returns
 * TRK_OK, or TRK_ERROR with *err set. It cannot change the time, the location, or a field that ties
 * events together, such as a rank, a tag or a request. */
typedef trk_status trk_stage_fn(void *self, trk_record *event, trk_error *err);

/* Takes a sentence for the user, after the last event. If lost is not 0, the text goes on from
 * "lost 12 ", as in "mpi_request_test events". It lasts until the function returns. */
typedef void trk_note_fn(void *self, uint64_t lost, const char *text);

/* Returns TRK_OK with a handle in *out for trk_config_free, or TRK_ERROR. */
TRK_API TRK_MUST_CHECK trk_status trk_config_new(trk_config **out, trk_error *err);
TRK_API void trk_config_free(trk_config *config);

/* Adds a long option of tfilter(1) without its dashes, such as "time" with "1s:2s", or "force"
 * with NULL. The option "output", and those that only say what tfilter prints, do not exist. */
TRK_API void trk_config_set(trk_config *config, const char *option, const char *value);

/* Adds a stage after those added before. It sees the kinds and classes of event in a list such as
 * "p2p,metric", or all for NULL. */
TRK_API void trk_config_add_stage(trk_config *config, const char *kinds, trk_stage_fn *stage,
                                  void *self);

/* Without this, notes and losses are not reported; the option "strict" makes loss an error. */
TRK_API void trk_config_on_note(trk_config *config, trk_note_fn *note, void *self);

/* Converting --------------------------------------------------------------------------------- */

/* Does what tfilter does. input is a file, or a folder or bundle with one trace; "-" is a standard
 * stream. Returns TRK_OK, or TRK_ERROR with no output file left behind. */
TRK_API TRK_MUST_CHECK trk_status trk_convert(const char *input, const char *output,
                                              const trk_config *config, trk_error *err);

/* Reading ------------------------------------------------------------------------------------ */

typedef struct trk_reader trk_reader;

/* Opens a trace in any format, to be read through the filters and stages of config. Returns TRK_OK
 * with a handle in *out for trk_reader_close, or TRK_ERROR. */
TRK_API TRK_MUST_CHECK trk_status trk_reader_open(const char *path, const trk_config *config,
                                                  trk_reader **out, trk_error *err);

/* Stores the next event, in order of time and then location id, in *event. It lasts until the next
 * call. Returns TRK_OK, TRK_END after the last event, or TRK_ERROR, which later calls repeat. */
TRK_API TRK_MUST_CHECK trk_status trk_reader_next(trk_reader *reader, const trk_record **event,
                                                  trk_error *err);

/* The next definition of a kind, such as "location" or "clock", or of any kind for NULL. *position
 * starts as 0. Returns NULL after the last. The record lasts until the next call. */
TRK_API const trk_record *trk_reader_definition(trk_reader *reader, const char *kind,
                                                uint64_t *position);

TRK_API void trk_reader_close(trk_reader *reader);

/* Writing ------------------------------------------------------------------------------------ */

typedef struct trk_writer trk_writer;

/* Starts a trace in the format that path or the option "to" names, to be written through the
 * filters and stages of config. Its events wait in TMPDIR until it is finished. Returns TRK_OK with
 * a handle in *out for trk_writer_close, or TRK_ERROR. */
TRK_API TRK_MUST_CHECK trk_status trk_writer_open(const char *path, const trk_config *config,
                                                  trk_writer **out, trk_error *err);

/* Each adds a record, whose fields can be set, not read, until the next call on the writer. One
 * that is not set has the default of the text format. The result is NULL only if writer is.
 *
 * All definitions come before the first event. name may be NULL, and ids count from 0 for each
 * kind unless they are set. The time of a location, in ticks, must not go backwards. */
TRK_API trk_record *trk_writer_define(trk_writer *writer, const char *kind, const char *name);
TRK_API trk_record *trk_writer_event(trk_writer *writer, const char *kind, uint64_t time,
                                     uint64_t location);

/* Returns TRK_ERROR if anything so far has failed, or else TRK_OK. */
TRK_API TRK_MUST_CHECK trk_status trk_writer_check(trk_writer *writer, trk_error *err);

/* Writes the trace and puts it in place. Returns TRK_OK, or TRK_ERROR with no file left behind. */
TRK_API TRK_MUST_CHECK trk_status trk_writer_finish(trk_writer *writer, trk_error *err);

/* Discards a trace that was not finished. */
TRK_API void trk_writer_close(trk_writer *writer);

/* Formats ------------------------------------------------------------------------------------ */

/* How sure it is, from 0 to 100, that a file is in the format; the best score wins. It sees up to
 * 4 KiB of the start, after decompression. path is "-" for the standard input. */
typedef int trk_probe_fn(const char *path, const uint8_t *head, size_t size);

/* Each turns a whole file into records or back, and returns TRK_OK, or TRK_ERROR with *err set.
 * The library compresses and decompresses, checks the stream for errors, and finishes and closes
 * both stream and handle. The stream cannot seek. "max-size" calls a writer several times. */
typedef trk_status trk_read_fn(FILE *from, trk_writer *to, trk_error *err);
typedef trk_status trk_write_fn(trk_reader *from, FILE *to, trk_error *err);

/* Adds a format for the rest of the process, while no other thread uses the library. It is found by
 * its name in the options "from" and "to", for an output by its suffix, such as ".log", and for an
 * input by its probe. suffix, probe, and one of read and write may be NULL. Returns TRK_OK, or
 * TRK_ERROR if the name or the suffix is taken. */
TRK_API TRK_MUST_CHECK trk_status trk_register_format(const char *name, const char *suffix,
                                                      trk_probe_fn *probe, trk_read_fn *read,
                                                      trk_write_fn *write, trk_error *err);

/* Wait states -------------------------------------------------------------------------------- */

/* What tanalyze(1) computes: a value for each property, call path and location. */
typedef struct trk_analysis trk_analysis;

/* Some calls that belong together, numbered from 0. It lasts until the pattern returns. */
typedef struct trk_instance trk_instance;

/* Looks at an instance, and charges what was lost. Returns TRK_OK, or TRK_ERROR with *err set. */
typedef trk_status trk_pattern_fn(void *self, trk_instance *instance, trk_error *err);

/* Opens a trace in any format, to be analysed through the filters and stages of config. Returns
 * TRK_OK with a handle in *out for trk_analysis_close, or TRK_ERROR. */
TRK_API TRK_MUST_CHECK trk_status trk_analysis_open(const char *path, const trk_config *config,
                                                    trk_analysis **out, trk_error *err);

/* Before the run: adds a property in seconds, as a part of parent, or as a root for NULL. Its
 * pattern sees each instance of one kind, in no promised order:
 *
 *     "call"             one call of any region
 *     "message"          the calls that post the send, complete the receive, complete the send and
 *                        post the receive; a blocking call is there twice
 *     "collective"       the calls of a blocking collective operation with several members
 *     "thread_barrier"   the calls of an OpenMP barrier with several threads */
TRK_API void trk_analysis_add_pattern(trk_analysis *analysis, const char *name, const char *parent,
                                      const char *kind, trk_pattern_fn *pattern, void *self);

/* Reads the trace, once. Returns TRK_OK, or TRK_ERROR, after which there are no results. */
TRK_API TRK_MUST_CHECK trk_status trk_analysis_run(trk_analysis *analysis, trk_error *err);

/* The properties in turn, for an index from 0, and then NULL. */
TRK_API const char *trk_analysis_property(const trk_analysis *analysis, size_t index);

/* After the run: the region of each call path, for a number from 0, and then NULL; and the number
 * of its caller, which is lower, or TRK_UNDEFINED. Names last as long as the handle. */
TRK_API const char *trk_analysis_region(const trk_analysis *analysis, uint64_t path);
TRK_API uint64_t trk_analysis_caller(const trk_analysis *analysis, uint64_t path);

/* The ids of the locations in turn, for an index from 0, and then TRK_UNDEFINED. */
TRK_API uint64_t trk_analysis_location(const trk_analysis *analysis, size_t index);

/* After the run: seconds or a count, without callees and with sub-properties, for a call path and a
 * location id. TRK_UNDEFINED for either gives the sum over all. NaN if one does not exist. */
TRK_API double trk_analysis_value(trk_analysis *analysis, const char *property, uint64_t path,
                                  uint64_t location);

TRK_API void trk_analysis_close(trk_analysis *analysis);

/* The number of calls, and the region of one. To name a call past the last is a mistake. */
TRK_API size_t trk_instance_calls(const trk_instance *instance);
TRK_API const char *trk_instance_region(const trk_instance *instance, size_t call);

/* A fact of a call: "enter" and "leave" in seconds since the start, "own" seconds without callees,
 * bytes "sent" and "received", "rank" in the world, "thread", and "root" as 1 or 0. After a mistake
 * it is NaN. An event outside any MPI call stands for a call that takes no time. */
TRK_API double trk_instance_value(const trk_instance *instance, size_t call, const char *field);

/* Adds seconds, from 0 up to the call's own time, to the call's path and location. */
TRK_API void trk_instance_charge(trk_instance *instance, size_t call, double seconds);

#ifdef __cplusplus
}
#endif

#endif
