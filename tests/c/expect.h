/* What the C tests share. A test's program sets `rank` and `ranks`, and ends with `failures != 0`. */
#ifndef REPENCIL_TEST_EXPECT_H
#define REPENCIL_TEST_EXPECT_H

#include <repencil/repencil.h>

#include <stdio.h>
#include <string.h>

static int rank;
static int ranks;
static int failures;

static void expect(int holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "rank %d, line %d: %s (last error: %s)\n", rank, line, what, repencil_last_error());
  ++failures;
}
#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == REPENCIL_OK)
#define FAILS(call, status, text) EXPECT((call) == (status) && strstr(repencil_last_error(), text) != NULL)
#define REFUSED(call, text) FAILS(call, REPENCIL_INVALID_ARGUMENT, text)

#define EACH(layout, i)                                                             \
  for (int64_t i[2] = {(layout).lower[0], 0}; (i)[0] < (layout).upper[0]; ++(i)[0]) \
    for ((i)[1] = (layout).lower[1]; (i)[1] < (layout).upper[1]; ++(i)[1])

static repencil_layout layout_of(const repencil_plan* plan, repencil_side side) {
  repencil_layout layout = {sizeof layout};
  OK(repencil_plan_layout(plan, side, &layout));
  return layout;
}

#endif
