#include "fftw.hpp"

#include <dlfcn.h>
#include <fftw3-mpi.h>

#include <algorithm>
#include <filesystem>

#include "workload/parse.hpp"
#include "workload/product.hpp"

namespace repencil::bench {
namespace {

using namespace cli;

/// The layer has the same names as FFTW, so it is loaded where only `dlsym` finds them. Collective.
void* open_layer(MPI_Comm comm) {
  void* layer = nullptr;
  together(comm, [&] {
    layer = dlopen("librepencil_fftw_mpi.so", RTLD_NOW | RTLD_LOCAL);
    if (layer == nullptr) throw Error(ErrorCode::unavailable, dlerror());
  });
  return layer;
}

// FFTW names each precision's functions by a prefix. They are the linked FFTW's unless `layer` is set.
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name that is declared.
#define FFTW_FUNCTION(member, name) \
  decltype(&(name)) member = layer ? reinterpret_cast<decltype(&(name))>(dlsym(layer, #name)) : name
// NOLINTEND(bugprone-macro-parentheses)
#define FFTW_INTERFACE(Name, Number, prefix)                            \
  struct Name {                                                         \
    using Real = Number;                                                \
    using Complex = prefix##_complex;                                   \
    using Plan = prefix##_plan;                                         \
    void* layer = nullptr;                                              \
    FFTW_FUNCTION(init, prefix##_mpi_init);                             \
    FFTW_FUNCTION(local_size, prefix##_mpi_local_size_many_transposed); \
    FFTW_FUNCTION(local_size_1d, prefix##_mpi_local_size_many_1d);      \
    FFTW_FUNCTION(plan_complex, prefix##_mpi_plan_many_dft);            \
    FFTW_FUNCTION(plan_from_real, prefix##_mpi_plan_many_dft_r2c);      \
    FFTW_FUNCTION(plan_to_real, prefix##_mpi_plan_many_dft_c2r);        \
    FFTW_FUNCTION(plan_r2r, prefix##_mpi_plan_many_r2r);                \
    FFTW_FUNCTION(plan_transpose, prefix##_mpi_plan_many_transpose);    \
    FFTW_FUNCTION(execute, prefix##_execute);                           \
    FFTW_FUNCTION(print, prefix##_fprint_plan);                         \
    FFTW_FUNCTION(destroy, prefix##_destroy_plan);                      \
    FFTW_FUNCTION(load_wisdom, prefix##_import_wisdom_from_filename);   \
    FFTW_FUNCTION(save_wisdom, prefix##_export_wisdom_to_filename);     \
    FFTW_FUNCTION(broadcast_wisdom, prefix##_mpi_broadcast_wisdom);     \
    FFTW_FUNCTION(gather_wisdom, prefix##_mpi_gather_wisdom);           \
  }
FFTW_INTERFACE(Single, float, fftwf);
FFTW_INTERFACE(Double, double, fftw);

struct R2rKind {
  fftw_r2r_kind forward;
  fftw_r2r_kind backward;
  int factor;  ///< A round trip scales by factor * n + extra.
  int extra;
};

R2rKind r2r_kind(Kind kind) {
  static constexpr R2rKind table[] = {{FFTW_REDFT00, FFTW_REDFT00, 2, -2}, {FFTW_REDFT10, FFTW_REDFT01, 2, 0},
                                      {FFTW_REDFT01, FFTW_REDFT10, 2, 0},  {FFTW_REDFT11, FFTW_REDFT11, 2, 0},
                                      {FFTW_RODFT00, FFTW_RODFT00, 2, 2},  {FFTW_RODFT10, FFTW_RODFT01, 2, 0},
                                      {FFTW_RODFT01, FFTW_RODFT10, 2, 0},  {FFTW_RODFT11, FFTW_RODFT11, 2, 0},
                                      {FFTW_R2HC, FFTW_HC2R, 1, 0},        {FFTW_HC2R, FFTW_R2HC, 1, 0},
                                      {FFTW_DHT, FFTW_DHT, 1, 0}};
  return table[static_cast<int>(kind) - static_cast<int>(Kind::dct1)];
}

/// A scenario in the terms of FFTW's planners.
struct FftwProblem {
  enum class Type { complex, real, r2r, transpose };

  explicit FftwProblem(const Scenario& scenario) : kinds(scenario.kinds()) {
    while (!kinds.empty() && kinds.back() == Kind::none) kinds.pop_back();
    const int axes = kinds.empty() ? 2 : static_cast<int>(kinds.size());
    if (kinds.empty()) {
      type = Type::transpose;
    } else if (kinds == kinds_by_axis({Kind::fft}, axes)) {
      type = Type::complex;
    } else if (kinds == kinds_by_axis({Kind::rfft}, axes)) {
      type = Type::real;
    } else if (*std::min_element(kinds.begin(), kinds.end()) < Kind::dct1) {
      refuse("FFTW-MPI has no transform of kinds {}", kinds_text(scenario.kinds()));
    }
    if (axes > scenario.shape.size() || (axes == 1 && type != Type::complex))
      refuse("in one dimension FFTW-MPI has only the kind fft, and not {}", kinds_text(scenario.kinds()));
    n.assign(scenario.shape.begin(), scenario.shape.begin() + axes);
    for (int axis = axes; axis < scenario.shape.size(); ++axis) howmany *= scenario.shape[axis];
  }

  Type type = Type::r2r;
  std::vector<Kind> kinds;
  std::vector<std::ptrdiff_t> n;
  std::ptrdiff_t howmany = 1;
};

/// The arrays and the two plans of a program that calls FFTW-MPI.
struct FftwJob {
  AnyArray field;
  AnyArray spectrum;
  std::function<void()> forward;
  std::function<void()> backward;
  double planning = 0;  ///< For both plans, in milliseconds.

  Contender round_trip(const std::string& name) const {
    const auto run = [job = *this] {
      job.forward();
      job.backward();
    };
    return {name, run, [array = field]() mutable { array.randomize(); }};
  }
};

/// A job without plans. Its field is `reused`, unless that is null.
template <class Api>
FftwJob make_arrays(const Api& api, MPI_Comm comm, const Scenario& scenario, FftwUsage usage,
                    const AnyArray* reused) {
  const FftwProblem problem(scenario);
  const int axes = problem.n.size();
  const bool transposed = usage.transposed || problem.type == FftwProblem::Type::transpose;
  if (transposed && axes == 1) refuse("FFTW-MPI has no transposed output in one dimension");
  Shape modes = scenario.shape;
  Index padding = Index::filled(modes.size(), 0);
  if (problem.type == FftwProblem::Type::real) {
    modes[axes - 1] = problem.n.back() / 2 + 1;
    padding[axes - 1] = 2 * modes[axes - 1] - problem.n.back();
  }

  std::ptrdiff_t count[2] = {};
  std::ptrdiff_t first[2] = {};
  std::ptrdiff_t size = 0;
  if (axes == 1) {
    for (const int sign : {FFTW_BACKWARD, FFTW_FORWARD}) {
      size = std::max(size, api.local_size_1d(modes[0], problem.howmany, comm, sign, 0, &count[0], &first[0],
                                              &count[1], &first[1]));
    }
  } else {
    const std::vector<std::ptrdiff_t> n(modes.begin(), modes.end());
    size = api.local_size(axes, n.data(), problem.howmany, 0, 0, comm, &count[0], &first[0], &count[1],
                          &first[1]);
  }
  const auto slab = [&](const Shape& shape, int axis, int block) {
    Box box = Box::whole(shape);
    box.lower[axis] = first[block];
    box.upper[axis] = first[block] + count[block];
    return box;
  };
  Index order;
  while (order.size() < modes.size()) order.push_back(order.size());
  if (transposed) std::swap(order[0], order[1]);
  const Layout spectrum(modes, slab(modes, transposed ? 1 : 0, transposed || axes == 1 ? 1 : 0),
                        {.order = order});

  const auto allocate = [&] {
    const std::size_t bytes = size * scenario.output_element().bytes;
    require_memory(comm, static_cast<double>(bytes));
    std::shared_ptr<void> memory(fftw_malloc(bytes), fftw_free);
    std::fill_n(static_cast<char*>(memory.get()), bytes, 0);  // So that no planner pays for fresh pages.
    return memory;
  };
  const Layout layout(scenario.shape, slab(scenario.shape, 0, 0), {.padding = padding});
  const AnyArray field = reused ? *reused : AnyArray(layout, scenario.input_element(), allocate());
  const Element element = scenario.output_element();
  return {field, usage.in_place ? field.as(spectrum, element) : AnyArray(spectrum, element, allocate())};
}

template <class Api>
typename Api::Plan make_plan(const Api& api, MPI_Comm comm, const FftwProblem& problem, bool forward,
                             void* from, void* to, unsigned flags) {
  auto* const in = static_cast<typename Api::Real*>(from);
  auto* const out = static_cast<typename Api::Real*>(to);
  auto* const complex_in = static_cast<typename Api::Complex*>(from);
  auto* const complex_out = static_cast<typename Api::Complex*>(to);
  const int axes = problem.n.size();
  const std::ptrdiff_t* const n = problem.n.data();
  const std::ptrdiff_t howmany = problem.howmany;
  if (problem.type == FftwProblem::Type::complex) {
    return api.plan_complex(axes, n, howmany, 0, 0, complex_in, complex_out, comm,
                            forward ? FFTW_FORWARD : FFTW_BACKWARD, flags);
  }
  if (problem.type == FftwProblem::Type::real) {
    return forward ? api.plan_from_real(axes, n, howmany, 0, 0, in, complex_out, comm, flags)
                   : api.plan_to_real(axes, n, howmany, 0, 0, complex_in, out, comm, flags);
  }
  if (problem.type == FftwProblem::Type::transpose)
    return api.plan_transpose(n[forward ? 0 : 1], n[forward ? 1 : 0], howmany, 0, 0, in, out, comm, flags);
  std::vector<fftw_r2r_kind> kinds;
  kinds.reserve(axes);
  for (const Kind kind : problem.kinds)
    kinds.push_back(forward ? r2r_kind(kind).forward : r2r_kind(kind).backward);
  return api.plan_r2r(axes, n, howmany, 0, 0, in, out, comm, kinds.data(), flags);
}

/// In milliseconds, until all ranks are done.
double time_once(MPI_Comm comm, const std::function<void()>& work) {
  MPI_Barrier(comm);
  const double start = MPI_Wtime();
  work();
  MPI_Barrier(comm);
  return 1e3 * (MPI_Wtime() - start);
}

unsigned effort_flag(const std::string& effort) {
  constexpr unsigned flags[] = {FFTW_ESTIMATE, FFTW_MEASURE, FFTW_PATIENT};
  return flags[parse_choice("--fftw-effort", effort, {"estimate", "measure", "patient"})];
}

template <class Api>
void save_wisdom(const Api& api, MPI_Comm comm, const std::filesystem::path& file) {
  api.gather_wisdom(comm);
  together(comm, [&] {
    if (rank_in(comm) != 0) return;
    std::error_code reported_below;
    std::filesystem::create_directories(file.parent_path(), reported_below);
    if (api.save_wisdom(file.c_str()) == 0) refuse("cannot write {}", file.string());
  });
}

template <class Api>
FftwJob make_job(const Api& api, MPI_Comm comm, const Scenario& scenario, FftwUsage usage,
                 const Settings& settings, const AnyArray* reused) {
  const std::filesystem::path folder = settings.fftw_wisdom;
  const std::filesystem::path file = folder / (scenario.single ? "single" : "double");
  const bool wisdom = !folder.empty() && api.layer == nullptr;
  api.init();
  if (wisdom && rank_in(comm) == 0) api.load_wisdom(file.c_str());
  if (wisdom) api.broadcast_wisdom(comm);

  const FftwProblem problem(scenario);
  FftwJob job = make_arrays(api, comm, scenario, usage, reused);
  const auto plan = [&](bool forward, const AnyArray& in, const AnyArray& out) -> std::function<void()> {
    unsigned flags = effort_flag(settings.fftw_effort) | FFTW_DESTROY_INPUT;
    if (usage.transposed && problem.type != FftwProblem::Type::transpose)
      flags |= forward ? FFTW_MPI_TRANSPOSED_OUT : FFTW_MPI_TRANSPOSED_IN;
    typename Api::Plan made = nullptr;
    job.planning +=
        time_once(comm, [&] { made = make_plan(api, comm, problem, forward, in.data(), out.data(), flags); });
    if (made == nullptr) refuse("FFTW-MPI has no plan for shape {}", shape_text(scenario.shape));
    if (wisdom) save_wisdom(api, comm, file);
    if (settings.stages && api.layer != nullptr && rank_in(comm) == 0) {
      api.print(made, stderr);
      fmt::print(stderr, "\n");
    }
    const std::shared_ptr<std::remove_pointer_t<typename Api::Plan>> owner(made, api.destroy);
    return [owner, execute = api.execute] { execute(owner.get()); };
  };
  job.forward = plan(true, job.field, job.spectrum);
  job.backward = plan(false, job.spectrum, job.field);
  return job;
}

/// In `layer`, or in FFTW if that is null.
FftwJob plan_job(void* layer, MPI_Comm comm, const Scenario& scenario, FftwUsage usage,
                 const Settings& settings, const AnyArray* reused = nullptr) {
  return scenario.single ? make_job(Single{layer}, comm, scenario, usage, settings, reused)
                         : make_job(Double{layer}, comm, scenario, usage, settings, reused);
}

}  // namespace

Peer fftw_peer(MPI_Comm comm, const Scenario& scenario, const Settings& settings) {
  const std::vector<Kind> kinds = scenario.kinds();
  if (kinds.size() < 2 || std::count(kinds.begin(), kinds.end(), Kind::none) > 0)
    refuse("FFTW-MPI has no transposed transform of kinds {}; pass --no-fftw", kinds_text(kinds));
  const Product values(scenario.shape, scenario.input_element().complex);
  const Product modes = values.transformed(kinds);
  double scale = 1;
  for (int axis = 0; axis < scenario.shape.size(); ++axis) {
    const auto n = static_cast<double>(scenario.shape[axis]);
    scale *= kinds[axis] < Kind::dct1 ? n : r2r_kind(kinds[axis]).factor * n + r2r_kind(kinds[axis]).extra;
  }

  const bool transposed = size_of(comm) > 1;  // On one rank that would only add work.
  const FftwJob apart = plan_job(nullptr, comm, scenario, {.transposed = transposed}, settings);
  const FftwJob in_place =
      plan_job(nullptr, comm, scenario, {.in_place = true, .transposed = transposed}, settings, &apart.field);
  Peer peer{{apart.round_trip("FFTW out of place"), in_place.round_trip("FFTW in place")}};
  for (FftwJob job : {apart, in_place}) {
    job.field.fill(std::cref(values));
    job.forward();
    peer.error = std::max(peer.error, job.spectrum.distance(comm, std::cref(modes)));
    job.backward();
    peer.error =
        std::max(peer.error, job.field.distance(comm, [&](const Index& i) { return scale * values(i); }));
  }
  return peer;
}

Result layer_against_fftw(const Scenario& scenario, FftwUsage usage, const Settings& settings) {
  MPI_Comm comm = MPI_COMM_WORLD;
  FftwJob ours = plan_job(open_layer(comm), comm, scenario, usage, settings);
  // Where FFTW is not timed, it still checks the results.
  FftwJob theirs = plan_job(nullptr, comm, scenario, usage,
                            settings.fftw ? settings : Settings{.fftw_effort = "estimate"});
  together(comm, [&] {
    if (ours.field.layout() != theirs.field.layout() || ours.spectrum.layout() != theirs.spectrum.layout())
      throw Error(ErrorCode::external, "the layer's blocks differ from those of FFTW-MPI");
  });

  ours.field.randomize();
  theirs.field.copy_from(ours.field);
  Result result;
  result.startup = {ours.planning, time_once(comm, ours.forward)};
  const Startup their_startup{theirs.planning, time_once(comm, theirs.forward)};
  result.error = ours.spectrum.distance(comm, theirs.spectrum.values());
  ours.backward();
  theirs.backward();
  result.error = std::max(result.error, ours.field.distance(comm, theirs.field.values()));

  const auto copy = [&] {
    theirs.field.copy_from(ours.field);
    ours.field.copy_from(theirs.field);
  };
  std::vector<Contender> contenders{ours.round_trip("repencil"), {"memcpy", copy}};
  if (settings.fftw) {
    contenders.push_back(theirs.round_trip("FFTW"));
    result.other_startup = their_startup;
  }
  const std::vector<double> times = race(comm, contenders, settings.repeats);
  result.ours = times[0];
  result.floor = 2 * times[1];
  result.other = times.back();
  result.against = contenders.back().name;
  return result;
}

// A direct reference would cut the text to its length in the FFTW that this program was linked with.
std::string fftw_build() { return static_cast<const char*>(dlsym(RTLD_DEFAULT, "fftw_version")); }

}  // namespace repencil::bench
