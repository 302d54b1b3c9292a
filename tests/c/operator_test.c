/* Operators, products and padding through the C interface, against closed forms and direct sums. */
#include <repencil/repencil.h>

#include <complex.h>
#include <math.h>

#include "expect.h"

enum { rows = 9, columns = 12, room = 200 };
static const int64_t shape[] = {rows, columns};

static double x_at(const int64_t* i) { return 2 * acos(-1) * (double)i[0] / rows; }
static double y_at(const int64_t* i) { return 2 * acos(-1) * (double)i[1] / columns; }
static double u_at(const int64_t* i) { return sin(x_at(i) - 2 * y_at(i)) + cos(y_at(i)); }
static double ux_at(const int64_t* i) { return cos(x_at(i) - 2 * y_at(i)); }
static double uy_at(const int64_t* i) { return -2 * ux_at(i) - sin(y_at(i)); }
static double laplacian_at(const int64_t* i) { return -5 * sin(x_at(i) - 2 * y_at(i)) - cos(y_at(i)); }
static double slope_at(const int64_t* i) { return ux_at(i) * ux_at(i) + uy_at(i) * uy_at(i); }
static double weighted_at(const int64_t* i) { return (double)(1 + i[0] + 2 * i[1]) * u_at(i); }

/* The defining sum of a function's spectrum. */
static double complex mode_of(double (*function)(const int64_t*), const int64_t* k) {
  const repencil_layout whole = {.upper = {rows, columns}};
  double complex sum = 0;
  EACH(whole, i) sum += function(i) * cexp(-I * ((double)k[0] * x_at(i) + (double)k[1] * y_at(i)));
  return sum;
}

static repencil_layout field;
static repencil_layout modes;

static int field_is(const double* values, double (*function)(const int64_t*)) {
  int wrong = 0;
  EACH(field, i) wrong += !(fabs(values[repencil_offset(&field, i)] - function(i)) < 1e-13);
  return wrong == 0;
}

static int spectrum_is(const double complex* values, double (*function)(const int64_t*)) {
  int wrong = 0;
  EACH(modes, k) wrong += !(cabs(values[repencil_offset(&modes, k)] - mode_of(function, k)) < 1e-10);
  return wrong == 0;
}

#define EACH_IN_TILE(tile, a, b)                     \
  for (int64_t a = 0; (a) < (tile)->shape[0]; ++(a)) \
    for (int64_t b = 0; (b) < (tile)->shape[1]; ++(b))

static int64_t place(const repencil_tile* tile, int64_t a, int64_t b) {
  return a * tile->strides[0] + b * tile->strides[1];
}

/* From one spectrum to two. */
static int take_gradient(const repencil_tile* tile, void* context) {
  (void)context;
  EACH_IN_TILE(tile, a, b) {
    double complex* u = (double complex*)tile->values + place(tile, a, b);
    if (tile->fields != 2 || u[tile->field_stride] != 0) return 1;
    u[tile->field_stride] = I * (double)tile->wave_numbers[1][b] * u[0];
    u[0] *= I * (double)tile->wave_numbers[0][a];
  }
  return 0;
}

/* From two spectra to one. */
static int take_divergence(const repencil_tile* tile, void* context) {
  (void)context;
  EACH_IN_TILE(tile, a, b) {
    double complex* u = (double complex*)tile->values + place(tile, a, b);
    u[0] = I * ((double)tile->wave_numbers[0][a] * u[0] +
                (double)tile->wave_numbers[1][b] * u[tile->field_stride]);
  }
  return 0;
}

/* From two real fields to one. */
static int add_squares(const repencil_tile* tile, void* context) {
  (void)context;
  EACH_IN_TILE(tile, a, b) {
    double* u = (double*)tile->values + place(tile, a, b);
    u[0] = u[0] * u[0] + u[tile->field_stride] * u[tile->field_stride];
  }
  return 0;
}

static int weigh_by_cell(const repencil_tile* tile, void* slope) {
  EACH_IN_TILE(tile, a, b) {
    ((double*)tile->values)[place(tile, a, b)] *=
        (double)(1 + tile->lower[0] + a) + *(double*)slope * (double)tile->wave_numbers[1][b];
  }
  return 0;
}

static int return_status(const repencil_tile* tile, void* status) {
  (void)tile;
  return *(int*)status;
}

static const repencil_operator gradient = {sizeof gradient, take_gradient};
static const repencil_operator divergence = {sizeof divergence, take_divergence};
static const repencil_operator squares = {sizeof squares, add_squares};

static double u[room];
static double v[2][room];
static double complex u_hat[room];
static double complex v_hat[2][room];
static const void* const from_u[] = {u, u, u};
static const void* const from_u_hat[] = {u_hat};
static const void* const from_v[] = {v[0], v[1]};
static const void* const from_v_hat[] = {v_hat[0], v_hat[1]};
static void* const to_v[] = {v[0], v[1]};
static void* const to_v_hat[] = {v_hat[0], v_hat[1]};

