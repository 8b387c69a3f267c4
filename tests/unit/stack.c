/* Call stacks. */
#include "lib/base/buf.h"
#include "lib/calls/walker.h"
#include "tests/unit/small_run.h"

static trk_stack stack;

#define STEP(kind, ...) step_stack(EVENT(0, kind, __VA_ARGS__))

/* Tells a step as "closed regions/open regions/fault". */
static const char *step_stack(const trk_event *ev)
{
    static const char *const faults[] = { "", "stray", "unclosed", "distance" };
    static char text[64];
    trk_step step = trk_stack_step(&stack, defs, &batch, ev);
    char *at = text;

    for (uint32_t i = 0; i < step.closed_count; i++)
        *at++ = (char)('0' + step.closed[i].region);
    *at++ = '/';
    for (size_t i = 0; i < trk_stack_depth(&stack); i++) {
        if (i + step.opened_count == trk_stack_depth(&stack))
            *at++ = '+';
        *at++ = (char)('0' + stack.task.frames.items[i].region);
    }
    snprintf(at, 16, "/%s", faults[step.fault]);
    return text;
}

static void a_leave_closes_the_innermost_frame_of_its_region(void)
{
    define();
    CHECK_STR(STEP(LEAVE, 1), "//stray");
    CHECK_STR(STEP(ENTER, 1), "/+1/");
    CHECK_STR(STEP(ENTER, 1), "/1+1/");
    CHECK_STR(STEP(ENTER, 2), "/11+2/");
    CHECK_STR(STEP(LEAVE, 3), "/112/stray");
    CHECK_STR(STEP(LEAVE, 1), "12/1/unclosed");
    CHECK_STR(STEP(LEAVE, TRK_NONE), "1//");
    trk_stack_free(&stack);
}

static void tasks_have_frames_of_their_own(void)
{
    define();
    STEP(ENTER, 0);
    STEP(THREAD_TEAM_BEGIN, WORLD);
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 0, 1), "//");
    STEP(ENTER, 1);
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 1, 1), "//");
    STEP(ENTER, 2);
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 2, 0), "/0/");
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 0, 1), "/1/");

    /* The implicit task of a team that a task begins goes on in that task's frames. */
    STEP(THREAD_TEAM_BEGIN, REVERSED);
    CHECK_STR(STEP(THREAD_TASK_SWITCH, REVERSED, 0, 1), "//");
    CHECK_STR(STEP(THREAD_TASK_SWITCH, REVERSED, 0, 0), "/1/");
    STEP(THREAD_TASK_COMPLETE, REVERSED, 0, 1);
    STEP(THREAD_TEAM_END, REVERSED);

    CHECK_STR(STEP(THREAD_TASK_COMPLETE, WORLD, 0, 1), "1/0/unclosed");
    CHECK_EQ(trk_stack_drain(&stack).closed->region, 0);
    CHECK_EQ(trk_stack_drain(&stack).closed->region, 2);
    CHECK(!trk_stack_drain(&stack).switched);
    trk_stack_free(&stack);
}

static void calling_contexts_continue_across_tasks(void)
{
    define();
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 0, 1), "//");
    CHECK_STR(STEP(CALLING_CONTEXT_ENTER, AT_01, 3), "/+01/");
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 0, 2), "/01/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 2, 0), "/01+2/");
    CHECK_STR(STEP(THREAD_TASK_COMPLETE, WORLD, 0, 2), "/012/");
    CHECK_STR(STEP(THREAD_TASK_COMPLETE, WORLD, 0, 1), "/012/");
    CHECK(!trk_stack_drain(&stack).switched);
    trk_stack_free(&stack);
}

static void unwind_distances_say_which_frames_are_new(void)
{
    define();
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 4, 0), "/+012/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 0, 0), "/012/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 2, 0), "2/01+2/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_01_LATER, 1, 0), "2/01/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_03, 1, 0), "1/0+3/distance");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_03, 9, 0), "/03/distance");
    CHECK_STR(STEP(CALLING_CONTEXT_LEAVE, AT_03), "/03/stray");
    CHECK_STR(STEP(CALLING_CONTEXT_ENTER, AT_01, 2), "3/0+1/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, UINT32_MAX, 0), "/01+2/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 4, 0), "/012/distance");
    CHECK_STR(STEP(CALLING_CONTEXT_LEAVE, AT_01_LATER), "12/0/");
    CHECK_STR(STEP(CALLING_CONTEXT_ENTER, AT_01, 2), "/0+1/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_03, 2, 0), "1/0+3/unclosed");
    trk_stack_free(&stack);
}

/* The callbacks tell a walk: "+R@D" opens region R at depth D, "-R" is its leave, "~R" closes it
 * without one, "|" is a switch, and "?" follows an event that is not plain. */
static void tell_close(void *self, const trk_frame *frame, bool left)
{
    trk_buf_printf(self, "%c%u", left ? '-' : '~', frame->region);
}

static void tell_switch(void *self, const trk_task *suspended)
{
    trk_buf_text(self, suspended ? "|" : "||");
}

static void tell_open(void *self, trk_frame *frame)
{
    trk_buf_printf(self, "+%u@%zu", frame->region, trk_stack_depth(&stack));
}

static void tell_other(void *self, trk_step step)
{
    trk_buf_text(self, step.fault ? "! " : "? ");
}

static const trk_walker teller = { tell_close, tell_switch, tell_open, tell_other };

static void walk(trk_buf *told, const trk_event *ev)
{
    trk_walk_event(&teller, told, &stack, defs, &batch, ev);
}

static void a_walker_hears_of_each_frame_once_and_in_order(void)
{
    trk_buf told = { 0 };

    define();
    for (uint32_t region = 0; region < 4; region++)
        walk(&told, EVENT(0, ENTER, region));
    walk(&told, EVENT(0, LEAVE, 3));
    walk(&told, EVENT(0, LEAVE, 3));
    walk(&told, &(trk_event){ now, TRK_EV_LEAVE | TRK_CUT, 2 });
    walk(&told, EVENT(0, LEAVE, 1));
    walk(&told, EVENT(0, THREAD_TASK_SWITCH, WORLD, 0, 1));
    walk(&told, EVENT(0, ENTER, 2));
    trk_walk_end(&teller, &told, &stack);
    CHECK_STR(trk_buf_string(&told), "+0@0+1@1+2@2+3@3-3! ? ~2-1! |? +2@0~2||~0");

    told.len = 0;
    walk(&told, EVENT(0, CALLING_CONTEXT_SAMPLE, AT_012, 4, 0));
    walk(&told, EVENT(0, CALLING_CONTEXT_ENTER, AT_03, 2));
    CHECK_STR(trk_buf_string(&told), "+0@0+1@1+2@2? ~2~1+3@1? ");
    trk_stack_free(&stack);
    trk_buf_free(&told);
}

CHECK_MAIN(CASE(a_walker_hears_of_each_frame_once_and_in_order),
           CASE(a_leave_closes_the_innermost_frame_of_its_region),
           CASE(tasks_have_frames_of_their_own), CASE(unwind_distances_say_which_frames_are_new),
           CASE(calling_contexts_continue_across_tasks))
