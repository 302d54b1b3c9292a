#include "fftw.hpp"

#include <fftw3-mpi.h>

#include <algorithm>
#include <filesystem>

#include "workload/parse.hpp"
#include "workload/product.hpp"

namespace repencil::bench {
namespace {

using namespace cli;

// FFTW names each precision's functions by a prefix.
#define FFTW_INTERFACE(Name, Number, prefix)                                  \
  struct Name {                                                               \
    using Real = Number;                                                      \
    using Complex = prefix##_complex;                                         \
    static constexpr auto init = prefix##_mpi_init;                           \
    static constexpr auto local_size = prefix##_mpi_local_size_transposed;    \
    static constexpr auto plan_complex = prefix##_mpi_plan_dft;               \
    static constexpr auto plan_from_real = prefix##_mpi_plan_dft_r2c;         \
    static constexpr auto plan_to_real = prefix##_mpi_plan_dft_c2r;           \
    static constexpr auto plan_mirrored = prefix##_mpi_plan_r2r;              \
    static constexpr auto execute = prefix##_execute;                         \
    static constexpr auto destroy = prefix##_destroy_plan;                    \
    static constexpr auto load_wisdom = prefix##_import_wisdom_from_filename; \
    static constexpr auto save_wisdom = prefix##_export_wisdom_to_filename;   \
    static constexpr auto broadcast_wisdom = prefix##_mpi_broadcast_wisdom;   \
    static constexpr auto gather_wisdom = prefix##_mpi_gather_wisdom;         \
  }
FFTW_INTERFACE(Single, float, fftwf);
FFTW_INTERFACE(Double, double, fftw);

struct Mirror {
  fftw_r2r_kind forward;
  fftw_r2r_kind backward;
  int extra;  ///< A round trip scales by 2 (n + extra).
};

Mirror mirror_of(Kind kind) {
  static constexpr Mirror table[] = {{FFTW_REDFT00, FFTW_REDFT00, -1}, {FFTW_REDFT10, FFTW_REDFT01, 0},
                                     {FFTW_REDFT01, FFTW_REDFT10, 0},  {FFTW_REDFT11, FFTW_REDFT11, 0},
                                     {FFTW_RODFT00, FFTW_RODFT00, 1},  {FFTW_RODFT10, FFTW_RODFT01, 0},
                                     {FFTW_RODFT01, FFTW_RODFT10, 0},  {FFTW_RODFT11, FFTW_RODFT11, 0}};
  return table[static_cast<int>(kind) - static_cast<int>(Kind::dct1)];
}

/// One direction's plan, as a call that owns it.
template <class Api>
std::function<void()> plan(MPI_Comm comm, const Scenario& scenario, Direction direction, void* in,
                           void* out) {
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  const bool forward = direction == Direction::forward;
  const unsigned flags =
      FFTW_MEASURE | FFTW_DESTROY_INPUT | (forward ? FFTW_MPI_TRANSPOSED_OUT : FFTW_MPI_TRANSPOSED_IN);
  const std::vector<std::ptrdiff_t> n(scenario.shape.begin(), scenario.shape.end());
  const int axes = scenario.shape.size();
  auto* const made = [&] {
    if (scenario.input_element().complex) {
      return Api::plan_complex(axes, n.data(), static_cast<Complex*>(in), static_cast<Complex*>(out), comm,
                               forward ? FFTW_FORWARD : FFTW_BACKWARD, flags);
    }
    if (scenario.output_element().complex) {
      return forward ? Api::plan_from_real(axes, n.data(), static_cast<Real*>(in), static_cast<Complex*>(out),
                                           comm, flags)
                     : Api::plan_to_real(axes, n.data(), static_cast<Complex*>(in), static_cast<Real*>(out),
                                         comm, flags);
    }
    std::vector<fftw_r2r_kind> kinds;
    for (const Kind kind : scenario.kinds())
      kinds.push_back(forward ? mirror_of(kind).forward : mirror_of(kind).backward);
    return Api::plan_mirrored(axes, n.data(), static_cast<Real*>(in), static_cast<Real*>(out), comm,
                              kinds.data(), flags);
  }();
  if (made == nullptr) refuse("FFTW-MPI has no plan for shape {}", shape_text(scenario.shape));
  return [owner = std::shared_ptr<std::remove_pointer_t<decltype(made)>>(made, Api::destroy)] {
    Api::execute(owner.get());
  };
}

/// FFTW's field and transposed spectrum, each in memory that can hold either.
template <class Api>
std::pair<AnyArray, AnyArray> make_arrays(MPI_Comm comm, const Scenario& scenario) {
  const int axes = scenario.shape.size();
  Shape modes = scenario.shape;
  Index padding = Index::filled(axes, 0);
  if (scenario.kinds().back() == Kind::rfft) {
    modes[axes - 1] = scenario.shape.back() / 2 + 1;
    padding[axes - 1] = 2 * modes.back() - scenario.shape.back();
  }
  const std::vector<std::ptrdiff_t> n(modes.begin(), modes.end());
  std::ptrdiff_t count[2] = {};
  std::ptrdiff_t first[2] = {};
  const std::ptrdiff_t size =
      Api::local_size(axes, n.data(), comm, &count[0], &first[0], &count[1], &first[1]);
  const auto slab = [&](const Shape& shape, int axis) {
    Box box = Box::whole(shape);
    box.lower[axis] = first[axis];
    box.upper[axis] = first[axis] + count[axis];
    return box;
  };
  const auto memory = [&] {
    const std::size_t bytes = size * scenario.output_element().bytes;
    require_memory(comm, static_cast<double>(bytes));
    return std::shared_ptr<void>(fftw_malloc(bytes), fftw_free);
  };
  Index swapped{1, 0};
  while (swapped.size() < axes) swapped.push_back(swapped.size());
  return {{Layout(scenario.shape, slab(scenario.shape, 0), {.padding = padding}), scenario.input_element(),
           memory()},
          {Layout(modes, slab(modes, 1), {.order = swapped}), scenario.output_element(), memory()}};
}

template <class Api>
Peer make_peer(MPI_Comm comm, const Scenario& scenario, const std::string& wisdom) {
  const std::filesystem::path file = std::filesystem::path(wisdom) / (scenario.single ? "single" : "double");
  const bool files = !wisdom.empty() && rank_in(comm) == 0;
  Api::init();
  if (files) Api::load_wisdom(file.c_str());
  Api::broadcast_wisdom(comm);

  const std::vector<Kind> kinds = scenario.kinds();
  const Product values(scenario.shape, scenario.input_element().complex);
  const Product modes = values.transformed(kinds);
  double scale = 1;
  for (int axis = 0; axis < scenario.shape.size(); ++axis) {
    const auto n = static_cast<double>(scenario.shape[axis]);
    scale *= kinds[axis] < Kind::dct1 ? n : 2 * (n + mirror_of(kinds[axis]).extra);
  }

  Peer peer;
  const auto arrays = make_arrays<Api>(comm, scenario);
  for (const bool in_place : {false, true}) {
    AnyArray field = arrays.first;
    const AnyArray spectrum =
        in_place ? field.as(arrays.second.layout(), scenario.output_element()) : arrays.second;
    void* const in = const_cast<void*>(field.read());
    void* const out = const_cast<void*>(spectrum.read());
    const auto forward = plan<Api>(comm, scenario, Direction::forward, in, out);
    const auto backward = plan<Api>(comm, scenario, Direction::backward, out, in);
    field.fill(std::cref(values));
    forward();
    peer.error = std::max(peer.error, spectrum.distance(comm, std::cref(modes)));
    backward();
    peer.error =
        std::max(peer.error, field.distance(comm, [&](const Index& i) { return scale * values(i); }));
    const auto round_trip = [forward, backward, kept = spectrum] {
      forward();
      backward();
    };
    peer.contenders.push_back({in_place ? "FFTW in place" : "FFTW out of place", round_trip,
                               [field]() mutable { field.randomize(); }});
  }

  Api::gather_wisdom(comm);
  together(comm, [&] {
    std::error_code reported_below;
    if (files) std::filesystem::create_directories(wisdom, reported_below);
    if (files && Api::save_wisdom(file.c_str()) == 0) refuse("cannot write {}", file.string());
  });
  return peer;
}

}  // namespace

Peer fftw_peer(MPI_Comm comm, const Scenario& scenario, const std::string& wisdom) {
  const std::vector<Kind> kinds = scenario.kinds();
  const int axes = scenario.shape.size();
  const bool mirrored = std::all_of(kinds.begin(), kinds.end(), [](Kind kind) { return kind >= Kind::dct1; });
  if (axes < 2 || !(mirrored || kinds == kinds_by_axis({Kind::fft}, axes) ||
                    kinds == kinds_by_axis({Kind::rfft}, axes))) {
    refuse("FFTW-MPI has no transposed transform of kinds {}; pass --no-fftw", kinds_text(kinds));
  }
  return scenario.single ? make_peer<Single>(comm, scenario, wisdom)
                         : make_peer<Double>(comm, scenario, wisdom);
}

std::string fftw_build() { return fftw_version; }

}  // namespace repencil::bench
