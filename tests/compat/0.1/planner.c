/* planner WISDOM EFFORT PLAN...: makes each plan with that wisdom, checks its forward result, and prints its
 * report as a line of JSON. Release 0.1 wrote wisdom.json through it on two ranks, with the plans "fft",
 * "redistribution" and "halo". The plan "new" has no entry there. */
#include <repencil/repencil.h>

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define CHECK(...) check((__VA_ARGS__), __LINE__)
#define OK(...) CHECK((__VA_ARGS__) == REPENCIL_OK)
#define WORLD MPI_COMM_WORLD
/* Visits the owned cells `i` of a layout with two axes. */
#define EACH(layout)                                                            \
  for (int64_t i[2] = {(layout).lower[0], 0}; i[0] < (layout).upper[0]; ++i[0]) \
    for (i[1] = (layout).lower[1]; i[1] < (layout).upper[1]; ++i[1])

enum { room = 1024 };

static void check(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "planner.c:%d: check failed; the last error is \"%s\"\n", line, repencil_last_error());
  MPI_Abort(WORLD, 1);
}

static int sample(const int64_t* i) { return (int)(100 * i[0] + i[1] + 1); }

static repencil_plan* fft(int64_t rows, const repencil_options* options) {
  repencil_plan* plan;
  OK(repencil_plan_fft(WORLD, REPENCIL_DOUBLE, 2, (int64_t[]){rows, 10}, NULL, options, &plan));
  repencil_layout field = {sizeof field}, modes = {sizeof modes};
  OK(repencil_plan_layout(plan, REPENCIL_INPUT, &field));
  OK(repencil_plan_layout(plan, REPENCIL_OUTPUT, &modes));
  double u[room];
  double complex spectrum[room];
  CHECK(field.count <= room && modes.count <= room);
  EACH(field) u[repencil_offset(&field, i)] = i[0] == rows - 1 && i[1] == 2;
  OK(repencil_forward(plan, u, spectrum));
  EACH(modes) {
    const double turns = (double)(i[0] * (rows - 1)) / (double)rows + (double)(i[1] * 2) / 10;
    CHECK(cabs(spectrum[repencil_offset(&modes, i)] - cexp(-2 * acos(-1) * I * turns)) < 1e-12);
  }
  return plan;
}

static repencil_plan* redistribution(const repencil_options* options) {
  repencil_layout from = {.size = sizeof from, .axes = 2, .shape = {12, 10}, .padding = {0, 2}};
  repencil_layout to = {.size = sizeof to, .axes = 2, .shape = {12, 10}, .order = {1, 0}};
  OK(repencil_layout_split(WORLD, (int64_t[]){0, 1}, &from));
  OK(repencil_layout_split(WORLD, (int64_t[]){1, 0}, &to));
  repencil_plan* plan;
  OK(repencil_plan_redistribution(WORLD, REPENCIL_FLOAT, &from, &to, options, &plan));
  float in[room] = {0}, out[room] = {0};
  EACH(from) in[repencil_offset(&from, i)] = (float)sample(i);
  OK(repencil_forward(plan, in, out));
  EACH(to) CHECK(out[repencil_offset(&to, i)] == (float)sample(i));
  return plan;
}

static repencil_plan* halo(const repencil_options* options) {
  repencil_layout layout = {.size = sizeof layout, .axes = 2, .shape = {12, 10}, .ghosts = {2, 1}};
  OK(repencil_layout_split(WORLD, (int64_t[]){0, 1}, &layout));
  const repencil_boundary boundary = {.size = sizeof boundary, .periodic = {1, 0}};
  repencil_plan* plan;
  OK(repencil_plan_halo(WORLD, REPENCIL_INT16, &layout, &boundary, options, &plan));
  int16_t values[room] = {0};
  EACH(layout) values[repencil_offset(&layout, i)] = (int16_t)sample(i);
  OK(repencil_fill(plan, values));
  const repencil_layout served = {.lower = {layout.lower[0] - 2, 0}, .upper = {layout.upper[0] + 2, 10}};
  EACH(served) CHECK(values[repencil_offset(&layout, i)] == sample((int64_t[]){(i[0] + 12) % 12, i[1]}));
  return plan;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CHECK(argc > 3);
  int rank;
  MPI_Comm_rank(WORLD, &rank);
  char wisdom[4096], effort[32];
  snprintf(wisdom, sizeof wisdom, "wisdom=%s", argv[1]);
  snprintf(effort, sizeof effort, "effort=%s", argv[2]);
  const char* const settings[] = {wisdom, effort, NULL};
  const repencil_options options = {.size = sizeof options, .settings = settings};
  for (int i = 3; i < argc; ++i) {
    repencil_plan* plan = NULL;
    if (strcmp(argv[i], "fft") == 0) plan = fft(12, &options);
    if (strcmp(argv[i], "new") == 0) plan = fft(14, &options);
    if (strcmp(argv[i], "redistribution") == 0) plan = redistribution(&options);
    if (strcmp(argv[i], "halo") == 0) plan = halo(&options);
    repencil_report report = {.size = sizeof report};
    OK(repencil_plan_report(plan, &report));
    if (rank == 0) puts(report.json);
    OK(repencil_plan_close(&plan));
  }
  return MPI_Finalize();
}
