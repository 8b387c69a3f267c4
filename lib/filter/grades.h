/* Whether a call stays shows only at its end, which may be any number of events away. So a survey
 * gives each call a grade, and the stage then marks those below a bar without holding any back. */
#ifndef TRK_FILTER_GRADES_H
#define TRK_FILTER_GRADES_H

#include "lib/filter/filter.h"
#include "lib/io/side_file.h"

/* A call that is too short or too deep has the lowest grade, and one that has to stay the highest.
 * Any other has TRK_GRADE_PASS, plus 1 for each of the steps that its duration reaches. */
enum { TRK_GRADE_FAIL, TRK_GRADE_PASS, TRK_GRADE_TOP = 255, TRK_MOST_STEPS = 250 };

typedef struct {
    uint64_t min_ticks, max_depth;
    uint64_t steps[TRK_MOST_STEPS]; /* in ticks, ascending */
    unsigned step_count;
} trk_criteria;

typedef struct {
    trk_side_file tape;                 /* a location's grades, in the order of its enters */
    uint64_t events[TRK_GRADE_TOP + 1]; /* by grade; those of other kinds count as the highest */
} trk_grades;

/* Surveys the pipeline into zeroed grades. Close their tape whatever the result. */
trk_status trk_grade_calls(trk_pipeline *pipeline, const trk_criteria *criteria, trk_grades *grades,
                           trk_error *err);

/* Sets *bar, which the last stage of the pipeline obeys, to the lowest value with which the output
 * of the filters after `filter` fits the setting "max-size". */
trk_status trk_fit_size(trk_filtering *filtering, const trk_filter *filter,
                        const trk_grades *grades, uint64_t limit, unsigned *bar, trk_error *err);

/* Sets the steps to the durations that trk_fit_size chooses from. */
void trk_set_size_steps(trk_criteria *criteria, uint64_t resolution);

#endif
