// One transform of a tile: cuts it into strips, and feeds them to a worker's pipeline. One of kind `none`
// only copies the tile.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "cpu/resources.hpp"

namespace repencil::core {

/// Where a tile is read from or written to: a stage's pieces, or one of the worker's tile buffers.
struct TileLocation {
  std::span<const Piece> pieces;
  Datatype element;
  int tile = -1;           ///< The buffer, if there are no pieces.
  Index tile_strides;      ///< Its strides.
  bool far = false;        ///< Whether it is unlikely to be in a core's cache.
  int cached_buffer = -1;  ///< Of a piece that is better left in the cache, even if the others are streamed.
};

class Sweep {
 public:
  /// `tile` is the largest shape that it will see. With `streams_tile`, results for a tile buffer may bypass
  /// the cache.
  Sweep(const AxisTransform& transform, const TileLocation& from, const TileLocation& to, const Shape& tile,
        const Index& order, bool streams_tile, CpuResources& resources);

  const AxisTransform& transform() const { return transform_; }
  /// `part` lies in a tile that starts at `origin`.
  void feed(Worker& worker, const Box& part, const Index& origin, Addresses addresses) const;

 private:
  /// The first cell that each side's buffer holds.
  using Origins = std::array<const Index*, 2>;

  /// Gives the most lines that lie side by side.
  std::int64_t choose_lanes(const Shape& tile, const Index& order, std::int64_t element_bytes);
  bool streams(const Worker& worker) const { return places_[1].tile < 0 ? worker.streams : streams_tile_; }
  void feed_copies(Worker& worker, const Origins& origins, const Box& part, Addresses addresses) const;
  void feed_cell(Worker& worker, const Origins& origins, Box cell, Addresses addresses) const;
  AddressRange cached_part(const Strip::End& out, const Worker& worker) const;
  void describe(Strip::End& end, int side, Worker& worker, const Index& origin, const Index& at,
                std::int64_t row_axis, Addresses addresses) const;

  AxisTransform transform_;
  int axis_;
  int lane_axis_ = -1;  // Neighbouring lines differ along this axis; -1 if there is only one line.
  Index outer_axes_;
  /// A row of so many lines runs on into the next along the last outer axis, the one before it, and so on.
  Index joined_rows_;
  std::array<TileLocation, 2> places_;
  std::array<std::int64_t, 2> entries_;
  std::array<int, 2> joined_{1, 1};  // 2 where pairs of reals are taken as one complex entry.
  /// For each axis but the transformed one, where a piece starts or ends. Between them, a line's pieces do
  /// not change.
  std::array<std::vector<std::int64_t>, max_axes + 1> cuts_;
  bool streams_tile_;
  const Kernels& kernels_;
  Line* line_ = nullptr;
};

}  // namespace repencil::core
