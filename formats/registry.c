/* Detection, the options, the help text and the round-trip tests all walk this table. */
#include "lib/export/table.h"
#include "lib/open/format.h"

extern const trk_format trk_format_chrome;
extern const trk_format trk_format_csv;
extern const trk_format trk_format_epik;
extern const trk_format trk_format_epilog;
extern const trk_format trk_format_folded;
extern const trk_format trk_format_jsonl;
extern const trk_format trk_format_nsys;
extern const trk_format trk_format_null;
extern const trk_format trk_format_otf1;
extern const trk_format trk_format_otf2;
extern const trk_format trk_format_otf2_print;
extern const trk_format trk_format_paje;
extern const trk_format trk_format_paraver;
extern const trk_format trk_format_parquet;
extern const trk_format trk_format_perfetto;
extern const trk_format trk_format_text;
extern const trk_format trk_format_trk;

const trk_format *trk_formats[TRK_MOST_FORMATS + 1] = {
    &trk_format_otf2,       &trk_format_otf1,     &trk_format_text,
    &trk_format_trk,        &trk_format_epilog,   &trk_format_epik,
    &trk_format_chrome,     &trk_format_perfetto, &trk_format_csv,
    &trk_format_paraver,    &trk_format_nsys,     &trk_format_parquet,
    &trk_format_jsonl,      &trk_format_paje,     &trk_format_folded,
    &trk_format_otf2_print, &trk_format_null,     NULL,
};

const trk_format *const trk_default_format = &trk_format_text;

extern const trk_table_format trk_table_as_csv, trk_table_as_parquet;

const trk_table_format *const trk_table_formats[] = { &trk_table_as_text, &trk_table_as_csv,
                                                      &trk_table_as_json, &trk_table_as_parquet,
                                                      NULL };
