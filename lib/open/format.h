/* What a backend declares. formats/README.md shows how to add one. */
#ifndef TRK_OPEN_FORMAT_H
#define TRK_OPEN_FORMAT_H

#include "lib/io/source.h"
#include "lib/pipeline/pipeline.h"

/* How sure a probe is. The best score wins. */
enum { TRK_PROBE_NO = 0, TRK_PROBE_MAYBE = 25, TRK_PROBE_LIKELY = 50, TRK_PROBE_SURE = 100 };

struct trk_format {
    const char *name;
    const char *summary;
    const char *suffixes[3]; /* that select it for an output, the usual one first */
    const char *prefix;      /* of a name that selects it, or NULL */
    /* A shell pattern for the name of its main file, by which a folder is searched, or NULL. */
    const char *main_file;
    /* The same for its event files, if the folder NAME can be salvaged without the main file that
     * is NAME with the usual suffix. `read` then gets that path and a zeroed source. */
    const char *event_files;
    trk_layout layout; /* also keeps outputs from replacing the members of an input */
    bool binary;       /* not for a terminal */
    bool discards;     /* the writer makes no output, and is given none */
    bool lossless;     /* it holds the whole model, and gives the definitions back in their order */
    /* The tools of one format take a location's id for thread << 32 | rank. An output in it gets
     * such ids, unless the input's format is one whose ids always stay. */
    bool needs_scorep_ids, keeps_ids;
    /* The ranks of a cluster can share out the reading, and the writing too if it has several
     * files. Then whatever no lane writes belongs in the consumer's `write_once`. */
    bool divisible;
    const trk_option *options; /* of the writer, which finds them in ctx->settings */

    /* Scores the start of a file, after decompression. It sees 4 KiB of a file, and what has come
     * so far of a pipe; a pipe is asked again with more until one format is sure or that much has
     * come. `path` is "-" for the standard input. */
    int (*probe)(const char *path, const uint8_t *head, size_t len);
    /* Reads the definitions. The source is the main file, at its start; to keep it, move it out
     * and leave it zeroed. An input stored in *out is closed by the caller, also after an error. */
    trk_status (*read)(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                       trk_error *err);
    /* Writes the members of the output, with a final pass over the pipeline. It may first add
     * stages and survey. */
    trk_status (*write)(trk_pipeline *pipeline, trk_output *out, trk_error *err);
};

/* From formats/registry.c. It ends with NULL, and has room for those that a program registers. */
enum { TRK_MOST_FORMATS = 128 };
extern const trk_format *trk_formats[TRK_MOST_FORMATS + 1];

/* The format for an output without a name. */
extern const trk_format *const trk_default_format;

/* The format of that name that can write, or read. Fails with a list of those that can. */
trk_status trk_format_find(const char *name, bool writing, const trk_format **out, trk_error *err);

/* Appends the names of the formats that can write, or read, to a message. */
void trk_list_formats(bool writing, trk_error *err);

/* For any file that a run reads: fails if it is a pipe or a device and cannot serve this run.
 * From then on no output of the run can replace it. */
trk_status trk_check_input_path(trk_context *ctx, const char *path, trk_error *err);

/* Fails if the run has a cluster, and its ranks cannot share out such an input or output. A NULL
 * format stands for a bundle. */
trk_status trk_cluster_check_format(const trk_context *ctx, const char *path,
                                    const trk_format *format, bool writing, trk_error *err);

#endif
