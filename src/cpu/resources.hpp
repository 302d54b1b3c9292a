// What the kernels of one plan share: line programs, and each thread's scratch.
#pragma once

#include <omp.h>

#include <repencil/options.hpp>

#include <array>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "cpu/pipeline.hpp"
#include "device/executor.hpp"

namespace repencil::core {

/// One thread's state while it runs a stage.
struct Worker {
  /// Two buffers hold a tile between its sweeps, and two more the part of it that an operator sees. The last
  /// holds the wave numbers of that part.
  static constexpr int first_operand = 2;
  static constexpr int wave_numbers = 4;
  std::array<std::byte*, 5> tiles{};
  std::array<std::vector<const Piece*>, 2>
      pieces;            ///< Those that the lines at hand are read from and written to.
  bool streams = false;  ///< Whether results for the stage's destinations may bypass the cache.
  Pipeline pipeline;
};

using TileBytes = std::array<std::int64_t, 5>;

class CpuResources {
 public:
  explicit CpuResources(const Options& options);

  int threads() const { return static_cast<int>(workers_.size()); }
  const Kernels& widest() const { return *kernels_.front(); }

  /// The line for strips of about `strip_bytes`, or of `available` lines if those are fewer. With `paired`,
  /// the real end of an even rfft is taken as complex already. A line `is_contiguous` if it is so at both
  /// ends.
  Line& line(const AxisTransform& transform, const Datatype& field, bool paired, std::int64_t available,
             std::int64_t strip_bytes, std::int64_t least_row_bytes, bool is_contiguous = false);
  void reserve(const TileBytes& tile_bytes, std::size_t pieces);
  /// As Executor's.
  std::int64_t finish(std::int64_t most);

  /// Calls `work(worker, first, last)` on each thread, for its share of `count` items. It must not throw.
  template <class Work>
  void share(std::int64_t count, Work&& work) {
    const auto part = [&](int thread, int threads) {
      work(workers_[thread], count * thread / threads, count * (thread + 1) / threads);
      finish_streaming();
    };
    if (workers_.size() == 1 || count <= 1) return part(0, 1);
#pragma omp parallel num_threads(workers_.size())
    part(omp_get_thread_num(), omp_get_num_threads());
  }

 private:
  /// Gives the stored line that is like this one, and stores it if there is none.
  Line& keep(const Line& line);

  std::vector<const Kernels*> kernels_;
  std::vector<Worker> workers_;
  Engine engine_;
  std::map<std::tuple<AxisTransform, bool, bool, const Kernels*>, std::shared_ptr<const LineProgram>>
      programs_;
  std::map<std::tuple<const LineProgram*, std::int64_t, std::int64_t, std::int64_t, bool>, Line> lines_;
  TileBytes tile_bytes_{};  // That the workers have.
  TileBytes wanted_bytes_{};
  std::size_t pieces_ = 1;
  Memory memory_;
};

}  // namespace repencil::core
