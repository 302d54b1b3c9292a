// NVSHMEM's one group of ranks, and its heap. It runs until the process ends, so each test is a job of its
// own.
#include "gpu/support.hpp"
#include "stand_in/setting.hpp"

namespace repencil::test {
namespace {

using Nvshmem = OnGpu;
using stand_in::Setting;
using stand_in::Settings;

constexpr std::int64_t mebibyte = 1 << 20;

Plan plan_on(MPI_Comm comm) { return {comm, FftCase{{8, 8}}.problem(), with({{"transport", "nvshmem"}})}; }

TEST_F(Nvshmem, AnotherGroupIsRefusedThoughEachRankKeepsItsNumber) {
  ASSERT_EQ(world_size(), 4);
  const Communicator world = Communicator::world();
  const int rank = world_rank();
  plan_on(world.split(rank / 2, rank % 2)).close();
  expect_error([&] { plan_on(world.split(rank == 0 || rank == 3 ? 0 : 1, rank % 2)); },
               {"one group of ranks"});
  plan_on(world.split(rank / 2, rank % 2)).close();
}

TEST_F(Nvshmem, TheHeapGrowsOnlyWhereAllRanksHaveRoomForAWholeStep) {
  const auto leave_free = [](std::int64_t bytes) {
    return Setting(&Settings::device_bytes, is_last() ? stand_in::holdings().device_bytes + bytes
                                                      : stand_in::settings().device_bytes.load());
  };
  {
    const Setting full = leave_free(100 * mebibyte);
    expect_error([] { plan_on(MPI_COMM_WORLD); }, {last_rank(), "512.0 MiB"});
  }
  Plan plan = plan_on(MPI_COMM_WORLD);
  {
    const Setting full = leave_free(700 * mebibyte);
    const std::int64_t before = stand_in::holdings().device_bytes;
    void* const array = plan.allocate(600 * mebibyte);  // It falls back to cudaMalloc.
    EXPECT_EQ(stand_in::holdings().device_bytes - before, 600 * mebibyte);
    plan.deallocate(array);
  }
  const Setting full = leave_free(mebibyte);
  for (int turn = 0; turn < 3; ++turn) {  // These fit in the heap as it is, once the others are freed.
    void* const arrays[] = {plan.allocate(20 * mebibyte), plan.allocate((20 + turn) * mebibyte)};
    for (void* array : arrays) plan.deallocate(array);
  }
  check_fft(plan, {{8, 8}});
}

TEST_F(Nvshmem, TheTunerTriesItOnlyIfItIsNamed) {
  const auto tried = [](const char* transports) {
    const Options tuned =
        with({{"effort", "measure"}, {"tune_iterations", "1"}, {"tune_transports", transports}});
    const std::vector<Trial> trials =
        FftCase{.shape = {8, 8}, .options = tuned}.plan().report().tuning.trials;
    return std::ranges::any_of(
        trials, [](const Trial& trial) { return trial.choice.find("nvshmem") != trial.choice.npos; });
  };
  EXPECT_FALSE(tried("auto"));
  EXPECT_LT(stand_in::holdings().device_bytes, 512 * mebibyte);
  EXPECT_TRUE(tried("p2p,nvshmem"));
}

}  // namespace
}  // namespace repencil::test
