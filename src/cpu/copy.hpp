// Copies or adds a box between two strided arrays, in blocks that suit the cache.
#pragma once

#include "cpu/kernels.hpp"
#include "cpu/lookahead.hpp"
#include "device/executor.hpp"

namespace repencil::core {

class Copy {
 public:
  /// The pieces have equal boxes. `large` says that the data is in memory rather than in cache.
  Copy(const Piece& from, const Piece& to, const Datatype& element, bool add, bool large,
       const Kernels& kernels);

  std::int64_t blocks() const { return blocks_; }
  /// Blocks may be run in any order and on any thread.
  void run(Addresses addresses, std::int64_t first, std::int64_t last) const;

  // As one item of a pipeline, which fetches the memory of later items through `ahead`.
  std::int64_t work() const;  ///< In vectors.
  void look_ahead(Addresses addresses, Lookahead& lookahead) const;
  void run(Addresses addresses, Ahead& ahead) const;

 private:
  /// Strides in bytes.
  struct Dimension {
    std::int64_t extent = 1, from = 0, to = 0, block = 1;
  };
  struct CopyBlock {
    std::byte* from;
    std::byte* to;
    std::int64_t columns, rows;
  };

  CopyBlock block_at(Addresses addresses, std::int64_t index) const;
  void copy_rows(const CopyBlock& block) const;
  Ahead& fetch_during(const CopyBlock& block, const CopyBlock* next, Lookahead& lookahead) const;
  void transpose(const CopyBlock& block, Ahead& ahead) const;

  const Kernels* kernels_;
  Datatype element_;
  bool add_;
  bool large_;
  bool transposes_ = false;
  int from_buffer_, to_buffer_;
  std::int64_t from_offset_, to_offset_;
  /// Columns, which are fastest in the destination; rows; then the rest.
  std::array<Dimension, max_axes + 2> dimensions_;
  int count_ = 0;
  std::int64_t blocks_ = 1;
};

}  // namespace repencil::core
