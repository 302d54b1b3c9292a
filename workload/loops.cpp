#include "workload/loops.hpp"

#include <type_traits>

namespace repencil::cli {
namespace {

template <class Real>
Real times(Real a, Real b) {
  return a * b;
}

/// Without the standard product's care for infinities, which keeps a loop from vectorising.
template <class Real>
std::complex<Real> times(std::complex<Real> a, std::complex<Real> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// `stride` is a number, or a constant that the compiler can see. Inlining would lose the `__restrict`.
template <class T, class Stride>
[[gnu::noinline]] void cross_run(T* __restrict x, T* __restrict y, T* __restrict z, const T* p, const T* q,
                                 const T* r, std::int64_t count, Stride stride) {
  for (std::int64_t cell = 0; cell < count; ++cell) {
    const std::int64_t i = cell * stride;
    const T first = times(y[i], r[i]) - times(z[i], q[i]);
    const T second = times(z[i], p[i]) - times(x[i], r[i]);
    z[i] = times(x[i], q[i]) - times(y[i], p[i]);
    x[i] = first;
    y[i] = second;
  }
}

/// `field(i)` points to the first cell of field i.
template <class Field>
void cross_fields(const Field& field, std::int64_t count, std::int64_t stride) {
  const auto run = [&](auto step) {
    cross_run(field(0), field(1), field(2), field(3), field(4), field(5), count, step);
  };
  stride == 1 ? run(std::integral_constant<std::int64_t, 1>()) : run(stride);
}

template <class T>
void cross_tile(const Tile* tile, void* /*context*/) {
  detail::each_run(*tile, -1, [&](const Index&, std::int64_t offset, std::int64_t inner, std::int64_t count) {
    T* const first = static_cast<T*>(tile->values) + offset;
    cross_fields([&](int i) { return first + i * tile->field_stride; }, count, tile->strides[inner]);
  });
}

constexpr const char* cross_expression = R"(
const auto first = values[1] * values[5] - values[2] * values[4];
const auto second = values[2] * values[3] - values[0] * values[5];
values[2] = values[0] * values[4] - values[1] * values[3];
values[0] = first;
values[1] = second;)";

}  // namespace

Operator cross_product(Element field, Device device) {
  if (device == Device::cuda) return {.form = Operator::Form::expression, .expression = cross_expression};
  return with_type(field, []<class T>(T) { return Operator{.function = cross_tile<T>}; });
}

void in_parallel(int threads, std::int64_t count,
                 const std::function<void(std::int64_t, std::int64_t)>& work) {
#pragma omp parallel for num_threads(threads)
  for (int thread = 0; thread < threads; ++thread)
    work(count * thread / threads, count * (thread + 1) / threads);
}

Loops::Loops(const Workload& workload, const AnyArray& like, int fields)
    : threads_(workload.scenario().threads()) {
  if (like.device() == Device::cpu) return;
  const FftProblem nothing{
      like.element(), like.element(), like.layout(), {.kinds = {Kind::none}, .fields = fields}};
  gpu_plan_.emplace(workload.comm(), nothing,
                    Options{.device = like.device(), .effort = Effort::estimate, .choice = "auto"});
}

void Loops::cross(const Batch& fields) {
  const AnyArray& like = fields[0];
  if (gpu_plan_)
    return gpu_plan_->apply(fields, fields.part(0, cross_outputs),
                            cross_product(like.element(), like.device()));
  with_type(like.element(), [&]<class T>(T) {
    in_parallel(threads_, like.layout().size(), [&](std::int64_t first, std::int64_t end) {
      cross_fields([&](int i) { return static_cast<T*>(fields[i].data()) + first; }, end - first, 1);
    });
  });
}

void Loops::multiply(const Batch& arrays, const AnyArray& factors) {
  if (gpu_plan_)
    return gpu_plan_->apply(arrays, arrays,
                            {.form = Operator::Form::real_multiplier, .multiplier = factors.data()});
  with_type(arrays[0].element(), [&]<class T>(T) {
    in_parallel(threads_, factors.layout().size(), [&](std::int64_t first, std::int64_t end) {
      const auto* const factor = static_cast<const detail::RealOf<T>*>(factors.data());
      for (int field = 0; field < arrays.size(); ++field) {
        T* const values = static_cast<T*>(arrays[field].data());
        for (std::int64_t i = first; i < end; ++i) values[i] = values[i] * factor[i];
      }
    });
  });
}

}  // namespace repencil::cli
