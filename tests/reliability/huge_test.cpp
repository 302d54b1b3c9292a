// More than 2^31 elements on one rank.
#include <sys/mman.h>

#include <numbers>

#include "mpi/support/checks.hpp"

namespace repencil::test {
namespace {

// Pages that are only read take no memory, and neither do modes that are dropped.
TEST(Huge, TheScaleOfACubeOf1536IsRight) {
  constexpr std::int64_t n = 1536;
  Fft<float> fft(MPI_COMM_SELF, {n, n, n}, {.norm = Norm::forward, .modes = {5, 5, 5}});
  const std::size_t bytes = sizeof(float) * n * n * n;
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  auto* const field = static_cast<float*>(memory);
  field[n * n * n - 1] = n * n * n;
  Array<std::complex<float>> spectrum = fft.make_spectrum();
  fft.forward(field, spectrum);
  munmap(memory, bytes);
  spectrum.each([&](const Index& cell, std::complex<float>& value) {
    double k = 0;
    for (const std::int64_t i : cell) k += static_cast<double>(i <= 2 ? i : i - 5);
    EXPECT_LT(std::abs(Value(value) - std::polar(1.0, 2 * std::numbers::pi * k / n)), 1e-5);
  });
}

TEST(Huge, BytesAreTransposedAndTheirGhostsFilled) {
  const Shape shape{46349, 46351};
  const Layout rows(shape, Box::whole(shape));
  const Layout columns(shape, Box::whole(shape), {.ghosts = {1, 1}, .order = {1, 0}});
  const auto value = [&](std::int64_t i, std::int64_t j) {
    return static_cast<char>(7 * i + 3 * j + (i >> 8) + 5 * (j >> 8));
  };
  Array<char> from(rows), to(columns);
  char* next = from.data();
  for (std::int64_t i = 0, m = shape[0], n = shape[1]; i < m; ++i) {
    for (std::int64_t j = 0; j < n; ++j) *next++ = value(i, j);
  }
  Redistribution<char>(MPI_COMM_SELF, rows, columns).forward(from, to);
  Halo<char>(MPI_COMM_SELF, columns, {{true}}).fill(to);
  std::int64_t wrong = 0;
  next = to.data();
  for (std::int64_t j = -1, m = shape[0], n = shape[1]; j <= n; ++j) {
    const std::int64_t column = (j + n) % n;
    for (std::int64_t i = -1; i <= m; ++i) wrong += *next++ != value(i < 0 ? m - 1 : i == m ? 0 : i, column);
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace repencil::test
