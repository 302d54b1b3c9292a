#include "cpu/sum.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace repencil::core {
namespace {

/// Takes the sums of numbers of type T in type Wide. An element has one such number, or two if it is complex.
template <class T, class Wide>
class Summer {
 public:
  Summer(const Summation& sum, std::int64_t element_bytes)
      : sum_(sum), bytes_(element_bytes), parts_(element_bytes / number_bytes) {}

  void run(Addresses addresses, std::int64_t first, std::int64_t last) {
    const Summation::Loop& columns = sum_.kept[0];
    const bool along_rows =
        sum_.is_along_rows() && sum_.summed[0].from == 1 && sum_.summed[0].extent >= 2 * lanes;
    for (std::int64_t count = 0; first < last; first += count) {
      const std::byte* from = addresses[sum_.from_buffer] + sum_.from_offset * bytes_;
      std::byte* to = addresses[sum_.to_buffer] + sum_.to_offset * bytes_;
      std::int64_t rest = first;
      for (const Summation::Loop& loop : sum_.kept) {
        from += rest % loop.extent * loop.from * bytes_;
        to += rest % loop.extent * loop.to * bytes_;
        rest /= loop.extent;
      }
      // Columns that lie apart take a cache line each.
      const std::int64_t most = columns.from == 1 ? most_totals / parts_ : 64;
      count = std::min({last - first, columns.extent - first % columns.extent, most});
      std::fill_n(totals_.begin(), count * parts_, Wide{});
      for (std::int64_t i = 0; i < count && along_rows; ++i) add_rows(from + i * columns.from * bytes_, i);
      if (!along_rows) each_term(sum_.summed, from, [&](const std::byte* row) { add_columns(row, count); });
      for (std::int64_t i = 0; i < count; ++i) {
        for (std::int64_t part = 0; part < parts_; ++part) {
          const auto total = static_cast<T>(totals_[i * parts_ + part]);
          std::memcpy(to + i * columns.to * bytes_ + part * number_bytes, &total, number_bytes);
        }
      }
    }
  }

 private:
  static constexpr std::int64_t number_bytes = sizeof(T);
  static constexpr std::int64_t lanes = 8;
  static constexpr std::int64_t most_totals = 2048;

  static Wide load(const std::byte* row, std::int64_t i) {
    T number;
    std::memcpy(&number, row + i * number_bytes, number_bytes);
    return number;
  }

  template <class Visit>
  void each_term(std::span<const Summation::Loop> loops, const std::byte* from, const Visit& visit) const {
    if (loops.empty()) return visit(from);
    for (std::int64_t i = 0; i < loops.back().extent; ++i)
      each_term(loops.first(loops.size() - 1), from + i * loops.back().from * bytes_, visit);
  }

  /// Adds all terms of one sum. They lie in contiguous rows, which are added in independent lanes.
  void add_rows(const std::byte* from, std::int64_t column) {
    const std::int64_t length = sum_.summed[0].extent * parts_;
    each_term(std::span(sum_.summed).subspan(1), from, [&](const std::byte* row) {
      std::array<Wide, lanes> partial{};
      std::int64_t i = 0;
      for (; i + lanes <= length; i += lanes) {
#pragma GCC unroll 8
        for (int lane = 0; lane < lanes; ++lane) partial[lane] += load(row, i + lane);
      }
      std::array<Wide, 2> halves{};
#pragma GCC unroll 8
      for (int lane = 0; lane < lanes; ++lane) halves[lane % 2] += partial[lane];
      for (; i < length; ++i) halves[i % 2] += load(row, i);
      totals_[column * parts_] += halves[0];
      totals_[column * parts_ + parts_ - 1] += halves[1];
    });
  }

  /// Adds one term to each of `count` sums.
  void add_columns(const std::byte* row, std::int64_t count) {
    const std::int64_t stride = sum_.kept[0].from * parts_;
    const std::int64_t numbers = count * parts_;
    Wide* const totals = totals_.data();
    if (stride == parts_) {
#pragma omp simd
      for (std::int64_t i = 0; i < numbers; ++i) totals[i] += load(row, i);
      return;
    }
    for (std::int64_t part = 0; part < parts_; ++part) {
      for (std::int64_t i = 0; i < count; ++i) totals[i * parts_ + part] += load(row, i * stride + part);
    }
  }

  const Summation& sum_;
  const std::int64_t bytes_;
  const std::int64_t parts_;
  std::array<Wide, most_totals> totals_;
};

}  // namespace

void run_summation(const Summation& sum, const Datatype& element, Addresses addresses, std::int64_t first,
                   std::int64_t last) {
  const auto run = [&]<class T, class Wide>(T /*number*/, Wide /*total*/) {
    Summer<T, Wide>(sum, element.bytes).run(addresses, first, last);
  };
  if (is_floating(element)) return is_single(element) ? run(0.0F, 0.0) : run(0.0, 0.0);
  // Integers are added without their sign, so that they wrap round.
  if (number_bytes_of(element) == 1) return run(std::uint8_t{}, std::uint32_t{});
  if (number_bytes_of(element) == 2) return run(std::uint16_t{}, std::uint32_t{});
  if (number_bytes_of(element) == 4) return run(std::uint32_t{}, std::uint32_t{});
  run(std::uint64_t{}, std::uint64_t{});
}

}  // namespace repencil::core
