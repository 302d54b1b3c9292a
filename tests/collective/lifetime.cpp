// Programs that start and stop MPI through the guard. Each prints "passed" on rank 0 if all went as it
// should.
#include <repencil/communicator.hpp>
#include <repencil/mpi_guard.hpp>

#include <cstdio>
#include <string_view>

namespace rp = repencil;

namespace {

template <class Call>
bool is_misuse(Call call) {
  try {
    call();
  } catch (const rp::Error& error) {
    return error.code() == rp::ErrorCode::misuse;
  }
  return false;
}

bool has_stopped() {
  int stopped = 0;
  MPI_Finalized(&stopped);
  return stopped != 0;
}

bool outliving_mpi(rp::Communicator& comm) {
  bool right = is_misuse([] { rp::Communicator::world(); });
  rp::Future<int> total;
  {
    const rp::MpiGuard guard(rp::ThreadLevel::serialized);
    comm = rp::Communicator::world().duplicate();
    total = comm.start().allreduce(1, [](int a, int b) { return a + b; });
    comm.start().barrier().wait();
    right = right && guard.started_mpi() && guard.thread_level() >= rp::ThreadLevel::serialized;
  }
  return right && has_stopped() && is_misuse([&] { comm.barrier(); }) && is_misuse([] { rp::MpiGuard(); });
}

bool throwing(rp::Communicator& comm) {
  try {
    const rp::MpiGuard guard;
    comm = rp::Communicator::world();
    comm.gather(1, -1);
  } catch (const rp::Error&) {
    return has_stopped();
  }
  return false;
}

bool throwing_alone(rp::Communicator& comm) {
  try {
    const rp::MpiGuard guard;
    comm = rp::Communicator::world();
    if (comm.rank() == 0) throw std::runtime_error("alone");
    comm.barrier();
  } catch (const std::runtime_error&) {
    return !has_stopped();
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  rp::Communicator comm;
  const bool right = name == "throwing"         ? throwing(comm)
                     : name == "throwing-alone" ? throwing_alone(comm)
                                                : outliving_mpi(comm);
  if (right && comm.rank() == 0) std::puts("passed");
  return right ? 0 : 1;
}
