// Everything that the planner does not derive from the job. The same on all ranks.
#pragma once

#include <repencil/index.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace repencil::core {

enum class Side { sender, receiver };

/// The transports and the chunk count of one exchange.
struct ExchangeConfig {
  std::string mapped;    ///< The transport for ranks on this node; empty if they get messages too.
  std::string messages;  ///< The transport for the others.
  int chunks = 0;        ///< Parts of each message; 0 to go by its size.
  /// Set if messages may leave from and arrive in the caller's arrays: the end that changes the memory order.
  std::optional<Side> side;
  // What the transport of the messages says of itself.
  bool takes_chunks = true;
  bool paced = false;

  bool operator==(const ExchangeConfig&) const = default;
};

inline constexpr int most_rounds = 64;

struct Choice {
  Index grid;             ///< Of the field, for a job that leaves it open; empty for the planner's own.
  bool by_nodes = false;  ///< Cuts such a field by nodes instead.
  bool pencils = false;   ///< Makes one axis whole in each exchange, even where it could be several.
  /// A stage takes on no further axis that would make its tile larger; 0 for the planner's own limit.
  std::int64_t tile_bytes = 0;
  std::optional<bool> aggregate;  ///< Whether messages go from node to node; by their size if it is not set.
  /// From 1 on, drops `apply` and calls in place where those need more memory. From 2 on, the last exchange
  /// goes through the output in so many rounds.
  int rounds = 0;
  bool has_product = true;  ///< Off under a cap that its buffers would exceed.
  bool pooled = false;      ///< Whether messages can be sent from the memory that kernels use, as they are.
  bool padded = true;       ///< Whether rows in the workspace are padded to suit a CPU's caches.
  bool splits_long_lines = true;  ///< Whether a line that is whole on a rank is split to suit those caches.
  bool guarded = true;  ///< Whether the operator can fail, so that its stage must not write the output.
  /// For each direction, the configuration of each exchange in order. The last one serves all further
  /// exchanges.
  std::array<std::vector<ExchangeConfig>, 2> configs;
  std::string engine;  ///< What transforms lines; empty for the device's default.
  std::string kernel;  ///< One of the device's kernel shapes; empty for its default.

  const ExchangeConfig& config(bool backward, std::size_t exchange) const {
    const std::vector<ExchangeConfig>& list = configs[backward ? 1 : 0];
    return list[std::min(exchange, list.size() - 1)];
  }
};

std::string to_text(const Choice& choice);

/// Reads what `to_text` prints. Parts that are left out stay as in `choice`. Names are not checked.
Choice parse_choice(std::string_view text, Choice choice);

}  // namespace repencil::core
