// All-to-all calls among the ranks that really exchange.
#pragma once

#include <memory>
#include <vector>

#include "transport/handles.hpp"
#include "transport/transport.hpp"

namespace repencil::core {

/// The ranks that are linked, directly or not, by a transport's messages in one exchange.
struct Subcommunicator {
  Communicator comm;         ///< Without checks.
  std::vector<int> members;  ///< Their ranks in the plan, ascending.

  int place_of(int rank) const;
};

/// Collective. By exchange; null where this rank has no message. Exchanges with equal subcommunicators share
/// them.
std::vector<std::shared_ptr<const Subcommunicator>> subcommunicators_of(const Setup& setup);

/// One all-to-all that can be started again and again.
class AlltoallRequest {
 public:
  enum class Form {
    equal,    ///< MPI_Alltoall, with `counts[0]` bytes for each rank.
    counted,  ///< MPI_Alltoallv, in bytes.
    typed,    ///< MPI_Alltoallw, with the offsets inside the types, where they may pass 2^31.
  };

  /// What a rank sends or receives, by place in the subcommunicator. The two ends' bases must differ, since
  /// some MPIs take equal ones for MPI_IN_PLACE.
  struct End {
    explicit End(std::size_t ranks) : counts(ranks), offsets(ranks), handles(ranks, MPI_BYTE), types(ranks) {}
    void set(int place, Type type);

    std::byte* base = nullptr;
    std::vector<int> counts;
    std::vector<int> offsets;
    std::vector<MPI_Datatype> handles;
    std::vector<Type> types;
  };

  /// Describes one chunk of the messages that a transport serves, as they lie in their buffers.
  AlltoallRequest(const Setup& setup, const Exchange& exchange, int chunk,
                  std::shared_ptr<const Subcommunicator> subcomm, Form form);
  AlltoallRequest(const AlltoallRequest&) = delete;
  ~AlltoallRequest();

  /// Collective over the subcommunicator. Lets MPI prepare the call, if it can; the ends must not change
  /// afterwards.
  void persist();
  void start();
  bool test();

  End out;
  End in;

 private:
  template <class Equal, class Counted, class Typed, class... Info>
  void call(Equal equal, Counted counted, Typed typed, Info... info);

  std::shared_ptr<const Subcommunicator> subcomm_;
  Form form_;
  MPI_Request request_ = MPI_REQUEST_NULL;
  bool persistent_ = false;
};

}  // namespace repencil::core