static void functions(repencil_plan* plan) {
  OK(repencil_forward_with(plan, 1, from_u, 2, to_v_hat, &gradient));
  EXPECT(spectrum_is(v_hat[0], ux_at) && spectrum_is(v_hat[1], uy_at));
  OK(repencil_backward_with(plan, 2, from_v_hat, 1, to_v, &divergence));
  EXPECT(field_is(v[0], laplacian_at));
  OK(repencil_apply_with(plan, 1, from_u, 2, to_v, &gradient));
  EXPECT(field_is(v[0], ux_at) && field_is(v[1], uy_at));
  OK(repencil_apply_with(plan, 2, from_v, 1, to_v, &divergence));
  EXPECT(field_is(v[0], laplacian_at) && field_is(v[1], uy_at));

  OK(repencil_product(plan, 2, from_v_hat, 1, to_v_hat, &squares, NULL));
  EXPECT(spectrum_is(v_hat[0], slope_at));
  double slope = 2;
  const repencil_operator weigh = {sizeof weigh, weigh_by_cell, &slope};
  OK(repencil_product(plan, 1, from_u_hat, 1, to_v_hat, &weigh, NULL));
  EXPECT(spectrum_is(v_hat[0], weighted_at));

  repencil_product_ends ends = {sizeof ends, &gradient, 2};
  OK(repencil_product(plan, 1, from_u_hat, 1, to_v_hat, &squares, &ends));
  EXPECT(spectrum_is(v_hat[0], slope_at));
  int status = 0;
  const repencil_operator nothing = {sizeof nothing, return_status, &status};
  ends.outputs = 2;
  ends.after = &divergence;
  OK(repencil_product(plan, 1, from_u_hat, 1, to_v_hat, &nothing, &ends));
  EXPECT(spectrum_is(v_hat[0], laplacian_at));
}

static void multipliers(repencil_plan* plan) {
  double complex ik[2][columns];
  for (int axis = 0; axis < 2; ++axis) {
    int64_t numbers[columns] = {0};
    OK(repencil_plan_local_wave_numbers(plan, REPENCIL_OPERATOR, axis, numbers));
    for (int i = 0; i < columns; ++i) ik[axis][i] = I * (double)numbers[i];
  }
  const repencil_multiplier vectors[] = {{ik[0], REPENCIL_DOUBLE_COMPLEX, (const int64_t[]){1, 0}},
                                         {ik[1], REPENCIL_DOUBLE_COMPLEX, (const int64_t[]){0, 1}}};
  const repencil_operator by_vectors = {sizeof by_vectors, .multipliers = vectors, .multiplier_count = 2};
  OK(repencil_backward_with(plan, 1, from_u_hat, 2, to_v, &by_vectors));
  EXPECT(field_is(v[0], ux_at) && field_is(v[1], uy_at));

  double weights[room];
  EACH(field, i) weights[repencil_offset(&field, i)] = (double)(1 + i[0] + 2 * i[1]);
  const repencil_multiplier array = {weights, REPENCIL_DOUBLE};
  const repencil_operator by_array[] = {{sizeof by_array[0], .multipliers = &array, .multiplier_count = 1},
                                        {sizeof by_array[1], .real_multiplier = weights}};
  for (int form = 0; form < 2; ++form) {
    OK(repencil_product(plan, 1, from_u_hat, 1, to_v_hat + form, &by_array[form], NULL));
    EXPECT(spectrum_is(v_hat[form], weighted_at));
  }
}

