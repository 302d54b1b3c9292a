#include "comparisons.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <filesystem>
#include <optional>
#include <thread>

#include "fftw.hpp"
#include "tridiagonal.hpp"
#include "workload/fused.hpp"
#include "workload/loops.hpp"

namespace repencil::bench {
namespace {

using namespace cli;

MPI_Comm world() { return MPI_COMM_WORLD; }

void show_stages(Workload& workload, const Settings& settings) {
  if (!settings.stages || rank_in(workload.comm()) != 0) return;
  const Report report = workload.plan().report();
  fmt::print(stderr, "{}\n", report.choice);
  double total = 0;
  for (const StageReport& stage : report.stages) total += stage.seconds + stage.wait_seconds;
  for (const StageReport& stage : report.stages) {
    fmt::print(stderr, "  {:<24} {:5.1f}% of forward, after waiting {:5.1f}%\n", stage.work,
               100 * stage.seconds / total, 100 * stage.wait_seconds / total);
  }
}

Result against_ourselves(const Scenario& scenario, const Scenario& other_job, const std::string& name,
                         const Settings& settings) {
  Workload ours(world(), scenario);
  Workload other(world(), other_job);
  Result result = contest(ours, ours.round_trip("repencil"), {other.round_trip(name)}, settings);
  result.other_error = other.error();
  return result;
}

Result transform_on(MPI_Comm comm, const Scenario& scenario, const Settings& settings) {
  const Peer peer = settings.fftw ? fftw_peer(comm, scenario, settings) : Peer{};
  Workload ours(comm, scenario);
  Result result = contest(ours, ours.round_trip("repencil"), peer.contenders, settings);
  result.other_error = peer.error;
  return result;
}

Result transform(const Scenario& scenario, const Settings& settings) {
  return transform_on(world(), scenario, settings);
}

Result transform_with_avx2(Scenario scenario, const Settings& settings) {
  if (settings.fftw && fftw_build().find("avx512") != std::string::npos) {
    throw Error(ErrorCode::unavailable,
                fftw_build() + " cannot be held to AVX2; link one built without AVX-512");
  }
  scenario.options.set("simd", "avx2");
  return transform(scenario, settings);
}

template <bool in_place, bool transposed>
Result through_layer(const Scenario& scenario, const Settings& settings) {
  return layer_against_fftw(scenario, {.in_place = in_place, .transposed = transposed}, settings);
}

template <Workload::Memory memory>
Result transposition(Scenario scenario, const Settings& settings) {
  scenario.op = Op::transpose;
  Workload ours(world(), scenario, memory);
  Result result = contest(ours, ours.round_trip("repencil"), {}, settings);
  result.floor = 0;
  return result;
}

Result apply(Scenario scenario, const Settings& settings) {
  scenario.op = Op::apply;
  Workload ours(world(), scenario);
  // The multiplication is the same compiled loop, run once over the whole stored spectrum.
  const Tile tile = ours.plan().spectrum_tile(ours.outputs()[0].data());
  Contender separate = ours.round_trip("forward, multiply, backward");
  separate.run = [&] {
    ours.forward();
    smoothing(scenario.output_element()).function(&tile, nullptr);
    ours.backward();
  };
  return contest(ours, ours.round_trip("repencil"), {separate}, settings);
}

/// The shape becomes the modes of a grid that is 3/2 as long.
Scenario with_padding(Scenario scenario) {
  scenario.transform.modes = scenario.shape;
  for (std::int64_t& extent : scenario.shape) extent += extent / 2;
  return scenario;
}

Result padded(const Scenario& scenario, const Settings& settings) {
  Scenario full = with_padding(scenario);
  full.transform.modes = {};
  return against_ourselves(with_padding(scenario), full, "the full grid", settings);
}

template <Op op>
Result against_unfused(Scenario scenario, const Settings& settings) {
  scenario.op = op;
  Workload ours(world(), scenario);
  const double error = ours.error();
  const FusedTimes times = race_fused(ours, settings.repeats);
  show_stages(ours, settings);
  const auto mib = [](std::int64_t bytes) { return 0x1p-20 * static_cast<double>(bytes); };
  if (settings.stages && rank_in(world()) == 0) {
    for (const Timed& way : times.unfused)
      fmt::print(stderr, "  {:.4g} ms in {:.0f} MiB: {}\n", way.milliseconds, mib(way.bytes), way.name);
    fmt::print(stderr, "  fused in {:.0f} MiB; all have {:.0f} MiB of operands\n", mib(times.fused.bytes),
               mib(times.operand_bytes));
  }
  return {.ours = times.fused.milliseconds,
          .other = times.fastest().milliseconds,
          .against = times.fastest().name,
          .error = std::max(error, times.difference),
          .memory = mib(times.fused.bytes),
          .other_memory = mib(times.least_bytes())};
}

Result product(Scenario scenario, const Settings& settings) {
  scenario.transform.fields = cross_inputs;
  return against_unfused<Op::product>(with_padding(scenario), settings);
}

/// The spectrum in the layout of the field, but for its shape.
Scenario with_named_output(Scenario scenario) {
  Shape modes = scenario.shape;
  for (int axis = 0; axis < modes.size(); ++axis) {
    if (scenario.kinds()[axis] == Kind::rfft) modes[axis] = modes[axis] / 2 + 1;
  }
  scenario.transform.spectrum = Layout::split(world(), modes, scenario.transform.grid);
  return scenario;
}

Scenario on_slabs(Scenario scenario) {
  scenario.transform.grid = slabs_along(0, scenario.shape.size(), world());
  return scenario;
}

Result bricks(Scenario scenario, const Settings& settings) {
  std::vector<int> grid(scenario.shape.size());
  MPI_Dims_create(size_of(world()), scenario.shape.size(), grid.data());
  scenario.transform.grid = grid;
  return against_ourselves(with_named_output(scenario), on_slabs(scenario), "slabs", settings);
}

/// While it lives, this thread and those that it starts may run on the cores of all ranks.
class AllCores {
 public:
  AllCores() {
    cpu_set_t all;
    sched_getaffinity(0, sizeof own_, &own_);
    MPI_Allreduce(&own_, &all, sizeof all, MPI_BYTE, MPI_BOR, world());
    sched_setaffinity(0, sizeof all, &all);
  }
  AllCores(const AllCores&) = delete;
  ~AllCores() { sched_setaffinity(0, sizeof own_, &own_); }

