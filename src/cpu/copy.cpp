#include "cpu/copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "geometry/box.hpp"

namespace repencil::core {
namespace {

using std::int64_t;

constexpr int64_t most_block_side = 256;

template <int Bytes>
void copy_each(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride, int64_t count,
               int64_t bytes) {
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * to_stride, from + i * from_stride, Bytes == 0 ? bytes : Bytes);
}

template <class T>
void add_each(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride, int64_t count,
              int64_t bytes) {
  for (int64_t i = 0; i < count; ++i, to += to_stride, from += from_stride) {
    for (int64_t at = 0; at < bytes; at += sizeof(T)) {
      T sum;
      T term;
      std::memcpy(&sum, to + at, sizeof sum);
      std::memcpy(&term, from + at, sizeof term);
      sum += term;
      std::memcpy(to + at, &sum, sizeof sum);
    }
  }
}

/// Integers are added without their sign, so that they wrap round.
auto adder_for(Number number) {
  switch (number) {
    case Number::int8:
      return add_each<std::uint8_t>;
    case Number::int16:
      return add_each<std::uint16_t>;
    case Number::int32:
      return add_each<std::uint32_t>;
    case Number::float32:
    case Number::complex64:
      return add_each<float>;
    case Number::float64:
    case Number::complex128:
      return add_each<double>;
    default:
      return add_each<std::uint64_t>;
  }
}

void copy_strided(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride, int64_t count,
                  int64_t bytes) {
  (bytes == 4    ? copy_each<4>
   : bytes == 8  ? copy_each<8>
   : bytes == 16 ? copy_each<16>
                 : copy_each<0>)(to, to_stride, from, from_stride, count, bytes);
}

}  // namespace

Copy::Copy(const Piece& from, const Piece& to, const Datatype& element, bool add, bool large,
           const Kernels& kernels)
    : kernels_(&kernels),
      element_(element),
      add_(add),
      large_(large),
      from_buffer_(from.buffer),
      to_buffer_(to.buffer),
      from_offset_(from.offset * element.bytes),
      to_offset_(to.offset * element.bytes) {
  const int64_t bytes = element.bytes;
  const auto first = dimensions_.begin();
  for (int axis = 0; axis < from.box.axes(); ++axis) {
    if (from.box.extent(axis) == 1) continue;
    const Dimension next{from.box.extent(axis), from.strides[axis] * bytes, to.strides[axis] * bytes};
    int at = count_++;
    for (; at > 0 && std::abs(dimensions_[at - 1].to) > std::abs(next.to); --at)
      dimensions_[at] = dimensions_[at - 1];
    dimensions_[at] = next;
  }
  for (int i = count_ - 1; i > 0; --i) {  // Merges axes that follow one another in both arrays.
    Dimension& inner = dimensions_[i - 1];
    if (dimensions_[i].from != inner.extent * inner.from || dimensions_[i].to != inner.extent * inner.to)
      continue;
    inner.extent *= dimensions_[i].extent;
    std::rotate(first + i, first + i + 1, first + count_);
    dimensions_[--count_] = {};
  }
  count_ = std::max(count_, 2);
  const auto contiguous =
      std::find_if(first + 1, first + count_, [&](auto& other) { return other.from == bytes; });
  transposes_ = !add && first->to == bytes && contiguous != first + count_;
  Dimension& columns = dimensions_[0];
  Dimension& rows = dimensions_[1];
  if (transposes_) {
    std::rotate(first + 1, contiguous, contiguous + 1);
    columns.block = std::clamp<int64_t>(512 / bytes, 1, most_block_side / 2);
    rows.block = std::clamp<int64_t>(2048 / bytes, 1, most_block_side);
  } else {
    constexpr int64_t block_bytes = 1 << 16;
    columns.block = std::clamp<int64_t>(block_bytes / bytes, 1, columns.extent);
    rows.block = std::max<int64_t>(block_bytes / (bytes * columns.block), 1);
  }
  for (int i = 0; i < count_; ++i) blocks_ *= divide_up(dimensions_[i].extent, dimensions_[i].block);
}

Copy::CopyBlock Copy::block_at(Addresses addresses, int64_t index) const {
  CopyBlock block{addresses[from_buffer_] + from_offset_, addresses[to_buffer_] + to_offset_, 0, 0};
  // A wider first block brings the others onto cache lines, which malloc does not.
  int64_t shift = transposes_ ? bytes_to_line(block.to) / element_.bytes : 0;
  for (int i = 0; i < count_; ++i, shift = 0) {
    const Dimension& dimension = dimensions_[i];
    const int64_t parts = divide_up(dimension.extent, dimension.block);
    const auto edge = [&](int64_t part) {
      return part == 0 ? 0 : std::min(part * dimension.block + shift, dimension.extent);
    };
    const int64_t start = edge(index % parts);
    const int64_t end = edge(index % parts + 1);
    index /= parts;
    block.from += start * dimension.from;
    block.to += start * dimension.to;
    if (i < 2) (i == 0 ? block.columns : block.rows) = end - start;
  }
  return block;
}

