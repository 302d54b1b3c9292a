/* A program written for release 0.1 that uses every public C name. Built with the headers of 0.1, it must
 * pass with the library of any later version. OLD_HEADERS is 1 in that build, and 0 with later headers. */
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

enum { room = 128, most_ranks = 3 };
static const int64_t shape[] = {6, 5}, by_rows[] = {0, 1}, by_columns[] = {1, 0};
static int rank, ranks;

static void check(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "caller.c:%d: check failed; the last error is \"%s\"\n", line, repencil_last_error());
  MPI_Abort(WORLD, 1);
}

static int near(double complex a, double complex b) { return cabs(a - b) < 1e-9; }
static double sample(const int64_t* i) { return (double)((7 * i[0] + i[1] * i[1] + 3) % 11); }

static void check_samples(const repencil_layout* layout, const double* values, double factor, int line) {
  EACH(*layout) check(near(values[repencil_offset(layout, i)], factor * sample(i)), line);
}

/* The defining sum of the Fourier transform of the samples. */
static double complex mode(int64_t kx, int64_t ky) {
  const repencil_layout whole = {.upper = {6, 5}};
  double complex sum = 0;
  EACH(whole)
  sum += sample(i) * cexp(-2 * acos(-1) * I * ((double)(kx * i[0]) / 6 + (double)(ky * i[1]) / 5));
  return sum;
}

static int triple(const repencil_tile* tile, void* context) {
  CHECK(tile->axes == 2 && tile->fields == 2 && tile->line_axis == -1 && tile->transformed[1]);
  const repencil_layout cells = {.upper = {tile->shape[0], tile->shape[1]}};
  EACH(cells) {
    double complex* value = (double complex*)tile->values + i[0] * tile->strides[0] + i[1] * tile->strides[1];
    CHECK(near(*value, mode(tile->wave_numbers[0][i[0]], tile->lower[1] + i[1])));
    value[0] *= 3;
    value[tile->field_stride] *= 3;
  }
  return *(int*)context;
}

static void note_progress(double done, void* context) { *(double*)context = done; }

static void keep_left(const void* left, void* right, int64_t count, void* context) {
  memcpy(right, left, count * *(size_t*)context);
}

static void layouts(void) {
  repencil_layout own = {sizeof own, 2, {6, 5}, {1, 0}, {4, 5}, {1, 0}, {1, 0}, {2, 0}, {0}, {0}, 0};
  OK(repencil_layout_complete(&own));
  CHECK(own.count == 35 && own.actual_strides[0] == 1 && own.actual_strides[1] == 7);
  OK(repencil_layout_transpose((int64_t[]){1, 0}, &own));
  CHECK(own.axes == 2 && own.shape[0] == 5 && repencil_offset(&own, (int64_t[]){3, 2}) == 23);
  repencil_layout spaced = {
      .size = sizeof spaced, .axes = 2, .shape = {6, 5}, .upper = {6, 5}, .strides = {20, 2}};
  OK(repencil_layout_complete(&spaced));
  CHECK(repencil_offset(&spaced, (int64_t[REPENCIL_MAX_AXES]){1, 1}) == 22);
  repencil_refuse("on purpose");
  CHECK(repencil_layout_complete(&own) == REPENCIL_INVALID_ARGUMENT &&
        strstr(repencil_last_error(), "on purpose"));
  MPI_Comm line;
  MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &line);
  repencil_layout block = {.size = sizeof block, .axes = 2, .shape = {6, 5}, .padding = {0, 1}};
  OK(repencil_layout_cartesian(line, &block));
  CHECK(block.lower[0] == 6 / ranks * rank && block.upper[1] == 5 && block.count == 36 / ranks);
  MPI_Comm_free(&line);
}

