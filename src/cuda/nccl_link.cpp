// Puts collective calls on the caller's stream with NCCL.
#include "cuda/link.hpp"
#include "cuda/nccl.hpp"
#include "cuda/runtime.hpp"

namespace repencil::core::gpu {
namespace {

using collective::Transfer;
using collective::Verb;

std::optional<ncclDataType_t> type_of(Number number) {
  static const std::map<Number, ncclDataType_t> types{
      {Number::int8, ncclInt8},         {Number::uint8, ncclUint8},     {Number::int32, ncclInt32},
      {Number::uint32, ncclUint32},     {Number::int64, ncclInt64},     {Number::uint64, ncclUint64},
      {Number::float32, ncclFloat32},   {Number::float64, ncclFloat64}, {Number::complex64, ncclFloat32},
      {Number::complex128, ncclFloat64}};
  const auto found = types.find(number);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

class NcclLink final : public CudaLink {
 public:
  NcclLink(MPI_Comm comm, bool aware) : CudaLink(aware), comm_(NcclCommunicator::make(comm)) {}

  bool can_enqueue(const Transfer& transfer) const override {
    if (!collective::is_reduction(transfer.verb)) return true;
    const Number number = transfer.datatype.number;
    // NCCL's least and greatest of floating-point numbers treat NaN differently from ours.
    const Reduction last = number >= Number::complex64 ? Reduction::sum
                           : number >= Number::float32 ? Reduction::product
                                                       : Reduction::max;
    return transfer.verb <= Verb::allreduce && type_of(number) && transfer.operation.reduction <= last;
  }

  void enqueue(const Transfer& transfer) override {
    const DeviceScope scope(device_);
    auto* stream = static_cast<cudaStream_t>(transfer.stream);
    const char* in = transfer.in;
    std::shared_ptr<void> aside;
    if (transfer.overlaps()) {
      void* memory = nullptr;
      check(cudaMallocAsync(&memory, transfer.in_bytes, stream), "cudaMallocAsync");
      aside.reset(memory, [stream](void* owned) { cudaFreeAsync(owned, stream); });
      copy(memory, in, transfer.in_bytes, stream);
      in = static_cast<char*>(memory);
    }
    comm_->use([&](ncclComm_t comm) {
      collective::is_reduction(transfer.verb) ? reduce(transfer, in, comm, stream)
                                              : move(transfer, in, comm, stream);
    });
  }

 private:
  static void reduce(const Transfer& transfer, const char* in, ncclComm_t comm, cudaStream_t stream) {
    const std::size_t count = transfer.count * (transfer.datatype.number >= Number::complex64 ? 2 : 1);
    const ncclDataType_t type = *type_of(transfer.datatype.number);
    const ncclRedOp_t op =
        std::array{ncclSum, ncclProd, ncclMin, ncclMax}[static_cast<int>(transfer.operation.reduction)];
    check(transfer.verb == Verb::reduce
              ? nccl().ncclReduce(in, transfer.out, count, type, op, transfer.root, comm, stream)
              : nccl().ncclAllReduce(in, transfer.out, count, type, op, comm, stream),
          "a reduction");
  }

  void move(const Transfer& transfer, const char* in, ncclComm_t comm, cudaStream_t stream) {
    const std::size_t bytes = transfer.count * transfer.datatype.bytes;
    if (transfer.verb == Verb::allgather)
      return check(nccl().ncclAllGather(in, transfer.out, bytes, ncclChar, comm, stream), "ncclAllGather");
    if (transfer.verb == Verb::broadcast) {
      void* data = transfer.sends() ? const_cast<char*>(in) : transfer.out;
      return check(nccl().ncclBroadcast(data, data, bytes, ncclChar, transfer.root, comm, stream),
                   "ncclBroadcast");
    }
    in_group([&] {
      for (int peer = 0; peer < transfer.ranks; ++peer) {
        const collective::ByteRange sent = transfer.sent(peer);
        const collective::ByteRange received = transfer.received(peer);
        const char* from = in + sent.offset;
        char* to = transfer.out + received.offset;
        if (peer == transfer.rank) {
          if (received.bytes > 0 && from != to) copy(to, from, received.bytes, stream);
          continue;
        }
        if (sent.bytes > 0)
          check(nccl().ncclSend(from, sent.bytes, ncclChar, peer, comm, stream), "ncclSend");
        if (received.bytes > 0)
          check(nccl().ncclRecv(to, received.bytes, ncclChar, peer, comm, stream), "ncclRecv");
      }
    });
  }

  std::shared_ptr<NcclCommunicator> comm_;
};

std::unique_ptr<CudaLink> make(MPI_Comm comm, bool aware) { return std::make_unique<NcclLink>(comm, aware); }

const bool nccl_link_registered = (make_nccl_link = make) != nullptr;

}  // namespace
}  // namespace repencil::core::gpu
