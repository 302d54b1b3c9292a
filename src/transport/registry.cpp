#include "transport/registry.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cuda/cuda.hpp"
#include "transport/codec.hpp"

namespace repencil::core {
namespace {

std::string gpu_obstacle(void (*load)() = nullptr) {
  std::string reason = gpu::obstacle();
  if (!reason.empty() || load == nullptr) return reason;
  const std::optional<Error> error = attempt(load);
  return error ? error->what() : "";
}

}  // namespace

std::span<const TransportEntry> transports() {
  using Codes = TransportEntry::Codes;
  static const std::array entries{
      TransportEntry{"shared", "stores into the shared memory of ranks on the node", true, Device::cpu,
                     make_shared_transport},
      TransportEntry{.name = "p2p",
                     .description = "MPI sends and receives, in chunks",
                     .mapped = false,
                     .make = make_p2p_transport,
                     .codes = Codes::any,
                     .paced = true},
      TransportEntry{"alltoall", "MPI_Alltoall[v] of packed buffers", false, std::nullopt,
                     make_alltoall_transport, nullptr, Codes::of_fixed_length},
      TransportEntry{.name = "datatype",
                     .description = "MPI_Alltoallw with derived datatypes",
                     .mapped = false,
                     .make = make_datatype_transport,
                     .takes_chunks = false,
                     .reads_user_arrays = true},
      TransportEntry{"rma", "one-sided MPI puts, in chunks", false, std::nullopt, make_rma_transport, nullptr,
                     Codes::any},
      TransportEntry{"ipc", "kernels store into the GPU memory of ranks on the node", true, Device::cuda,
                     make_ipc_transport, [] { return gpu_obstacle(); }},
      TransportEntry{"nccl", "NCCL sends and receives, in chunks", false, Device::cuda, make_nccl_transport,
                     [] { return gpu_obstacle(load_nccl); }},
      TransportEntry{"nvshmem", "NVSHMEM puts, in chunks", false, Device::cuda, make_nvshmem_transport,
                     [] { return gpu_obstacle(load_nvshmem); }, Codes::none, true},
  };
  return entries;
}

Feature TransportEntry::feature() const {
  const std::string reason = make == nullptr ? "not in this build" : obstacle == nullptr ? "" : obstacle();
  return {std::string(name), reason.empty(), reason.empty() ? std::string(description) : reason};
}

const TransportEntry& find_transport(std::string_view name, Device device) {
  std::vector<std::string_view> names;
  for (const TransportEntry& entry : transports()) names.push_back(entry.name);
  const TransportEntry& entry = transports()[parse_name("transport", name, names)];
  require(entry.device.value_or(device) == device, "transport {} works only with device {}", entry.name,
          device == Device::cpu ? "cuda" : "cpu");
  const Feature feature = entry.feature();
  if (!feature.found)
    fail(ErrorCode::unavailable, "transport {} is unavailable: {}", entry.name, feature.detail);
  return entry;
}

ExchangeConfig config_for(std::string_view transport, Device device) {
  if (transport == "auto") transport = device == Device::cpu ? "shared" : "ipc";
  const TransportEntry& entry = find_transport(transport, device);
  const std::string name(entry.name);
  if (entry.mapped) {
    ExchangeConfig config = config_for("p2p", device);
    config.mapped = name;
    return config;
  }
  const bool unpacked = entry.reads_user_arrays && device == Device::cpu;
  return {.messages = name,
          .side = unpacked ? std::optional(Side::sender) : std::nullopt,
          .takes_chunks = entry.takes_chunks,
          .paced = entry.paced};
}

Choice read_choice(std::string_view text, const Choice& defaults) {
  Choice choice = parse_choice(text, defaults);
  for (std::vector<ExchangeConfig>& configs : choice.configs) {
    for (ExchangeConfig& config : configs) {
      const auto entry = std::ranges::find(transports(), config.messages, &TransportEntry::name);
      config.takes_chunks = entry == transports().end() || entry->takes_chunks;
      config.paced = entry != transports().end() && entry->paced;
    }
  }
  return choice;
}

void check_config(const ExchangeConfig& config, const Options& options) {
  const bool cpu = options.device == Device::cpu;
  const TransportEntry& carrier = find_transport(config.messages, options.device);
  require(!carrier.mapped,
          "transport {0} reaches only ranks on the node; name one for the others too, as in {0}+p2p",
          config.messages);
  require(config.mapped.empty() || find_transport(config.mapped, options.device).mapped,
          "transport {} carries messages, so it cannot stand before a plus", config.mapped);
  require(!config.side || (carrier.reads_user_arrays && cpu),
          "transport {} on device {} takes no side; only one that reads the caller's arrays does, as "
          "datatype on a CPU",
          config.messages, cpu ? "cpu" : "cuda");
  require(carrier.takes_chunks || config.chunks <= 1, "transport {} sends no chunks", config.messages);

  const Compression compression = Compression::of(options);
  if (compression.mode == Compression::Mode::none) return;
  using Codes = TransportEntry::Codes;
  require(cpu, "compression works only with device cpu");
  const Codes needed = compression.varies() ? Codes::any : Codes::of_fixed_length;
  std::vector<std::string_view> able;
  for (const TransportEntry& entry : transports()) {
    if (entry.codes >= needed) able.push_back(entry.name);
  }
  require(carrier.codes >= needed, "transport {} cannot carry messages under compression {}; {} and {} can",
          config.messages, *options.compression, fmt::join(able.begin(), able.end() - 1, ", "), able.back());
}

}  // namespace repencil::core
