// Holds a thread's work back a little, so that what it is running can fetch the memory of what follows.
#pragma once

#include <array>
#include <cstdint>
#include <variant>

#include "cpu/copy.hpp"
#include "cpu/lookahead.hpp"
#include "cpu/operator.hpp"
#include "cpu/strip.hpp"

namespace repencil::core {

/// Work is run in the order in which it was given. If an operator throws, all that is waiting is dropped.
class Pipeline {
 public:
  /// `pieces` is the most runs that an end of a strip will have.
  void prepare(int thread, std::size_t pieces);

  /// Whether any of the coming work has memory to fetch. If not, nothing is held back.
  void set_fetching(bool fetches) { fetches_ = fetches; }
  /// Describe the next strip here, then call `push`.
  Strip& next_strip() { return at(count_).strip; }
  void push();
  void push(const OperatorCall& call);
  /// From buffer 0 to buffer 1. The first is fetched ahead if it is `far`.
  void push(const Copy& copy, std::array<std::byte*, 2> buffers, bool far);
  void drain();

 private:
  struct CopyCall {
    Copy copy;
    std::array<std::byte*, 2> buffers;
  };
  struct Item {
    Strip strip;
    std::variant<std::monostate, OperatorCall, CopyCall> instead;  // Of the strip.
    std::int64_t work = 0;                                         // In vectors.
    std::int64_t listed = 0;  // The lookahead's position after this item's memory.
  };

  Item& at(int position) { return items_[(first_ + position) % items_.size()]; }
  void admit(std::int64_t work);
  void run_first();

  std::array<Item, 32> items_;
  int first_ = 0;
  int count_ = 0;
  std::int64_t work_ = 0;
  int thread_ = 0;
  bool fetches_ = true;
  Lookahead lookahead_;
};

}  // namespace repencil::core
