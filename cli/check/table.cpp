#include "check/table.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "workload/parse.hpp"

namespace repencil::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Those that steer this library, or the ones under it.
std::vector<std::string> telling_variables() {
  constexpr std::array starts{"repencil_", "cuda_visible_devices=", "nccl_",         "nvshmem_",     "ucx_",
                              "mpich_",    "ompi_mca_btl",          "ompi_mca_osc=", "ompi_mca_pml="};
  std::vector<std::string> found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::ranges::any_of(starts, [&](const char* start) { return normalized(*entry).starts_with(start); }))
      found.emplace_back(*entry);
  }
  std::ranges::sort(found);
  return found;
}

std::string first_columns(const Row& row) {
  return fmt::format("{:<16}{:<11}{:<9}", row.problem, row.transport, row.engine);
}

}  // namespace

Table::Table(const SystemInfo& info, bool json) : json_(json), speaks_(Communicator::world().rank() == 0) {
  const Communicator world = Communicator::world();
  utsname system{};
  uname(&system);
  system_ = {{"version", info.version},
             {"mpi", info.mpi},
             {"ranks", world.size()},
             {"hosts", world.allreduce(world.split_by_node().rank() == 0 ? 1 : 0, sum)},
             {"system", fmt::format("{} {} {}, {}", system.sysname, system.release, system.machine,
                                    info.instruction_sets.front())},
             {"device", fmt::format("{}: {}", info.devices[0].name, info.devices[0].detail)},
             {"variables", telling_variables()}};
  if (!json_) print(first_columns({"problem", "transport", "engine"}) + "result\n");
}

void Table::print(const std::string& text) const {
  if (!speaks_) return;
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

void Table::begin(const Row& row) const {
  if (!json_) print(first_columns(row));
}

void Table::end(const Row& row) {
  rows_.push_back(row);
  std::string reason = row.outcome.reason;
  std::ranges::replace(reason, '\n', ' ');
  if (!json_)
    print(fmt::format("{}{}{}\n", result_names.at(static_cast<int>(row.outcome.result)),
                      reason.empty() ? "" : ": ", reason));
}

int Table::failures() const {
  return static_cast<int>(
      std::ranges::count_if(rows_, [](const Row& row) { return row.outcome.result > Result::unavailable; }));
}

void Table::finish() const {
  Json object = {{"passed", failures() == 0}, {"rows", Json::array()}};
  std::array<int, result_names.size()> counts{};
  for (const Row& row : rows_) {
    const int result = static_cast<int>(row.outcome.result);
    ++counts.at(result);
    object["rows"].push_back({{"problem", row.problem},
                              {"transport", row.transport},
                              {"engine", row.engine},
                              {"result", result_names.at(result)},
                              {"reason", row.outcome.reason},
                              {"seconds", row.seconds}});
  }
  object.update(system_);
  if (json_) return print(object.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');

  print(fmt::format("\n{} right, {} unavailable, {} timed out, {} wrong\n\n", counts[0], counts[1], counts[2],
                    counts[3]));
  const auto is_proof = [](const Row& row) {
    return row.problem == "transforms" && row.outcome.result == Result::right;
  };
  if (std::ranges::none_of(rows_, is_proof)) print("No transform worked here; see the reasons above.\n\n");
  print("For a bug report, give your command line and all of this output:\n");
  for (const auto& [name, values] : system_.items()) {
    for (const Json& value : values)
      print(fmt::format("{:<11}{}\n", name, value.is_string() ? value.get<std::string>() : value.dump()));
  }
}

}  // namespace repencil::cli
