#include "transport/registry.hpp"

#include <array>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {

std::span<const TransportEntry> transports() {
  static const std::array entries{
      TransportEntry{"shared", "stores into the shared memory of ranks on the node", true, Device::cpu,
                     make_shared_transport},
      TransportEntry{"p2p", "MPI sends and receives, in chunks", false, std::nullopt, make_p2p_transport},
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

Way way_for(std::string_view transport, Device device) {
  if (transport == "auto") transport = device == Device::cpu ? "shared" : "ipc";
  const TransportEntry& entry = find_transport(transport, device);
  const std::string name(entry.name);
  return entry.mapped ? Way{name, "p2p"} : Way{"", name};
}

}  // namespace repencil::core
