/* Numbers as spreadsheets spell them: with a decimal point or comma, and perhaps in groups. */
#ifndef TRK_CSV_NUMERAL_H
#define TRK_CSV_NUMERAL_H

#include "lib/model/time.h"

/* Reads an unsigned number whose decimal mark is '.' or ','. */
bool trk_csv_numeral(const char *text, char mark, trk_decimal *value);

/* The only decimal mark with which the text is a number. 0 if both do, as for "1,234", or none. */
char trk_csv_decimal_mark(const char *text);

#endif