 private:
  cpu_set_t own_;
};

/// Rank 0 runs `work` while the others sleep, which leaves their cores to its threads.
void alone(const std::function<void()>& work) {
  if (rank_in(world()) == 0) work();
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(world(), &barrier);
  for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE), done == 0;) {
    if (rank_in(world()) != 0) std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

Result transform_alone(const Scenario& scenario, const Settings& settings) {
  Result result;
  std::exception_ptr thrown;
  alone([&] {
    try {
      result = transform_on(MPI_COMM_SELF, scenario, settings);
    } catch (...) {
      thrown = std::current_exception();
    }
  });
  together(world(), [&] {
    if (thrown) std::rethrow_exception(thrown);
  });
  for (double* error : {&result.error, &result.other_error}) MPI_Bcast(error, 1, MPI_DOUBLE, 0, world());
  return result;
}

Result threads(Scenario scenario, const Settings& settings) {
  const AllCores cores;
  Workload ranks(world(), scenario);
  scenario.options.threads = size_of(world());
  std::optional<Workload> threaded;
  Contender one;
  Result result{.against = fmt::format("{} ranks", size_of(world())), .other_error = ranks.error()};
  together(world(), [&] {
    if (rank_in(world()) != 0) return;
    result.error = threaded.emplace(MPI_COMM_SELF, scenario).error();
    one = threaded->round_trip("threads");
  });
  MPI_Bcast(&result.error, 1, MPI_DOUBLE, 0, world());
  const std::vector<double> times =
      race(world(), {{"threads", [&] { alone(one.run); }, one.prepare}, ranks.round_trip("ranks")},
           settings.repeats);
  result.ours = times[0];
  result.other = times[1];
  return result;
}

Result planning(Scenario scenario, const Settings& settings) {
  std::optional<Plan> plan;
  const auto close = [&] {
    if (plan) plan->close();
  };
  const auto create = [&] { plan.emplace(world(), scenario.fft(), scenario.options); };
  const double milliseconds = race(world(), {{"planning", create, close}}, settings.repeats)[0];
  close();
  return {.ours = milliseconds};
}

/// Races a plan of that effort with the fastest of many pinned choices, which are first timed one by one.
template <Effort effort>
Result against_pinned(Scenario scenario, const Settings& settings) {
  const std::vector<std::string> ways{"p2p/1",      "p2p/4",       "p2p/16",        "p2p/64",
                                      "alltoall/1", "alltoall/16", "datatype:send", "rma/16"};
  std::vector<std::string> choices;
  for (const char* tile : {"131072", "2097152", "33554432"}) choices.push_back(fmt::format("tile={}", tile));
  for (const std::string& way : ways) choices.push_back(fmt::format("forward={0} backward={0}", way));
  for (const Feature& engine : system_info().engines) {
    if (engine.found && engine.name != "builtin") choices.push_back("engine=" + engine.name);
  }
  Scenario pinned = scenario;
  std::pair<double, std::string> best{INFINITY, ""};
  for (const std::string& choice : choices) {
    pinned.options.choice = choice;
    try {
      Workload workload(world(), pinned);
      best = std::min(best, {race(world(), {workload.round_trip(choice)}, 3)[0], choice});
      workload.plan().close();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
    }
  }
  pinned.options.choice = best.second;
  scenario.options.effort = effort;
  return against_ourselves(scenario, pinned, best.second, settings);
}

/// The time to plan with `measure`, and to plan again with the wisdom of that.
Result wisdom(Scenario scenario, const Settings& /*settings*/) {
  const auto file = std::filesystem::temp_directory_path() / fmt::format("repencil-wisdom-{}.json", getpid());
  scenario.options.effort = Effort::measure;
  scenario.options.wisdom = file;
  std::array<double, 2> milliseconds{};
  std::string source;
  for (double& taken : milliseconds) {
    const double start = MPI_Wtime();
    Plan plan(world(), scenario.fft(), scenario.options);
    taken = 1e3 * (MPI_Wtime() - start);
    source = plan.report().tuning.source;
    plan.close();
  }
  std::filesystem::remove(file);
  if (source != "wisdom") throw Error(ErrorCode::external, "the second plan did not use the wisdom");
  return {.ours = milliseconds[1], .other = milliseconds[0], .against = "the first, with measure"};
}

Result with_messages(Scenario scenario, const Settings& settings) {
  scenario.options.ranks_per_node = 1;
  return transform(scenario, settings);
}

Result in_a_quarter(Scenario scenario, const Settings& settings) {
  const Scenario uncapped = scenario;
  scenario.options.workspace =
      scenario.shape.product() * scenario.output_element().bytes / size_of(world()) / 4;
  return against_ourselves(scenario, uncapped, "no cap", settings);
}

template <bool named_output>
Result workspace(Scenario scenario, const Settings& /*settings*/) {
  scenario = named_output ? with_named_output(on_slabs(scenario)) : on_slabs(scenario);
  Workload ours(world(), scenario);
  const double error = ours.error();
  double mib[2] = {0x1p-20 * static_cast<double>(ours.plan().report().workspace_bytes),
                   0x1p-20 * static_cast<double>(std::max(ours.inputs().bytes(), ours.outputs().bytes()))};
  MPI_Allreduce(MPI_IN_PLACE, mib, 2, MPI_DOUBLE, MPI_MAX, world());
  return {.ours = mib[0], .other = mib[1], .against = "the local array", .error = error, .unit = "MiB"};
}

}  // namespace

Result contest(Workload& ours, Contender contender, std::vector<Contender> others, const Settings& settings) {
  Result result{.error = ours.error()};
  others.insert(others.begin(), {std::move(contender), ours.copy("memcpy")});
  const std::vector<double> times = race(ours.comm(), others, settings.repeats);
  const auto best = times.size() == 2 ? 1 : std::min_element(times.begin() + 2, times.end()) - times.begin();
  result.ours = times[0];
  result.floor = 2 * times[1];
  result.other = times[best];
  result.against = others[best].name;
  show_stages(ours, settings);
  return result;
}

std::vector<Comparison> comparisons() {
  using enum Workload::Memory;
  std::vector<Comparison> all = {
      {"fft", "transform", true, transform},
      {"alone", "transform on one rank", true, transform_alone},
      {"avx2", "transform held to AVX2", true, transform_with_avx2},
      {"layer", "layer", true, through_layer<false, false>},
      {"layer-in-place", "layer, in place", true, through_layer<true, false>},
      {"layer-transposed", "layer, transposed", true, through_layer<false, true>},
      {"layer-transposed-in-place", "layer, transposed, in place", true, through_layer<true, true>},
      {"transpose", "transposition", false, transposition<plain>},
      {"transpose-allocated", "transposition in the plan's memory", false, transposition<from_plan>},
      {"workspace", "workspace", false, workspace<false>},
      {"workspace-named", "workspace with a named output", false, workspace<true>},
      {"quarter", "workspace capped at a quarter of the array", false, in_a_quarter},
      {"apply", "apply", true, apply},
      {"multiplier", "apply with a multiplier", true, against_unfused<Op::apply>},
      {"tridiagonal", "apply with a tridiagonal solve", true, tridiagonal},
      {"product", "u × ω with 3/2 padding", true, product},
      {"convolve", "open-boundary Poisson solve", true, against_unfused<Op::convolve>},
      {"padded", "3/2 padding", true, padded},
      {"threads", "one rank with threads", false, threads},
      {"bricks", "bricks in and out", false, bricks},
      {"estimate", "effort estimate", false, against_pinned<Effort::estimate>},
      {"measure", "effort measure", false, against_pinned<Effort::measure>},
      {"wisdom", "planning with wisdom", true, wisdom},
      {"messages", "transform with messages only", true, with_messages},
      {"planning", "planning", false, planning}};
  if (gpu_comparisons != nullptr) {
    for (const Comparison& comparison : gpu_comparisons()) all.push_back(comparison);
  }
  return all;
}

}  // namespace repencil::bench
