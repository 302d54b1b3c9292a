// Who owns what, the same on every rank. Boxes and peers are computed when they are asked for.
#pragma once

#include <optional>

#include "geometry/cuts.hpp"

namespace repencil::core {

/// Copies share their cuts.
class Partition {
 public:
  Partition() = default;
  explicit Partition(std::shared_ptr<const Cuts> cuts) : cuts_(std::move(cuts)), shape_(cuts_->shape) {}

  const Shape& shape() const { return shape_; }
  int ranks() const { return cuts_->ranks; }
  Box box(int rank) const { return resized(cuts_->box(rank)); }
  /// What a rank owns of `region`, which may have the fields' axis too. That is one box at most, except at
  /// the ends of a split line, where `box` only bounds it.
  std::vector<Box> parts(int rank, const Box& region) const;
  std::vector<Box> parts(int rank) const { return parts(rank, Box::whole(shape_)); }
  /// How many cells a rank owns of these regions.
  std::int64_t cells(int rank, std::span<const Box> regions) const;
  AxisSet whole_axes() const { return cuts_->whole; }
  const Balance& balance() const { return cuts_->balance; }
  std::int64_t largest() const { return box(balance().fullest).size(); }
  /// The largest box over the mean.
  double imbalance() const;

  /// The ranks, or the nodes, that own a part of `region`; ascending.
  std::vector<int> owners(const Box& region) const;
  std::vector<int> owners(std::span<const Box> regions, const NodeMap& nodes) const;
  /// All that a node owns, as few boxes.
  std::vector<Box> boxes(int node, const NodeMap& nodes) const;

  /// Changes the extent of a whole axis.
  void resize(int axis, std::int64_t extent) {
    shape_[axis] = extent;
    resized_.set(axis);
  }

  /// Makes axis `joined` whole by cutting axis `cut`, exchanging only within the groups of ranks that differ
  /// along `joined` alone. Gives nothing unless each such group spans that axis.
  std::optional<Partition> regrouped(int joined, int cut) const;

  /// Whether every rank owns the same cells in both.
  bool matches(const Partition& other) const;
  bool shares_cuts(const Partition& other) const { return cuts_ == other.cuts_; }

 private:
  /// One of the cuts' boxes, with the extents that the whole axes have now.
  Box resized(Box box) const;
  /// A region with the same owners, in the shape that was cut.
  Box as_cut(Box region) const;

  std::shared_ptr<const Cuts> cuts_;
  Shape shape_;
  AxisSet resized_;
};

/// Adds a box to a list, and joins it with any of the latest that it forms a box with.
void add_joined(std::vector<Box>& boxes, Box box);

}  // namespace repencil::core