static void transforms(void) {
  double u[room], v[room], threes[room], done = 0;
  double complex spectrum[room], thirds[room];
  const char* const settings[] = {"effort=measure", "tune_seconds=0.05", "device=cpu", NULL};
  const repencil_options options = {sizeof options, settings, NULL, 1, note_progress, &done};
  const repencil_transform transform = {
      sizeof transform, "fft,rfft", "forward", by_rows, NULL, NULL, NULL, NULL};
  repencil_plan* plan;
  OK(repencil_plan_fft(WORLD, REPENCIL_DOUBLE, 2, shape, &transform, &options, &plan));
  repencil_layout field = {sizeof field}, modes = {sizeof modes}, seen = {sizeof seen};
  OK(repencil_plan_layout(plan, REPENCIL_INPUT, &field));
  OK(repencil_plan_layout(plan, REPENCIL_OUTPUT, &modes));
  OK(repencil_plan_layout(plan, REPENCIL_OPERATOR, &seen));
  CHECK(field.count <= room && modes.count <= room && seen.count <= room && modes.shape[1] == 3);
  repencil_type type;
  OK(repencil_plan_type(plan, (repencil_side){REPENCIL_OUTPUT}, &type));
  CHECK(type == REPENCIL_DOUBLE_COMPLEX && (rank != 0 || done == 1));
  EACH(field) u[repencil_offset(&field, i)] = sample(i);
  OK(repencil_forward(plan, u, spectrum));
  EACH(modes) CHECK(near(spectrum[repencil_offset(&modes, i)], mode(i[0], i[1]) / 30));
  OK(repencil_backward(plan, spectrum, v));
  check_samples(&field, v, 1, __LINE__);
  for (int i = 0; i < room; ++i) threes[i] = 3;
  for (int i = 0; i < room; ++i) thirds[i] = 1.0 / 3;
  const void* in[] = {v, u};
  void* out[] = {v, u};
  OK(repencil_apply(plan, 1, in, out,
                    &(repencil_operator){.size = sizeof(repencil_operator), .real_multiplier = threes}));
  check_samples(&field, v, 3, __LINE__);
  OK(repencil_apply(plan, 1, in, out,
                    &(repencil_operator){.size = sizeof(repencil_operator), .complex_multiplier = thirds}));
  CHECK(repencil_apply(plan, 1, in, out,
                       &(repencil_operator){.size = sizeof(repencil_operator),
                                            .expression = "value *= 2;"}) != REPENCIL_OK);
  repencil_report report = {.size = sizeof report};
  OK(repencil_plan_report(plan, &report));
  CHECK(strstr(report.json, report.choice) && strstr(report.json, "\"timing\"") &&
        report.workspace_bytes >= 0);
  OK(repencil_plan_close(&plan));
  CHECK(plan == NULL);

  const repencil_transform named = {.size = sizeof named, .field = &field, .spectrum = &modes};
  const repencil_options batch = {.size = sizeof batch,
                                  .settings = NULL,
                                  .stream = NULL,
                                  .fields = 2,
                                  .tune_progress = NULL,
                                  .context = NULL};
  OK(repencil_plan_fft(WORLD, REPENCIL_DOUBLE, 2, shape, &named, &batch, &plan));
  int fails = 1;
  const repencil_operator op = {sizeof op, triple, &fails, NULL, NULL, NULL};
  CHECK(repencil_apply(plan, 2, in, out, &op) == REPENCIL_OPERATOR_FAILED && op.function && op.context);
  fails = 0;
  OK(repencil_apply(plan, 2, in, out, &op));
  check_samples(&field, u, 3, __LINE__);
  repencil_plan_free(&plan);

  const repencil_transform small = {.size = sizeof small,
                                    .kinds = "fft,none",
                                    .norm = "ortho",
                                    .grid = NULL,
                                    .modes = (int64_t[]){3, 5},
                                    .line_axis = (int[]){1}};
  int64_t numbers[3];
  OK(repencil_plan_fft(WORLD, REPENCIL_FLOAT_COMPLEX, 2, shape, &small, NULL, &plan));
  OK(repencil_plan_wave_numbers(plan, 0, numbers));
  OK(repencil_plan_layout(plan, REPENCIL_OPERATOR, &seen));
  CHECK(numbers[1] == 1 && numbers[2] == -1 && (seen.count == 0 || seen.upper[1] - seen.lower[1] == 5));
  OK(repencil_plan_close(&plan));
}

