// The transports of this build, by name.
#pragma once

#include <repencil/report.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "transport/transport.hpp"

namespace repencil::core {

struct TransportEntry {
  std::string_view name;
  std::string_view description;
  bool mapped;                   ///< Whether it serves ranks on one node by storing into their memory.
  std::optional<Device> device;  ///< The only device that it works with, if there is one.
  std::unique_ptr<Transport> (*make)(const Setup& setup);  ///< Null if this build lacks it.
  std::string (*obstacle)() = nullptr;  ///< Why this machine cannot use it; empty if it can.
  /// The compressed messages that it can carry.
  enum class Codes { none, of_fixed_length, any } codes = Codes::none;
  /// Whether using it once binds the process for good, so that the tuner tries it only if it is named.
  bool binds_process = false;
  bool takes_chunks = true;  ///< Whether it can send a message in parts.
  /// Whether it can send from and receive into the caller's arrays, if those are in host memory.
  bool reads_user_arrays = false;
  /// Whether it sends from any memory, when the schedule says: from a ring, in lanes, and to late receivers.
  bool paced = false;

  Feature feature() const;
};

std::span<const TransportEntry> transports();

/// Throws, on this rank alone, for a name that is unknown, or unusable with `device` or on this machine.
const TransportEntry& find_transport(std::string_view name, Device device);

/// The configuration that the option `transport` stands for.
ExchangeConfig config_for(std::string_view transport, Device device);

/// `parse_choice`, with what its transports say of themselves.
Choice read_choice(std::string_view text, const Choice& defaults);

/// Throws, on this rank alone, unless the configuration can be used with these options.
void check_config(const ExchangeConfig& config, const Options& options);

/// Collective: the entry's transport, behind the compression that the options ask for.
std::unique_ptr<Transport> make_transport(const TransportEntry& entry, const Setup& setup);

std::unique_ptr<Transport> make_self_transport(const Setup& setup);
std::unique_ptr<Transport> make_shared_transport(const Setup& setup);
std::unique_ptr<Transport> make_p2p_transport(const Setup& setup);
std::unique_ptr<Transport> make_alltoall_transport(const Setup& setup);
std::unique_ptr<Transport> make_datatype_transport(const Setup& setup);
std::unique_ptr<Transport> make_rma_transport(const Setup& setup);

// These are null unless the build has added their files. Loading throws if the library is absent.
[[gnu::weak]] std::unique_ptr<Transport> make_ipc_transport(const Setup& setup);
[[gnu::weak]] std::unique_ptr<Transport> make_nccl_transport(const Setup& setup);
[[gnu::weak]] std::unique_ptr<Transport> make_nvshmem_transport(const Setup& setup);
[[gnu::weak]] void load_nccl();
[[gnu::weak]] void load_nvshmem();

}  // namespace repencil::core