/* Only the last rank is at fault, wherever that is possible. */
static void errors(repencil_plan* plan) {
  const int last = rank == ranks - 1;
  REFUSED(repencil_forward_with(plan, last ? 3 : 1, from_u, 2, to_v_hat, &gradient), "3 fields");
  REFUSED(repencil_forward_with(plan, 1, from_u, last ? -1 : 2, to_v_hat, &gradient), "fields");
  REFUSED(repencil_backward_with(plan, 1, last ? NULL : from_u_hat, 2, to_v, &gradient), "null");
  REFUSED(repencil_apply_with(plan, 1, from_u, 2, to_v, last ? NULL : &gradient), "null");
  REFUSED(repencil_product(plan, 2, from_v_hat, 1, to_v_hat, last ? NULL : &squares, NULL), "null");
  REFUSED(repencil_product(NULL, 2, from_v_hat, 1, to_v_hat, &squares, NULL), "the plan is null");
  REFUSED(repencil_product(plan, 2, from_v_hat, 1, to_v_hat + last, &squares, NULL), "overlap");

  repencil_product_ends ends = {last ? 0 : sizeof ends, &gradient, 2};
  REFUSED(repencil_product(plan, 1, from_u_hat, 1, to_v_hat, &squares, &ends), "sizeof");
  const repencil_operator unsized = {last ? 0 : sizeof unsized, take_gradient};
  ends.size = sizeof ends;
  ends.before = &unsized;
  REFUSED(repencil_product(plan, 1, from_u_hat, 1, to_v_hat, &squares, &ends), "sizeof");

  repencil_multiplier factor = {u, last ? REPENCIL_FLOAT : REPENCIL_DOUBLE, (const int64_t[]){0, 0}};
  repencil_operator op = {sizeof op, .multipliers = &factor, .multiplier_count = 1};
  REFUSED(repencil_apply_with(plan, 1, from_u, 1, to_v, &op), "multiplier");
  factor.type = last ? 99 : REPENCIL_DOUBLE;
  REFUSED(repencil_apply_with(plan, 1, from_u, 1, to_v, &op), "99");
  factor.type = REPENCIL_DOUBLE;
  for (int count = -1; count <= 0; ++count) {
    op.multiplier_count = last ? count : 1;
    REFUSED(repencil_apply_with(plan, 1, from_u, 1, to_v, &op), "multiplier");
  }
  op.multiplier_count = 1;
  op.function = last ? take_gradient : NULL;
  REFUSED(repencil_apply_with(plan, 1, from_u, 1, to_v, &op), "one of");

  int status = last ? 7 : 0;
  const repencil_operator fails = {sizeof fails, return_status, &status};
  FAILS(repencil_forward_with(plan, 1, from_u, 2, to_v_hat, &fails), REPENCIL_OPERATOR_FAILED, "returned 7");
  FAILS(repencil_backward_with(plan, 1, from_u_hat, 2, to_v, &fails), REPENCIL_OPERATOR_FAILED, "returned 7");
  FAILS(repencil_product(plan, 1, from_u_hat, 1, to_v_hat, &fails, NULL), REPENCIL_OPERATOR_FAILED,
        "returned 7");
  ends.before = &gradient;
  ends.after = &fails;
  FAILS(repencil_product(plan, 1, from_u_hat, 1, to_v_hat, &squares, &ends), REPENCIL_OPERATOR_FAILED,
        "returned 7");
}

/* A field of 4 by 5 cells in the corner of the others' grid. */
static double corner_at(const int64_t* i) { return i[0] < 4 && i[1] < 5 ? u_at(i) : 0; }

static void padding(void) {
  repencil_plan* plan = NULL;
  repencil_transform transform = {sizeof transform, .lengths = (const int64_t[]){3, columns}};
  const int64_t corner[] = {4, 5};
  REFUSED(repencil_plan_fft(MPI_COMM_WORLD, REPENCIL_DOUBLE, 2, corner, &transform, NULL, &plan), "length");
  transform.lengths = shape;
  OK(repencil_plan_fft(MPI_COMM_WORLD, REPENCIL_DOUBLE, 2, corner, &transform, NULL, &plan));
  field = layout_of(plan, REPENCIL_INPUT);
  modes = layout_of(plan, REPENCIL_OUTPUT);
  EXPECT(field.shape[0] == 4 && field.shape[1] == 5 && modes.shape[0] == rows && modes.shape[1] == 7);
  EACH(field, i) u[repencil_offset(&field, i)] = u_at(i);
  OK(repencil_forward(plan, u, u_hat));
  EXPECT(spectrum_is(u_hat, corner_at));
  EACH(modes, k) u_hat[repencil_offset(&modes, k)] = mode_of(ux_at, k);
  OK(repencil_backward(plan, u_hat, u));
  EXPECT(field_is(u, ux_at));
  OK(repencil_plan_close(&plan));
}

static void cuts(void) {
  const char* json = NULL;
  repencil_plan* plan = NULL;
  const int64_t cube[] = {12, 12, 12};
  repencil_transform transform = {sizeof transform, .pencils = 1};
  OK(repencil_preview(4, REPENCIL_DOUBLE, 3, cube, &transform, NULL, &json));
  int stages = 0;
  for (const char* at = strstr(json, "\"work\""); at != NULL; at = strstr(at + 1, "\"work\"")) ++stages;
  EXPECT(stages == 3);

  transform.whole_axes = (const int[]){1, 0, 0};
  OK(repencil_plan_fft(MPI_COMM_WORLD, REPENCIL_DOUBLE, 3, cube, &transform, NULL, &plan));
  for (repencil_side side = REPENCIL_INPUT; side <= REPENCIL_OPERATOR; ++side) {
    const repencil_layout layout = layout_of(plan, side);
    EXPECT(layout.lower[0] == 0 && layout.upper[0] == 12);
  }
  OK(repencil_plan_close(&plan));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  repencil_plan* plan = NULL;
  const repencil_options options = {sizeof options, .fields = 2};
  OK(repencil_plan_fft(MPI_COMM_WORLD, REPENCIL_DOUBLE, 2, shape, NULL, &options, &plan));
  field = layout_of(plan, REPENCIL_INPUT);
  modes = layout_of(plan, REPENCIL_OUTPUT);
  EACH(field, i) u[repencil_offset(&field, i)] = u_at(i);
  OK(repencil_forward(plan, u, u_hat)); /* With fewer fields than the plan has. */
  EXPECT(spectrum_is(u_hat, u_at));
  errors(plan);
  functions(plan);
  multipliers(plan);
  OK(repencil_plan_close(&plan));
  padding();
  cuts();
  MPI_Finalize();
  return failures != 0;
}
