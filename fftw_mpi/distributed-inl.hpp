// FFTW's functions that take a communicator. exports.cpp includes this once for each precision and language.
extern "C" {

ptrdiff_t WITH_COMM(local_size_many_transposed)(int axes, const ptrdiff_t* n, ptrdiff_t howmany,
                                                ptrdiff_t block0, ptrdiff_t block1, Comm comm,
                                                ptrdiff_t* count0, ptrdiff_t* start0, ptrdiff_t* count1,
                                                ptrdiff_t* start1) noexcept {
  const LocalSize size = local_size(list_of(axes, n), howmany, {block0, block1}, Place(to_c(comm)));
  return hand_out(size, count0, start0, count1, start1);
}
ptrdiff_t WITH_COMM(local_size_transposed)(int axes, const ptrdiff_t* n, Comm comm, ptrdiff_t* count0,
                                           ptrdiff_t* start0, ptrdiff_t* count1, ptrdiff_t* start1) {
  return WITH_COMM(local_size_many_transposed)(axes, n, 1, 0, 0, comm, count0, start0, count1, start1);
}
ptrdiff_t WITH_COMM(local_size_2d_transposed)(ptrdiff_t n0, ptrdiff_t n1, Comm comm, ptrdiff_t* count0,
                                              ptrdiff_t* start0, ptrdiff_t* count1, ptrdiff_t* start1) {
  return WITH_COMM(local_size_transposed)(2, std::array{n0, n1}.data(), comm, count0, start0, count1, start1);
}
ptrdiff_t WITH_COMM(local_size_3d_transposed)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2, Comm comm,
                                              ptrdiff_t* count0, ptrdiff_t* start0, ptrdiff_t* count1,
                                              ptrdiff_t* start1) {
  return WITH_COMM(local_size_transposed)(3, std::array{n0, n1, n2}.data(), comm, count0, start0, count1,
                                          start1);
}

ptrdiff_t WITH_COMM(local_size_many)(int axes, const ptrdiff_t* n, ptrdiff_t howmany, ptrdiff_t block,
                                     Comm comm, ptrdiff_t* count, ptrdiff_t* start) {
  ptrdiff_t unused = 0;
  return WITH_COMM(local_size_many_transposed)(axes, n, howmany, block, PTRDIFF_MAX, comm, count, start,
                                               &unused, &unused);
}
ptrdiff_t WITH_COMM(local_size)(int axes, const ptrdiff_t* n, Comm comm, ptrdiff_t* count, ptrdiff_t* start) {
  return WITH_COMM(local_size_many)(axes, n, 1, 0, comm, count, start);
}
ptrdiff_t WITH_COMM(local_size_2d)(ptrdiff_t n0, ptrdiff_t n1, Comm comm, ptrdiff_t* count,
                                   ptrdiff_t* start) {
  return WITH_COMM(local_size)(2, std::array{n0, n1}.data(), comm, count, start);
}
ptrdiff_t WITH_COMM(local_size_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2, Comm comm, ptrdiff_t* count,
                                   ptrdiff_t* start) {
  return WITH_COMM(local_size)(3, std::array{n0, n1, n2}.data(), comm, count, start);
}

ptrdiff_t WITH_COMM(local_size_many_1d)(ptrdiff_t n, ptrdiff_t howmany, Comm comm, int sign, unsigned flags,
                                        ptrdiff_t* in_count, ptrdiff_t* in_start, ptrdiff_t* out_count,
                                        ptrdiff_t* out_start) {
  const LocalSize size = line_local_size(n, howmany, {}, sign, flags, Place(to_c(comm)));
  return hand_out(size, in_count, in_start, out_count, out_start);
}
ptrdiff_t WITH_COMM(local_size_1d)(ptrdiff_t n, Comm comm, int sign, unsigned flags, ptrdiff_t* in_count,
                                   ptrdiff_t* in_start, ptrdiff_t* out_count, ptrdiff_t* out_start) {
  return WITH_COMM(local_size_many_1d)(n, 1, comm, sign, flags, in_count, in_start, out_count, out_start);
}

Handle WITH_COMM(plan_many_dft)(int axes, const ptrdiff_t* n, ptrdiff_t howmany, ptrdiff_t in_block,
                                ptrdiff_t out_block, void* in, void* out, Comm comm, int sign,
                                unsigned flags) noexcept {
  const Call call{precision, Call::Type::dft, list_of(axes, n), howmany, in_block, out_block, flags, sign};
  return FftwPlan::make(call, in, out, to_c(comm));
}
Handle WITH_COMM(plan_dft)(int axes, const ptrdiff_t* n, void* in, void* out, Comm comm, int sign,
                           unsigned flags) {
  return WITH_COMM(plan_many_dft)(axes, n, 1, 0, 0, in, out, comm, sign, flags);
}
Handle WITH_COMM(plan_dft_1d)(ptrdiff_t n, void* in, void* out, Comm comm, int sign, unsigned flags) {
  return WITH_COMM(plan_dft)(1, &n, in, out, comm, sign, flags);
}
Handle WITH_COMM(plan_dft_2d)(ptrdiff_t n0, ptrdiff_t n1, void* in, void* out, Comm comm, int sign,
                              unsigned flags) {
  return WITH_COMM(plan_dft)(2, std::array{n0, n1}.data(), in, out, comm, sign, flags);
}
Handle WITH_COMM(plan_dft_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2, void* in, void* out, Comm comm,
                              int sign, unsigned flags) {
  return WITH_COMM(plan_dft)(3, std::array{n0, n1, n2}.data(), in, out, comm, sign, flags);
}

