// What collective calls need from a GPU when MPI carries them.
#pragma once

#include <map>
#include <mutex>

#include "collective/device_link.hpp"
#include "cuda/runtime.hpp"

namespace repencil::core::gpu {

class CudaLink : public collective::DeviceLink {
 public:
  explicit CudaLink(bool aware) : aware_(aware) {}

  void require_device_memory(const void* data, const char* what) override;
  void require_ready(const collective::Transfer& transfer) override;
  bool can_enqueue(const collective::Transfer& /*transfer*/) const override { return false; }
  void enqueue(const collective::Transfer& /*transfer*/) override {}
  bool mpi_can_move(bool blocking) const override;
  std::shared_ptr<void> host_memory(std::int64_t bytes) override;
  void copy(void* to, const void* from, std::int64_t bytes, void* stream) override;
  bool is_idle(void* stream) override;

 protected:
  const int device_ = current_device();

 private:
  bool aware_;
  std::mutex mutex_;
  std::multimap<std::int64_t, std::shared_ptr<void>> pinned_;  // By size.
};

/// Collective. Null in a build without NCCL.
inline std::unique_ptr<CudaLink> (*make_nccl_link)(MPI_Comm comm, bool aware) = nullptr;

}  // namespace repencil::core::gpu
