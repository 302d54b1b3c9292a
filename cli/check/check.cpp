// The command `check`: tries every transport and engine of a device, one row at a time.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <set>

#include "check/problems.hpp"
#include "check/table.hpp"
#include "check/watchdog.hpp"
#include "commands.hpp"
#include "workload/parse.hpp"

namespace repencil::cli {
namespace {

namespace fs = std::filesystem;

struct Attempt {
  Row row;
  std::function<Outcome(const Setting&)> run;
  bool tries_transport = true;
};

/// Those that an option lists, or else all.
std::vector<Feature> selected(const char* option, const std::optional<std::string>& list,
                              std::vector<Feature> features) {
  if (list.value_or("auto") == "auto") return features;
  std::vector<std::string_view> names(features.size());
  std::ranges::transform(features, names.begin(),
                         [](const Feature& one) -> std::string_view { return one.name; });
  std::vector<Feature> chosen;
  for (const std::string& name : split(*list, ","))
    chosen.push_back(features[parse_choice(option, name, names)]);
  return chosen;
}

std::vector<Attempt> attempts_for(const SystemInfo& info, const Options& options, const std::string& file) {
  std::vector<Attempt> attempts{
      {{"file"}, [=](const Setting& setting) { return try_file(setting, file); }, false}};
  const auto add_collectives = [&](const char* name, DeviceRoute route) {
    attempts.push_back({{"collectives", name},
                        [=](const Setting& setting) { return try_collectives(setting, route); },
                        false});
  };
  if (options.device == Device::cuda) add_collectives("staged", DeviceRoute::staged);
  add_collectives("mpi", DeviceRoute::mpi);

  const std::vector<Feature> engines = selected("--engine", options.engine, info.engines);
  std::vector<Feature> transports = selected("--transport", options.transport, info.transports);
  const Communicator world = Communicator::world();
  for (const Feature& transport : transports) {
    for (const Feature& engine : engines) {
      // One row is enough to say that an engine is missing.
      const bool found = world.allreduce(engine.found ? 1 : 0, min) == 1;
      if (found || &transport == &transports.front())
        attempts.push_back({{"transforms", transport.name, engine.name}, try_transforms});
      if (found) attempts.push_back({{"apply", transport.name, engine.name}, try_apply});
    }
    attempts.push_back({{"redistribution", transport.name}, try_redistribution});
    attempts.push_back({{"halo", transport.name}, try_halo});
    if (transport.name == "nccl") add_collectives("nccl", DeviceRoute::nccl);
  }
  return attempts;
}

/// The worst outcome of any rank.
Outcome run_on_all(const Attempt& attempt, Options options, const Table& table) {
  const Communicator world = Communicator::world();
  options.transport = attempt.row.transport;
  options.engine = attempt.row.engine.empty() ? "auto" : attempt.row.engine;
  Outcome own;
  try {
    own = attempt.run({world.duplicate(), options});
    if (own.result == Result::wrong) own.reason += fmt::format(" on rank {}", world.rank());
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code == ErrorCode::invalid_argument) {  // A bad option or variable, on all ranks.
      table.break_line();
      throw;
    }
    const bool lacking = code == ErrorCode::unavailable || code == ErrorCode::out_of_memory;
    own = {lacking                        ? Result::unavailable
           : code == ErrorCode::timed_out ? Result::timed_out
                                          : Result::wrong,
           error.what()};
  }
  const auto worst = static_cast<Result>(world.allreduce(static_cast<int>(own.result), max));
  const bool idle = world.allreduce(own.carried ? 1 : 0, max) == 0;
  if (worst == Result::right && idle && attempt.tries_transport)
    return {worst, "but with these ranks and nodes, no data went through this transport"};
  const int teller = world.allreduce(own.result == worst ? world.rank() : world.size(), min);
  own.reason.resize(2048);
  world.broadcast(own.reason, teller);
  return {worst, own.reason.c_str()};
}

/// The same on all ranks.
std::string scratch_file(const std::optional<std::string>& folder) {
  std::uint64_t mark = std::random_device()();
  together(MPI_COMM_WORLD, [&] {
    std::error_code unknown;
    if (folder && rank_in(MPI_COMM_WORLD) == 0 && !fs::is_directory(*folder, unknown))
      refuse("--folder is \"{}\", which is not a folder", *folder);
  });
  Communicator::world().broadcast(mark, 0);
  return fs::path(folder.value_or(".")) / fmt::format("repencil-check-{:08x}.npy", mark);
}

}  // namespace

void check_command(const Arguments& arguments) {
  Options options = arguments.options();
  // No variable may put anything else in the place of a row's transport and engine, or lose digits.
  options.choice = options.compression = "auto";
  options.effort = Effort::estimate;
  options.wisdom = "";
  options.timeout = options.timeout.value_or(10);
  const SystemInfo info = detail::system_info(options.device);
  const std::string file = scratch_file(arguments.folder);
  const std::vector<Attempt> attempts = attempts_for(info, options, file);
  const auto table = std::make_shared<Table>(info, arguments.json);

  // The other ranks leave rank 0 the time to print.
  const bool speaks = rank_in(MPI_COMM_WORLD) == 0;
  const double limit = 3 * *options.timeout;
  const double own_limit = speaks ? limit : limit + 5;
  const auto remove_file = [=] { return speaks && unlink(file.c_str()) == 0; };
  std::set<std::string> stalled;  // Transports.
  for (auto attempt = attempts.begin(); attempt != attempts.end(); ++attempt) {
    Row row = attempt->row;
    table->begin(row);
    Watchdog::instance().arm(own_limit, [=, rest = std::vector(attempt + 1, attempts.end())]() mutable {
      row.outcome = {Result::timed_out, fmt::format("it still hung after {} s", row.seconds = limit)};
      table->end(row);
      for (Attempt& later : rest) {
        later.row.outcome = {Result::unavailable, "not tried, since an earlier row hung; see --transport"};
        table->begin(later.row);
        table->end(later.row);
      }
      table->finish();
      remove_file();
    });
    const double start = MPI_Wtime();
    row.outcome = stalled.contains(row.transport)
                      ? Outcome{Result::unavailable, "not tried, since this transport has timed out"}
                      : run_on_all(*attempt, options, *table);
    row.seconds = MPI_Wtime() - start;
    Watchdog::instance().arm(0, nullptr);
    if (row.outcome.result == Result::timed_out) stalled.insert(row.transport);
    remove_file();
    table->end(row);
  }
  table->finish();
  Watchdog::instance().arm(own_limit, [] { std::fputs("repencil: MPI_Finalize hangs\n", stderr); });
  if (table->failures() > 0)
    throw Error(ErrorCode::external, fmt::format("{} of the rows are wrong or timed out", table->failures()));
}

}  // namespace repencil::cli