static void moves(void) {
  repencil_layout rows = {.size = sizeof rows, .axes = 2, .shape = {6, 5}, .ghosts = {1, 1}};
  repencil_layout columns = {.size = sizeof columns, .axes = 2, .shape = {6, 5}, .order = {1, 0}};
  OK(repencil_layout_split(WORLD, by_rows, &rows));
  OK(repencil_layout_split(WORLD, by_columns, &columns));
  double a[room] = {0}, b[room] = {0}, whole[30], result[2];
  EACH(rows) a[repencil_offset(&rows, i)] = sample(i);
  repencil_plan* plan;
  repencil_request* request;
  void* fast;
  OK(repencil_plan_redistribution(WORLD, REPENCIL_BYTES(sizeof(double)), &rows, &columns, NULL, &plan));
  OK(repencil_allocate(plan, sizeof a, &fast));
  OK(repencil_execute(plan, (repencil_direction){REPENCIL_FORWARD}, 1, (const void*[]){a}, &fast, &request));
  for (int done = 0; !done;) OK(repencil_test(&request, &done));
  check_samples(&columns, fast, 1, __LINE__);
  OK(repencil_execute(plan, REPENCIL_BACKWARD, 1, (const void*[]){fast}, (void*[]){b}, &request));
  OK(repencil_wait(&request));
  CHECK(request == NULL);
  check_samples(&rows, b, 1, __LINE__);
  OK(repencil_deallocate(plan, fast));
  OK(repencil_plan_close(&plan));

  /* In 0.1 this struct ends in padding, which may hold anything. */
  repencil_boundary boundary;
  memset(&boundary, OLD_HEADERS ? 0xff : 0, sizeof boundary);
  boundary.size = sizeof boundary;
  for (int axis = 0; axis < REPENCIL_MAX_AXES; ++axis) boundary.periodic[axis] = axis < 2;
  boundary.skip_corners = 1;
  OK(repencil_plan_halo(WORLD, REPENCIL_DOUBLE, &rows, &boundary, NULL, &plan));
  OK(repencil_fill(plan, b));
  CHECK(b[0] == 0 && b[1] == sample((int64_t[]){(rows.lower[0] + 5) % 6, 0}));
  OK(repencil_accumulate(plan, b));
  CHECK(b[repencil_offset(&rows, rows.lower)] == 3 * sample(rows.lower));
  OK(repencil_plan_close(&plan));

  OK(repencil_gather_array(WORLD, REPENCIL_DOUBLE, &rows, a, whole, 0, NULL));
  MPI_Bcast(whole, 30, MPI_DOUBLE, 0, WORLD);
  OK(repencil_scatter_array(WORLD, REPENCIL_DOUBLE, whole, &columns, b, 0, NULL));
  check_samples(&columns, b, 1, __LINE__);
  double squares = 0;
  for (int i = 0; i < 30; ++i) squares += whole[i] * whole[i];
  OK(repencil_reproducible_sum(WORLD, REPENCIL_DOUBLE, &rows, a, result));
  CHECK(near(result[0], mode(0, 0)) && result[1] == 0);
  OK(repencil_reproducible_dot(WORLD, REPENCIL_DOUBLE, &rows, a, a, result));
  OK(repencil_reproducible_norm(WORLD, REPENCIL_DOUBLE, &rows, a, &result[1]));
  CHECK(result[0] == squares && near(result[1], sqrt(squares)));

  char path[32];
  snprintf(path, sizeof path, "c-%d-%d.npy", OLD_HEADERS, ranks);
  repencil_npy_header header = {.size = sizeof header};
  OK(repencil_save_npy(WORLD, path, REPENCIL_DOUBLE, &columns, b));
  OK(repencil_npy_info(WORLD, path, &header));
  CHECK(header.axes == 2 && header.shape[1] == 5 && header.type == REPENCIL_DOUBLE && !header.fortran_order);
  OK(repencil_load_npy(WORLD, path, REPENCIL_DOUBLE, &rows, b));
  check_samples(&rows, b, 1, __LINE__);
  CHECK(strcmp(header.dtype + 1, "f8") == 0 &&
        repencil_npy_info(WORLD, "absent.npy", &header) == REPENCIL_FILE_ERROR);
}

