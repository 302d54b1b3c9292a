// Loads and stores the vectors of a row. Included once for each instruction set.
#if defined(REPENCIL_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef REPENCIL_ROWS_INL
#undef REPENCIL_ROWS_INL
#else
#define REPENCIL_ROWS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "cpu/butterflies-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace repencil::core::HWY_NAMESPACE {

inline constexpr std::int64_t vector_bytes = hn::MaxLanes(hn::ScalableTag<std::uint8_t>());

template <class T>
HWY_INLINE Vector<T> load(const std::byte* from) {
  return hn::LoadU(hn::ScalableTag<T>(), reinterpret_cast<const T*>(from));
}

template <class T>
HWY_INLINE void store(Vector<T> value, std::byte* to, bool stream) {
  const hn::ScalableTag<T> d;
  if (stream) return hn::Stream(value, d, reinterpret_cast<T*>(to));
  hn::StoreU(value, d, reinterpret_cast<T*>(to));
}

/// For runs of a few vectors up to a few pages, on which `memcpy` may use a string instruction that is
/// several times slower.
HWY_INLINE void copy_bytes(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if (bytes < vector_bytes) return void(std::memcpy(to, from, bytes));
  const std::int64_t last = bytes - vector_bytes;
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < bytes; at += vector_bytes)
    store<std::uint64_t>(load<std::uint64_t>(from + std::min(at, last)), to + std::min(at, last), false);
}

/// `bytes` are whole vectors.
HWY_INLINE void stream_vectors(std::byte* to, const std::byte* from, std::int64_t bytes) {
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < bytes; at += vector_bytes)
    store<std::uint64_t>(load<std::uint64_t>(from + at), to + at, true);
}

inline void stream_copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
  const std::int64_t head = std::min(bytes, bytes_to_line(to));
  const std::int64_t tail = head + (bytes - head) / cache_line * cache_line;
  if (head != 0) std::memcpy(to, from, head);
  stream_vectors(to + head, from + head, tail - head);
  if (tail != bytes) std::memcpy(to + tail, from + tail, bytes - tail);
}

template <class T>
inline constexpr bool takes_spacing = vector_bytes == 4 * sizeof(T) && sizeof(T) == 8;

/// Follows a Walk from one vector to the next.
template <class T, bool Spaced>
class Cursor {
 public:
  static constexpr bool is_spaced = Spaced;

  HWY_INLINE explicit Cursor(const Walk& walk, std::int64_t line = 0)
      : at_(walk.first + line * walk.step), last_(walk.last + line * walk.step), spacing_(walk.spacing) {}

  HWY_INLINE void advance() { at_ = std::min(at_ + (Spaced ? 2 * spacing_ : vector_bytes), last_); }

  HWY_INLINE Vector<T> read(const std::byte* row) const {
    if constexpr (Spaced) {
      const T* const low = reinterpret_cast<const T*>(row + at_);
      const T* const high = reinterpret_cast<const T*>(row + (at_ + spacing_));
      return hn::Combine(hn::ScalableTag<T>(), hn::LoadU(Halves(), high), hn::LoadU(Halves(), low));
    } else {
      return load<T>(row + at_);
    }
  }

  HWY_INLINE void write(Vector<T> value, std::byte* row, bool stream) const {
    if constexpr (Spaced) {
      hn::StoreU(hn::LowerHalf(Halves(), value), Halves(), reinterpret_cast<T*>(row + at_));
      hn::StoreU(hn::UpperHalf(Halves(), value), Halves(), reinterpret_cast<T*>(row + (at_ + spacing_)));
    } else {
      store<T>(value, row + at_, stream);
    }
  }

 private:
  using Halves = hn::Half<hn::ScalableTag<T>>;

  std::int64_t at_;
  std::int64_t last_;
  std::int64_t spacing_;
};

/// Runs `Step::run<In, Out>` with the cursors that the walks of the pass need.
template <class T, class Step>
void run_with_cursors(const Pass& pass) {
  using Adjacent = Cursor<T, false>;
  using Spaced = Cursor<T, takes_spacing<T>>;
  static constexpr PassKernel kernels[2][2] = {
      {Step::template run<Adjacent, Adjacent>, Step::template run<Adjacent, Spaced>},
      {Step::template run<Spaced, Adjacent>, Step::template run<Spaced, Spaced>}};
  kernels[pass.from.spacing != 0][pass.to.spacing != 0](pass);
}

/// A butterfly touches one vector in each of many rows. With vectors narrower than a cache line, that is slow
/// if its stores bypass the cache, and if the rows share a set of the level 1 cache.
inline constexpr bool buffers_rows = vector_bytes < cache_line;

