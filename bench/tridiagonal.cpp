#include "tridiagonal.hpp"

#include <algorithm>

#include "workload/loops.hpp"
#include "workload/parse.hpp"
#include "workload/product.hpp"

namespace repencil::bench {
namespace {

using namespace cli;

double diagonal_of(double squared_wave_number) { return 2.5 + 1e-3 * squared_wave_number; }

/// Thomas's algorithm for -x[i-1] + diagonal x[i] - x[i+1] = b[i], in place, on `count` neighbouring lines.
template <class T, class Real>
void solve_lines(T* first, std::int64_t length, std::int64_t stride, std::int64_t count,
                 const Real* diagonals) {
  thread_local std::vector<Real> scratch;
  scratch.resize(std::max<std::size_t>(scratch.size(), length * count));
  Real* const pivots = scratch.data();
  for (std::int64_t l = 0; l < count; ++l) {
    pivots[l] = 1 / diagonals[l];
    first[l] = first[l] * pivots[l];
  }
  for (std::int64_t i = 1; i < length; ++i) {
    T* const x = first + i * stride;
    Real* const pivot = pivots + i * count;
    for (std::int64_t l = 0; l < count; ++l) {
      const Real inverse = 1 / (diagonals[l] - pivot[l - count]);
      pivot[l] = inverse;
      x[l] = (x[l] + x[l - stride]) * inverse;
    }
  }
  for (std::int64_t i = length - 2; i >= 0; --i) {
    T* const x = first + i * stride;
    for (std::int64_t l = 0; l < count; ++l) x[l] = x[l] + x[l + stride] * pivots[i * count + l];
  }
}

template <class T>
void solve_tile(const Tile* tile, void* /*context*/) {
  auto solve = [](const Lines<T>& lines) {
    detail::RealOf<T> diagonals[Lines<T>::most];
    for (int l = 0; l < lines.count; ++l) diagonals[l] = diagonal_of(lines.modes[l].norm2());
    solve_lines(lines.first, lines.length, lines.stride, lines.count, diagonals);
  };
  detail::run_on_tile<T, decltype(solve)>(tile, &solve);
}

/// The solve on a stored spectrum that has no gaps, for `width` lines at a time.
template <class T>
std::function<void()> stored_solve(Workload& workload, std::int64_t width) {
  using Real = detail::RealOf<T>;
  const Scenario& scenario = workload.scenario();
  const std::vector<Kind> kinds = scenario.kinds();
  const int axis = *scenario.transform.line_axis;
  const Layout& layout = workload.plan().output_layout();
  T* const values = static_cast<T*>(workload.outputs()[0].data());
  std::vector<Real> diagonals;  // In the order in which the lines lie in memory.
  each(layout, values, [&](const Index& k, T&) {
    if (k[axis] == 0) diagonals.push_back(diagonal_of(squared_wave_number(k, scenario.shape, kinds)));
  });
  const std::int64_t length = scenario.shape[axis];
  const std::int64_t stride = layout.strides()[axis];

  const auto solve_range = [=](std::int64_t first, std::int64_t end) {
    std::vector<T> block(stride == 1 ? width * length : 0);
    for (std::int64_t line = first, count = 0; line < end; line += count) {
      T* const start = values + line / stride * stride * length + line % stride;
      count = std::min(width, end - line);
      if (stride > 1) {
        count = std::min(count, stride - line % stride);
        solve_lines(start, length, stride, count, &diagonals[line]);
        continue;
      }
      // Contiguous lines are turned in the cache, so that their solves vectorise too.
      for (std::int64_t l = 0; l < count; ++l) {
        for (std::int64_t i = 0; i < length; ++i) block[i * count + l] = start[l * length + i];
      }
      solve_lines(block.data(), length, count, count, &diagonals[line]);
      for (std::int64_t l = 0; l < count; ++l) {
        for (std::int64_t i = 0; i < length; ++i) start[l * length + i] = block[i * count + l];
      }
    }
  };
  return [threads = scenario.threads(), lines = std::ssize(diagonals), solve_range] {
    in_parallel(threads, lines, std::cref(solve_range));
  };
}

/// How far the `result` that `solve` gives is from satisfying the equations, for a known spectrum.
double residual(Workload& workload, const AnyArray& result, const std::function<void()>& solve) {
  const Scenario& scenario = workload.scenario();
  const std::vector<Kind> kinds = scenario.kinds();
  const Product field(scenario.shape, result.element().complex);
  const Product spectrum = field.transformed(kinds);
  workload.inputs()[0].fill(std::cref(field));
  solve();
  workload.plan().start(Direction::forward, result, workload.outputs()).wait();
  const Values found = workload.outputs()[0].values();
  const int axis = *scenario.transform.line_axis;
  return workload.outputs()[0].distance(workload.comm(), [&](const Index& k) {
    std::complex<double> sum = spectrum(k);
    for (const int step : {-1, 1}) {
      Index neighbour = k;
      neighbour[axis] += step;
      if (neighbour[axis] >= 0 && neighbour[axis] < scenario.shape[axis]) sum += found(neighbour);
    }
    return sum / diagonal_of(squared_wave_number(k, scenario.shape, kinds));
  });
}

}  // namespace

Result tridiagonal(Scenario scenario, const Settings& settings) {
  const std::vector<Kind> kinds = scenario.kinds();
  const auto untransformed = std::ranges::find(kinds, Kind::none);
  if (untransformed == kinds.end()) refuse("a tridiagonal solve needs an axis of kind none in --kinds");
  scenario.transform.line_axis = scenario.transform.line_axis.value_or(untransformed - kinds.begin());
  Workload ours(MPI_COMM_WORLD, scenario);
  const Element element = scenario.output_element();
  const AnyArray out(MPI_COMM_WORLD, ours.plan().input_layout(), scenario.input_element(), Device::cpu);

  const Operator op = with_type(element, []<class T>(T) { return Operator{.function = solve_tile<T>}; });
  Contender fused = ours.round_trip("repencil");
  fused.run = [&] { ours.plan().apply(ours.inputs(), out, op); };
  const double error = residual(ours, out, fused.run);

  std::vector<Contender> others;
  double other_error = 0;
  for (const int width : {16, 128, 1024}) {
    const auto solve = with_type(element, [&]<class T>(T) { return stored_solve<T>(ours, width); });
    const auto run = [&, solve] {
      ours.forward();
      solve();
      ours.plan().start(Direction::backward, ours.outputs(), out).wait();
    };
    others.push_back({fmt::format("forward, solve by {} lines, backward", width), run, fused.prepare});
    other_error = std::max(other_error, residual(ours, out, run));
  }
  Result result = contest(ours, fused, others, settings);
  result.error = std::max(result.error, error);
  result.other_error = other_error;
  return result;
}

}  // namespace repencil::bench