/* Each input element is `rank + 1`. The last rank is the root, and its output must end in `last`. */
static void check_verb(const repencil_comm* comm, repencil_verb verb, int in_count, int out_count, int last) {
  int32_t in[most_ranks] = {rank + 1, rank + 1, rank + 1}, out[most_ranks] = {0};
  const int64_t ones[] = {1, 1, 1}, steps[] = {0, 1, 2};
  int64_t found[most_ranks] = {0};
  const int deals = verb == REPENCIL_SCATTERV || verb == REPENCIL_ALLTOALLV;
  const int collects = verb == REPENCIL_GATHERV || verb == REPENCIL_ALLGATHERV || verb == REPENCIL_ALLTOALLV;
  const repencil_call call = {.size = sizeof call,
                              .verb = verb,
                              .type = REPENCIL_INT32,
                              .in = in,
                              .in_count = in_count,
                              .out = out,
                              .out_count = out_count,
                              .root = ranks - 1,
                              .copy_input = 1,
                              .in_counts = deals ? ones : NULL,
                              .in_offsets = deals ? steps : NULL,
                              .out_counts = collects ? ones : NULL,
                              .out_offsets = collects ? steps : NULL,
                              .found_counts = collects ? found : NULL,
                              .reduction = REPENCIL_SUM,
                              .combine = NULL,
                              .context = NULL};
  repencil_request* request;
  OK(repencil_collective(comm, &call, &request));
  OK(repencil_wait(&request));
  CHECK(rank != call.root || (out[out_count - 1] == last && found[0] == collects));
}

#define CHECK_SUM(type, code)                                            \
  do {                                                                   \
    type values[2] = {1, 2};                                             \
    OK(repencil_allreduce(comm, code, values, values, 2, REPENCIL_SUM)); \
    CHECK(values[0] == (type)ranks && values[1] == (type)(2 * ranks));   \
  } while (0)

