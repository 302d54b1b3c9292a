/* What needs an array's descriptor: reading an assumed-type argument, and giving a pointer any strides. */
#include <ISO_Fortran_binding.h>

#include <repencil/repencil.h>

/* Mirrors rp_array. */
typedef struct {
  int64_t mark;
  void* data;
  int type;
  int rank;
  int64_t element_bytes;
  int64_t extents[15];
  int64_t strides[15];
} Array;

static repencil_type type_of(const CFI_cdesc_t* array) {
  static const struct {
    CFI_type_t fortran;
    repencil_type own;
  } types[] = {
      {CFI_type_Bool, REPENCIL_BOOL},
      {CFI_type_int8_t, REPENCIL_INT8},
      {CFI_type_int16_t, REPENCIL_INT16},
      {CFI_type_int32_t, REPENCIL_INT32},
      {CFI_type_int64_t, REPENCIL_INT64},
      {CFI_type_float, REPENCIL_FLOAT},
      {CFI_type_double, REPENCIL_DOUBLE},
      {CFI_type_float_Complex, REPENCIL_FLOAT_COMPLEX},
      {CFI_type_double_Complex, REPENCIL_DOUBLE_COMPLEX},
  };
  for (size_t i = 0; i < sizeof types / sizeof types[0]; ++i) {
    if (types[i].fortran == array->type) return types[i].own;
  }
  return REPENCIL_BYTES(array->elem_len);
}

/* The standard names no code for the default logical, so `logical` is one to compare with. */
void repencil_fortran_describe(const CFI_cdesc_t* array, const CFI_cdesc_t* logical, Array* result) {
  const int is_logical = array->type == logical->type && array->elem_len == sizeof(uint32_t);
  *result = (Array){0, array->base_addr, is_logical ? REPENCIL_UINT32 : type_of(array), array->rank,
                    (int64_t)array->elem_len};
  for (int i = 0; i < array->rank && array->base_addr != NULL; ++i) {
    result->extents[i] = array->dim[i].extent;
    result->strides[i] = array->dim[i].sm;
  }
}

/* Points `view` at `data`, whose strides count elements. Fortran needs a name for each type. */
#define DEFINE_POINT(name, type)                                                                         \
  void name(CFI_cdesc_t* view, void* data, const int64_t extents[3], const int64_t strides[3]) {         \
    view->base_addr = data;                                                                              \
    for (int i = 0; i < 3; ++i) {                                                                        \
      view->dim[i] =                                                                                     \
          (CFI_dim_t){.lower_bound = 1, .extent = extents[i], .sm = strides[i] * (int64_t)sizeof(type)}; \
    }                                                                                                    \
  }
DEFINE_POINT(repencil_fortran_point_real32, float)
DEFINE_POINT(repencil_fortran_point_real64, double)
DEFINE_POINT(repencil_fortran_point_complex_real32, float _Complex)
DEFINE_POINT(repencil_fortran_point_complex_real64, double _Complex)

/* An MPI_Comm is an int or a pointer. Either travels in one register, so Fortran holds it as an intptr_t.
 * `comm` is an integer, a type(MPI_Comm), which holds just that integer, or a type(rp_comm). */
intptr_t repencil_fortran_comm(const CFI_cdesc_t* comm) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  MPI_Comm handle = MPI_COMM_NULL;
  if (comm->rank == 0 && started && !ended) {
    if (comm->elem_len == sizeof(MPI_Fint)) {
      handle = MPI_Comm_f2c(*(const MPI_Fint*)comm->base_addr);
    } else if (comm->type == CFI_type_struct && comm->elem_len == sizeof(repencil_comm*)) {
      handle = repencil_comm_handle(*(repencil_comm* const*)comm->base_addr);
    }
  }
  return (intptr_t)(handle ? handle : MPI_COMM_NULL);
}

MPI_Fint repencil_fortran_handle(const repencil_comm* comm) {
  return MPI_Comm_c2f(repencil_comm_handle(comm));
}
