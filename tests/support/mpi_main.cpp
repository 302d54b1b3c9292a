// Runs GoogleTest on every rank: rank 0 reports, the others print only their failures.
#include <gtest/gtest.h>
#include <mpi.h>

#include <cstdlib>
#include <iostream>

namespace {

class FailurePrinter : public testing::EmptyTestEventListener {
 public:
  explicit FailurePrinter(int rank) : rank_(rank) {}

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.failed()) std::cerr << "[rank " << rank_ << "] " << result << '\n';
  }

 private:
  int rank_;
};

}  // namespace

int main(int argc, char** argv) {
  int level = 0;
  int rank = 0;
  const int wanted = std::getenv("TEST_THREAD_MULTIPLE") != nullptr ? MPI_THREAD_MULTIPLE
                     : std::getenv("TEST_BACKEND") != nullptr
                         ? MPI_THREAD_SERIALIZED  // Some GPU tests change threads.
                         : MPI_THREAD_FUNNELED;
  MPI_Init_thread(&argc, &argv, wanted, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  if (rank != 0) {
    delete tests.listeners().Release(tests.listeners().default_result_printer());
    tests.listeners().Append(new FailurePrinter(rank));
  }
  int counts[2] = {RUN_ALL_TESTS(), tests.successful_test_count()};
  MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  MPI_Finalize();
  constexpr int skipped = 77;
  if (counts[0] != 0) return 1;
  if (tests.test_to_run_count() == 0) {
    if (rank == 0) std::cerr << "The filter matches no test.\n";
    return 1;
  }
  return counts[1] == 0 ? skipped : 0;
}