static void collectives(void) {
  repencil_comm *world, *comm, *node, *none;
  OK(repencil_comm_wrap(WORLD, &world));
  OK(repencil_comm_duplicate(world, &comm));
  OK(repencil_comm_split(comm, -1, 0, &none));
  OK(repencil_comm_split_by_node(comm, &node));
  CHECK(repencil_comm_handle(world) == WORLD && repencil_comm_rank(comm) == rank &&
        repencil_comm_size(node) > 0 && !none);
  OK(repencil_comm_set_checks(comm, 1));
  OK(repencil_comm_set_device(comm, REPENCIL_CPU, NULL, "staged"));
  OK(repencil_barrier(comm));
  char flag = (char)(rank == 0);
  OK(repencil_broadcast(comm, REPENCIL_BOOL, &flag, 1, 0));
  CHECK(flag == 1);
  const int total = ranks * (ranks + 1) / 2;
  const int verbs[][4] = {{REPENCIL_BARRIER, 1, 1, 0},
                          {REPENCIL_BROADCAST, 0, 1, 0},
                          {REPENCIL_SCATTER, ranks, 1, ranks},
                          {REPENCIL_GATHER, 1, ranks, ranks},
                          {REPENCIL_ALLGATHER, 1, ranks, ranks},
                          {REPENCIL_ALLTOALL, ranks, ranks, ranks},
                          {REPENCIL_SCATTERV, ranks, 1, ranks},
                          {REPENCIL_GATHERV, 1, ranks, ranks},
                          {REPENCIL_ALLGATHERV, 1, ranks, ranks},
                          {REPENCIL_ALLTOALLV, ranks, ranks, ranks},
                          {REPENCIL_REDUCE, 1, 1, total},
                          {REPENCIL_ALLREDUCE, 1, 1, total},
                          {REPENCIL_SCAN, 1, 1, total},
                          {REPENCIL_EXSCAN, 1, 1, total - ranks}};
  for (int i = 0; i < 14; ++i)
    check_verb(comm, (repencil_verb)verbs[i][0], verbs[i][1], verbs[i][2], verbs[i][3]);

  /* A reduction, and what it makes of 1 on one rank, of 1 and 2 on two, and of 1, 2 and 3 on three. */
  const int reductions[][4] = {{REPENCIL_SUM, 1, 3, 6},         {REPENCIL_PRODUCT, 1, 2, 6},
                               {REPENCIL_MIN, 1, 1, 1},         {REPENCIL_MAX, 1, 2, 3},
                               {REPENCIL_LOGICAL_AND, 1, 1, 1}, {REPENCIL_LOGICAL_OR, 1, 1, 1},
                               {REPENCIL_LOGICAL_XOR, 1, 0, 1}, {REPENCIL_BIT_AND, 1, 0, 0},
                               {REPENCIL_BIT_OR, 1, 3, 3},      {REPENCIL_BIT_XOR, 1, 3, 0}};
  int64_t own = rank + 1, result;
  for (int i = 0; i < 10; ++i) {
    OK(repencil_allreduce(comm, REPENCIL_INT64, &own, &result, 1, (repencil_reduction)reductions[i][0]));
    CHECK(result == reductions[i][ranks]);
  }
  struct {
    double value;
    int64_t location;
  } mine = {rank, rank}, least, most;
  OK(repencil_allreduce(comm, REPENCIL_LOCATED(REPENCIL_DOUBLE), &mine, &least, 1, REPENCIL_MIN_LOCATION));
  OK(repencil_allreduce(comm, REPENCIL_LOCATED(REPENCIL_DOUBLE), &mine, &most, 1, REPENCIL_MAX_LOCATION));
  size_t bytes = sizeof own;
  const repencil_call custom = {
      sizeof custom, REPENCIL_ALLREDUCE, REPENCIL_INT64, &own,  1, &result, 1, 0, 0, NULL, NULL, NULL, NULL,
      NULL,          REPENCIL_CUSTOM,    keep_left,      &bytes};
  OK(repencil_collective(comm, &custom, NULL));
  CHECK(least.location == 0 && most.location == ranks - 1 && result == 1);
  CHECK_SUM(int8_t, REPENCIL_INT8);
  CHECK_SUM(int16_t, REPENCIL_INT16);
  CHECK_SUM(uint8_t, REPENCIL_UINT8);
  CHECK_SUM(uint16_t, REPENCIL_UINT16);
  CHECK_SUM(uint32_t, REPENCIL_UINT32);
  CHECK_SUM(uint64_t, REPENCIL_UINT64);
  CHECK_SUM(float, REPENCIL_FLOAT);
  repencil_comm_free(&node);
  repencil_comm_free(&comm);
  repencil_comm_free(&world);
  CHECK(world == NULL);
}

/* This is only compiled and linked. */
void use_gpu(repencil_comm* comm, void* to, const void* from) {
  const repencil_device device = REPENCIL_CUDA;
  OK(repencil_select_gpu(WORLD, NULL));
  OK(repencil_comm_set_device(comm, device, NULL, "nccl"));
  OK(repencil_gpu_copy(to, from, 8, NULL));
  OK(repencil_gpu_synchronize(NULL));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  CHECK(ranks <= most_ranks);
  const repencil_status statuses[] = {
      REPENCIL_OK,         REPENCIL_INVALID_ARGUMENT, REPENCIL_OUT_OF_MEMORY,   REPENCIL_UNAVAILABLE,
      REPENCIL_FILE_ERROR, REPENCIL_MISUSE,           REPENCIL_OPERATOR_FAILED, REPENCIL_EXTERNAL,
      REPENCIL_TIMED_OUT};
  for (int i = 0; i < 9; ++i) CHECK((int)statuses[i] == i);
  CHECK(!OLD_HEADERS || (strcmp(REPENCIL_VERSION, "0.1.0") == 0 &&
                         REPENCIL_VERSION_MAJOR + REPENCIL_VERSION_MINOR + REPENCIL_VERSION_PATCH == 1));
  const char* json;
  OK(repencil_system_info(&json));
  CHECK(strstr(json, "\"transports\"") != NULL);
  OK(repencil_range_push("caller", 0xff8800));
  layouts();
  transforms();
  moves();
  collectives();
  OK(repencil_range_pop());
  return MPI_Finalize();
}
