// Counts and offsets past 2^31, for real. It takes about 9 GiB on each of two ranks.
#include <gtest/gtest.h>

#include <repencil/communicator.hpp>

#include <algorithm>
#include <span>

namespace repencil {
namespace {

using Bytes = std::vector<std::uint8_t>;
using View = std::span<std::uint8_t>;
constexpr std::int64_t many = (std::int64_t{1} << 31) + 1001;

/// Its period does not divide 2^32, so a part that lands in the wrong place shows.
Bytes pattern(std::int64_t size, int seed) {
  Bytes bytes(size);
  for (std::int64_t i = 0; i < 251; ++i) bytes[i] = (i + seed) % 251;
  for (std::int64_t done = 251; done < size; done *= 2) {
    std::copy_n(bytes.begin(), std::min(done, size - done), bytes.begin() + done);
  }
  return bytes;
}

class Huge : public testing::Test {
 protected:
  static bool holds(View bytes, int seed) {
    return std::ranges::equal(bytes, pattern(std::ssize(bytes), seed));
  }

  Communicator comm = Communicator::world();
  const int rank = comm.rank();
  Bytes mine = pattern(many, rank);
};

TEST_F(Huge, Broadcast) {
  comm.broadcast(mine, 1);
  EXPECT_TRUE(holds(mine, 1));
}

TEST_F(Huge, AllgatherThenScatter) {
  Bytes all = comm.allgather(mine);
  EXPECT_TRUE(holds(View(all).first(many), 0) && holds(View(all).last(many), 1));
  std::ranges::fill(mine, 0);
  comm.start().scatter(all, mine, 1).wait();
  EXPECT_TRUE(holds(mine, rank));
}

TEST_F(Huge, UnevenParts) {
  // Rank 1's small part lies past the offset 2^31.
  Bytes all = comm.allgatherv(View(mine).first(rank == 0 ? many : 500));
  ASSERT_EQ(std::ssize(all), many + 500);
  EXPECT_TRUE(holds(View(all).first(many), 0) && holds(View(all).last(500), 1));
  mine = comm.alltoallv(all, {{rank == 0 ? 0 : many, rank == 0 ? many + 500 : 500}});
  ASSERT_EQ(std::ssize(mine), rank == 0 ? many : many + 1000);
  EXPECT_TRUE(holds(View(mine).first(many), 0) && (rank == 0 || holds(View(mine).last(500), 1)));
}

TEST_F(Huge, Allreduce) {
  comm.allreduce(mine, mine, bit_xor);
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < many; ++i) wrong += mine[i] != (i % 251 ^ (i + 1) % 251) ? 1 : 0;
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace repencil
