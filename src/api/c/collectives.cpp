// The C functions for communicators and collective calls.
#include <repencil/communicator.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "api/c/convert.hpp"
#include "base/text.hpp"

using namespace repencil;
using namespace repencil::core;
using namespace repencil::core::c;

static_assert(REPENCIL_EXSCAN == static_cast<int>(Collective::Verb::exscan));
static_assert(REPENCIL_CUSTOM == static_cast<int>(Reduction::custom));

struct repencil_comm {
  Communicator own;
  Device device = Device::cpu;
  void* stream = nullptr;
};

namespace {

constexpr const char* the_comm = "the communicator";

template <class Make>
repencil_status create(repencil_comm** result, Make make) {
  return guarded([&] {
    if (result != nullptr) *result = nullptr;
    Communicator comm = make();
    needed(result, "the pointer for the communicator");
    if (!comm.empty()) *result = new repencil_comm{std::move(comm)};
  });
}

Parts parts_of(const std::int64_t* counts, const std::int64_t* offsets, int ranks) {
  Parts parts;
  if (counts != nullptr) parts.counts.assign(counts, counts + ranks);
  if (offsets != nullptr) parts.offsets.assign(offsets, offsets + ranks);
  return parts;
}

}  // namespace

repencil_status repencil_comm_wrap(MPI_Comm mpi, repencil_comm** comm) {
  return create(comm, [&] { return Communicator::wrap(mpi); });
}

repencil_status repencil_comm_duplicate(const repencil_comm* comm, repencil_comm** result) {
  return create(result, [&] { return needed(comm, the_comm).own.duplicate(); });
}

repencil_status repencil_comm_split(const repencil_comm* comm, int colour, int key, repencil_comm** result) {
  return create(result, [&] { return needed(comm, the_comm).own.split(colour, key); });
}

repencil_status repencil_comm_split_by_node(const repencil_comm* comm, repencil_comm** result) {
  return create(result, [&] { return needed(comm, the_comm).own.split_by_node(); });
}

void repencil_comm_free(repencil_comm** comm) {
  if (comm != nullptr) delete std::exchange(*comm, nullptr);
}

MPI_Comm repencil_comm_handle(const repencil_comm* comm) { return comm ? comm->own.handle() : MPI_COMM_NULL; }
int repencil_comm_rank(const repencil_comm* comm) { return comm ? comm->own.rank() : -1; }
int repencil_comm_size(const repencil_comm* comm) { return comm ? comm->own.size() : 0; }

repencil_status repencil_comm_set_checks(repencil_comm* comm, int on) {
  return guarded([&] { needed(comm, the_comm).own.set_checks(on != 0); });
}

repencil_status repencil_comm_set_timeout(repencil_comm* comm, double seconds) {
  return guarded([&] { needed(comm, the_comm).own.set_timeout(seconds); });
}

repencil_status repencil_comm_set_device(repencil_comm* comm, repencil_device device, void* stream,
                                         const char* route) {
  static constexpr std::array<std::string_view, 4> routes{"auto", "nccl", "mpi", "staged"};
  return guarded([&] {
    require(device == REPENCIL_CPU || device == REPENCIL_CUDA, "the device is unknown");
    const std::size_t found = route != nullptr ? parse_name("the route", route, routes) : 0;
    needed(comm, the_comm).own.set_device_route(static_cast<DeviceRoute>(found));
    comm->device = static_cast<Device>(device);
    comm->stream = stream;
  });
}

repencil_status repencil_collective(const repencil_comm* comm, const repencil_call* call,
                                    repencil_request** request) {
  if (request != nullptr) *request = nullptr;
  return guarded([&] {
    const Communicator& own = needed(comm, the_comm).own;
    repencil_call given{};
    Parts in_parts;
    Parts out_parts;
    std::shared_ptr<std::vector<std::int64_t>> found;
    Collective erased{
        .in_parts = &in_parts, .out_parts = &out_parts, .device = comm->device, .stream = comm->stream};
    const std::optional<Error> fault = convert_alone([&] {
      given = sized(&needed(call, "the call"), "the call");
      erased.verb = static_cast<Collective::Verb>(given.verb);
      erased.root = given.root;
      if (given.verb != REPENCIL_BARRIER) erased.datatype = datatype_of(given.type);
      erased.operation = {static_cast<Reduction>(given.reduction), given.combine, given.context};
      erased.in = {.data = given.in, .count = given.in_count, .copy = given.copy_input != 0};
      erased.out = {given.out, given.out_count};
      in_parts = parts_of(given.in_counts, given.in_offsets, own.size());
      out_parts = parts_of(given.out_counts, given.out_offsets, own.size());
      if (given.found_counts != nullptr) found = std::make_shared<std::vector<std::int64_t>>();
      (given.verb == REPENCIL_SCATTERV ? in_parts : out_parts).found = found.get();
    });
    if (fault) {
      erased.fault = fault->what();
      erased.fault_code = fault->code();
    }
    if (request != nullptr) {
      *request = new repencil_request{own.start(erased, found), found, given.found_counts};
      return;
    }
    own.run(erased);
    if (found) std::ranges::copy(*found, given.found_counts);
  });
}

repencil_status repencil_barrier(const repencil_comm* comm) {
  const repencil_call call{sizeof call, REPENCIL_BARRIER};
  return repencil_collective(comm, &call, nullptr);
}

repencil_status repencil_broadcast(const repencil_comm* comm, repencil_type type, void* data, int64_t count,
                                   int root) {
  const repencil_call call{sizeof call, REPENCIL_BROADCAST, type, nullptr, 0, data, count, root};
  return repencil_collective(comm, &call, nullptr);
}

repencil_status repencil_allreduce(const repencil_comm* comm, repencil_type type, const void* in, void* out,
                                   int64_t count, repencil_reduction reduction) {
  repencil_call call{sizeof call, REPENCIL_ALLREDUCE, type, in, count, out, count};
  call.reduction = reduction;
  return repencil_collective(comm, &call, nullptr);
}