void Copy::copy_rows(const CopyBlock& block) const {
  const Dimension& columns = dimensions_[0];
  const Dimension& rows = dimensions_[1];
  const int64_t bytes = element_.bytes;
  const bool contiguous = columns.from == bytes && columns.to == bytes;
  const auto each = add_ ? adder_for(element_.number) : copy_strided;
  const int64_t row_bytes = block.columns * bytes;
  const bool streams = large_ && !add_ && row_bytes >= 4 * cache_line;
  if (contiguous && !streams) return each(block.to, rows.to, block.from, rows.from, block.rows, row_bytes);
  for (int64_t row = 0; row < block.rows; ++row) {
    std::byte* to = block.to + row * rows.to;
    const std::byte* from = block.from + row * rows.from;
    if (contiguous) {
      kernels_->stream_copy(to, from, row_bytes);
    } else {
      each(to, columns.to, from, columns.from, block.columns, bytes);
    }
  }
}

Ahead& Copy::fetch_during(const CopyBlock& block, const CopyBlock* next, Lookahead& lookahead) const {
  const int64_t bytes = element_.bytes;
  const int64_t from_stride = dimensions_[0].from;
  const int64_t to_stride = dimensions_[1].to;
  const bool stream = large_ && can_stream(block.to, to_stride, bytes);
  lookahead.skip_to(lookahead.listed());
  if (next != nullptr && large_) {
    lookahead.add(next->from, next->rows * bytes, next->columns, from_stride);
    if (!stream) lookahead.add(next->to, next->columns * bytes, next->rows, to_stride);
  }
  const int64_t vectors = block.columns * block.rows * bytes / kernels_->vector_bytes + 1;
  return lookahead.at_rate((lookahead.listed() - lookahead.fetched()) * Ahead::unit / vectors + 1);
}

void Copy::transpose(const CopyBlock& block, Ahead& ahead) const {
  const int64_t bytes = element_.bytes;
  const int64_t to_stride = dimensions_[1].to;
  const bool stream = large_ && can_stream(block.to, to_stride, bytes);
  std::array<std::byte*, most_block_side> in;
  std::array<std::byte*, most_block_side> out;
  for (int64_t i = 0; i < block.columns; ++i) in[i] = block.from + i * dimensions_[0].from;
  for (int64_t j = 0; j < block.rows; ++j) out[j] = block.to + j * to_stride;
  kernels_->transpose({in.data(), out.data(), block.columns, block.rows, bytes, stream, &ahead});
}

int64_t Copy::work() const {
  int64_t bytes = element_.bytes;
  for (int i = 0; i < count_; ++i) bytes *= dimensions_[i].extent;
  return bytes / kernels_->vector_bytes;
}

void Copy::look_ahead(Addresses addresses, Lookahead& lookahead) const {
  const Dimension& inner = dimensions_[transposes_ ? 1 : 0];
  const Dimension& outer = dimensions_[transposes_ ? 0 : 1];
  for (int64_t index = 0; index < blocks_ && inner.from == element_.bytes; ++index) {
    const CopyBlock block = block_at(addresses, index);
    const auto [length, count] =
        transposes_ ? std::pair(block.rows, block.columns) : std::pair(block.columns, block.rows);
    lookahead.add(block.from, length * element_.bytes, count, outer.from);
  }
}

void Copy::run(Addresses addresses, Ahead& ahead) const {
  for (int64_t index = 0; index < blocks_; ++index) {
    const CopyBlock block = block_at(addresses, index);
    if (transposes_) transpose(block, ahead);
    for (int64_t row = 0; row < block.rows && !transposes_; ++row) {
      ahead.fetch(block.columns * element_.bytes / kernels_->vector_bytes);
      copy_rows(
          {block.from + row * dimensions_[1].from, block.to + row * dimensions_[1].to, block.columns, 1});
    }
  }
}

void Copy::run(Addresses addresses, int64_t first, int64_t last) const {
  Lookahead lookahead;
  CopyBlock next = block_at(addresses, first);
  for (int64_t index = first; index < last; ++index) {
    const CopyBlock block = next;
    if (index + 1 < last) next = block_at(addresses, index + 1);
    if (transposes_) {
      transpose(block, fetch_during(block, index + 1 < last ? &next : nullptr, lookahead));
    } else {
      copy_rows(block);
    }
  }
}

}  // namespace repencil::core
