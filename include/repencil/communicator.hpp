// A group of ranks, and the typed collective calls on it.
#pragma once

#include <mpi.h>

#include <repencil/export.h>
#include <repencil/error.hpp>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

namespace repencil {

namespace core {
struct Group;
}

enum class Reduction { sum, min, max };
inline constexpr Reduction sum = Reduction::sum;
inline constexpr Reduction min = Reduction::min;
inline constexpr Reduction max = Reduction::max;

/// The destructor is local, and safe after MPI_Finalize.
class REPENCIL_API Communicator {
 public:
  Communicator() = default;
  Communicator(Communicator&&) noexcept = default;
  Communicator& operator=(Communicator&&) noexcept = default;

  /// Uses `comm` without owning it. Not collective.
  static Communicator wrap(MPI_Comm comm);
  Communicator duplicate() const;
  Communicator split(int colour, int key = 0) const;
  Communicator split_by_node() const;

  int rank() const;
  int size() const;
  MPI_Comm handle() const noexcept;
  operator MPI_Comm() const noexcept { return handle(); }

  void set_checks(bool on);
  void barrier() const;

  template <class T>
  void broadcast(T& value, int root) const {
    broadcast_bytes(&value, sizeof(T), root);
  }
  template <class T>
  std::vector<T> allgather(const T& value) const {
    std::vector<T> all(size());
    allgather_bytes(&value, all.data(), sizeof(T));
    return all;
  }
  template <class T>
  std::vector<T> alltoall(const std::vector<T>& one_for_each_rank) const {
    std::vector<T> all(size());
    alltoall_bytes(one_for_each_rank.data(), all.data(), sizeof(T));
    return all;
  }
  template <class T>
  T allreduce(const T& value, Reduction reduction) const {
    const std::vector<T> all = allgather(value);
    T result = all[0];
    for (std::size_t i = 1; i < all.size(); ++i) {
      if (reduction == sum) result += all[i];
      if (reduction == min ? all[i] < result : reduction == max && result < all[i]) result = all[i];
    }
    return result;
  }

 private:
  core::Group& group() const;
  Communicator adopt(MPI_Comm comm) const;
  void broadcast_bytes(void* data, int bytes, int root) const;
  void allgather_bytes(const void* in, void* out, int bytes) const;
  void alltoall_bytes(const void* in, void* out, int bytes) const;

  std::shared_ptr<core::Group> group_;
};

}  // namespace repencil