/// Whether a butterfly has more rows in one set of the level 1 cache than the set holds.
HWY_INLINE bool collide(const Pass& pass, std::byte* const* rows, const Walk& walk) {
  constexpr int ways = 8;
  constexpr std::uintptr_t way_bytes = 4096;
  const auto address = [&](int k) { return reinterpret_cast<std::uintptr_t>(rows[k]); };
  return pass.radix > ways && pass.bytes > cache_line && pass.lines == 1 && walk.spacing == 0 &&
         (address(1) - address(0)) % way_bytes == 0;
}

/// Runs butterflies on one run of their rows at a time, which goes through a buffer where the rows `collide`
/// or are streamed.
class BufferedPass {
 public:
  BufferedPass(const Pass& pass, PassKernel kernel)
      : pass_(pass),
        kernel_(kernel),
        gathers_(collide(pass, pass.in, pass.from)),
        scatters_(pass.stream || collide(pass, pass.out, pass.to)),
        part_(pass) {
    for (int k = 0; k < pass.radix; ++k) held_[k] = buffer_[k] + cache_line;
    part_.count = 1;
    part_.stream = false;
  }

  void run() {
    for (std::int64_t first = 0; first < pass_.count * pass_.radix; first += pass_.radix) {
      for (std::int64_t done = 0; done < pass_.bytes; done += part_.bytes) {
        part_.bytes = pass_.bytes - done <= longest_run ? pass_.bytes - done : run_bytes;
        run_part(pass_.in + first, pass_.out + first, done);
      }
      part_.phase = part_.phase + 1 < pass_.period ? part_.phase + 1 : 0;
    }
  }

 private:
  static constexpr std::int64_t run_bytes = 8 * cache_line;
  static constexpr std::int64_t longest_run = run_bytes + 3 * cache_line;

  static Walk skipping(Walk walk, std::int64_t bytes) {
    walk.first += walk.spacing == 0 ? bytes : bytes / vector_bytes * 2 * walk.spacing;
    return walk;
  }

  /// That the run takes of a row whose lines are adjacent.
  std::int64_t bytes_of_run(const Walk& walk) const {
    return std::min(part_.bytes - vector_bytes, walk.last - walk.first) + vector_bytes;
  }

  bool stays_cached(const std::byte* row) const { return pass_.stream && pass_.cached.contains(row); }

  void run_part(std::byte* const* in, std::byte* const* out, std::int64_t done) {
    const Walk from = skipping(pass_.from, done);
    const Walk to = skipping(pass_.to, done);
    const std::int64_t loaded = bytes_of_run(from);
    const std::int64_t stored = bytes_of_run(to);
    // In one buffer, a last vector that overlaps would read what the one before it has written.
    const bool gathers = gathers_ && (!scatters_ || (loaded == part_.bytes && stored == part_.bytes));
    std::byte* targets[max_prime_radix];
    for (int k = 0; k < pass_.radix; ++k) {
      if (gathers) copy_bytes(held_[k], in[k] + from.first, loaded);
      targets[k] = stays_cached(out[k]) ? out[k] + to.first : held_[k];
    }
    part_.in = gathers ? held_ : in;
    part_.from = gathers ? Walk{0, loaded - vector_bytes} : from;
    part_.out = scatters_ ? targets : out;
    part_.to = scatters_ ? Walk{0, stored - vector_bytes} : to;
    kernel_(part_);
    for (int k = 0; scatters_ && k < pass_.radix; ++k) {
      if (targets[k] == held_[k]) store_run(out[k] + to.first, k, stored, done);
    }
  }

  /// Streams whole cache lines where it can: the start of a line waits in front of the buffer for the next
  /// run.
  void store_run(std::byte* to, int k, std::int64_t bytes, std::int64_t done) {
    if (!pass_.stream) return copy_bytes(to, held_[k], bytes);
    const std::int64_t skew = -bytes_to_line(to) & (cache_line - 1);
    const std::int64_t waited = done == 0 ? 0 : skew;
    const std::int64_t waiting = done + part_.bytes == pass_.bytes ? 0 : skew;
    stream_copy(to - waited, held_[k] - waited, waited + bytes - waiting);
    if (waiting != 0) std::memcpy(buffer_[k], buffer_[k] + run_bytes, cache_line);
  }

  alignas(cache_line) std::byte buffer_[max_prime_radix][cache_line + longest_run];
  std::byte* held_[max_prime_radix];
  const Pass& pass_;
  PassKernel kernel_;
  bool gathers_;
  bool scatters_;
  Pass part_;
};

/// Runs a kernel of butterflies, through a buffer if that is faster.
inline void run_butterflies(const Pass& pass, PassKernel kernel) {
  const bool is_buffered =
      buffers_rows && (pass.stream || collide(pass, pass.in, pass.from) || collide(pass, pass.out, pass.to));
  is_buffered ? BufferedPass(pass, kernel).run() : kernel(pass);
}

}  // namespace repencil::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