Handle WITH_COMM(plan_many_dft_r2c)(int axes, const ptrdiff_t* n, ptrdiff_t howmany, ptrdiff_t in_block,
                                    ptrdiff_t out_block, void* in, void* out, Comm comm,
                                    unsigned flags) noexcept {
  const Call call{precision, Call::Type::r2c, list_of(axes, n), howmany, in_block, out_block, flags};
  return FftwPlan::make(call, in, out, to_c(comm));
}
Handle WITH_COMM(plan_dft_r2c)(int axes, const ptrdiff_t* n, void* in, void* out, Comm comm, unsigned flags) {
  return WITH_COMM(plan_many_dft_r2c)(axes, n, 1, 0, 0, in, out, comm, flags);
}
Handle WITH_COMM(plan_dft_r2c_2d)(ptrdiff_t n0, ptrdiff_t n1, void* in, void* out, Comm comm,
                                  unsigned flags) {
  return WITH_COMM(plan_dft_r2c)(2, std::array{n0, n1}.data(), in, out, comm, flags);
}
Handle WITH_COMM(plan_dft_r2c_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2, void* in, void* out, Comm comm,
                                  unsigned flags) {
  return WITH_COMM(plan_dft_r2c)(3, std::array{n0, n1, n2}.data(), in, out, comm, flags);
}

Handle WITH_COMM(plan_many_dft_c2r)(int axes, const ptrdiff_t* n, ptrdiff_t howmany, ptrdiff_t in_block,
                                    ptrdiff_t out_block, void* in, void* out, Comm comm,
                                    unsigned flags) noexcept {
  const Call call{precision, Call::Type::c2r, list_of(axes, n), howmany, in_block, out_block, flags};
  return FftwPlan::make(call, in, out, to_c(comm));
}
Handle WITH_COMM(plan_dft_c2r)(int axes, const ptrdiff_t* n, void* in, void* out, Comm comm, unsigned flags) {
  return WITH_COMM(plan_many_dft_c2r)(axes, n, 1, 0, 0, in, out, comm, flags);
}
Handle WITH_COMM(plan_dft_c2r_2d)(ptrdiff_t n0, ptrdiff_t n1, void* in, void* out, Comm comm,
                                  unsigned flags) {
  return WITH_COMM(plan_dft_c2r)(2, std::array{n0, n1}.data(), in, out, comm, flags);
}
Handle WITH_COMM(plan_dft_c2r_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2, void* in, void* out, Comm comm,
                                  unsigned flags) {
  return WITH_COMM(plan_dft_c2r)(3, std::array{n0, n1, n2}.data(), in, out, comm, flags);
}

Handle WITH_COMM(plan_many_r2r)(int axes, const ptrdiff_t* n, ptrdiff_t howmany, ptrdiff_t in_block,
                                ptrdiff_t out_block, void* in, void* out, Comm comm, const int* kinds,
                                unsigned flags) noexcept {
  Call call{precision, Call::Type::r2r, list_of(axes, n), howmany, in_block, out_block, flags};
  call.kinds = list_of(axes, kinds);
  return FftwPlan::make(call, in, out, to_c(comm));
}
Handle WITH_COMM(plan_r2r)(int axes, const ptrdiff_t* n, void* in, void* out, Comm comm, const int* kinds,
                           unsigned flags) {
  return WITH_COMM(plan_many_r2r)(axes, n, 1, 0, 0, in, out, comm, kinds, flags);
}
Handle WITH_COMM(plan_r2r_2d)(ptrdiff_t n0, ptrdiff_t n1, void* in, void* out, Comm comm, int kind0,
                              int kind1, unsigned flags) {
  const std::array kinds{kind0, kind1};
  return WITH_COMM(plan_r2r)(2, std::array{n0, n1}.data(), in, out, comm, kinds.data(), flags);
}
Handle WITH_COMM(plan_r2r_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2, void* in, void* out, Comm comm,
                              int kind0, int kind1, int kind2, unsigned flags) {
  const std::array kinds{kind0, kind1, kind2};
  return WITH_COMM(plan_r2r)(3, std::array{n0, n1, n2}.data(), in, out, comm, kinds.data(), flags);
}

Handle WITH_COMM(plan_many_transpose)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t howmany, ptrdiff_t block0,
                                      ptrdiff_t block1, void* in, void* out, Comm comm,
                                      unsigned flags) noexcept {
  const Call call{precision, Call::Type::transpose, {n0, n1}, howmany, block0, block1, flags};
  return FftwPlan::make(call, in, out, to_c(comm));
}
Handle WITH_COMM(plan_transpose)(ptrdiff_t n0, ptrdiff_t n1, void* in, void* out, Comm comm, unsigned flags) {
  return WITH_COMM(plan_many_transpose)(n0, n1, 1, 0, 0, in, out, comm, flags);
}

void WITH_COMM(gather_wisdom)(Comm comm) { gather_wisdom(precision, to_c(comm)); }
void WITH_COMM(broadcast_wisdom)(Comm comm) { broadcast_wisdom(precision, to_c(comm)); }
}

#undef WITH_COMM
