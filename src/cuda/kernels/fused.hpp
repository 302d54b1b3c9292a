// One sweep over memory for one axis: a block loads a tile of lines, transforms it by Stockham's algorithm in
// registers and shared memory, perhaps applies the operator and transforms back, and stores to the pieces.
#pragma once

#include "cuda/kernels/butterflies.hpp"
#include "cuda/kernels/operator.hpp"

namespace repencil::core::gpu {

template <class Real>
class FusedThread {
  using Value = Complex<Real>;

 public:
  REPENCIL_INLINE explicit FusedThread(const Call& call) : call_(call) {}

  REPENCIL_INLINE void run() {
    load();
    run_passes<0>();
  }

 private:
  /// The threads that share a line.
  static REPENCIL_INLINE unsigned team() { return spec.threads / spec.lines; }

  /// An inverse transform is a forward one with the halves of each value swapped before and after.
  static REPENCIL_INLINE Value swapped(Value z, bool swap) { return swap ? Value(z.im, z.re) : z; }

  /// Threads change lines whenever the tile is in shared memory, so that both loads and stores coalesce.
  REPENCIL_INLINE void take_seat(bool across) {
    line_ = across ? call_.thread % spec.lines : call_.thread / team();
    seat_ = across ? call_.thread / spec.lines : call_.thread % team();
  }

  REPENCIL_INLINE Long number() const { return static_cast<Long>(call_.block) * spec.lines + line_; }

  /// The spare lines of the last tile repeat its last line, and are not stored.
  REPENCIL_INLINE Cell cell() const {
    return {call_, number() < call_.arguments.count ? number() : call_.arguments.count - 1};
  }

  REPENCIL_INLINE Value& shared(unsigned point) const {
    return reinterpret_cast<Value*>(call_.shared)[line_ * spec.pitch + point + point / spec.gap];
  }

  /// Calls `visit(turn, item)` for this thread's share of `count` items.
  template <class Visit>
  REPENCIL_INLINE void share(unsigned count, Visit visit) const {
#pragma unroll
    for (unsigned turn = 0; turn < (count + team() - 1) / team(); ++turn) {
      const unsigned item = turn * team() + seat_;
      if ((turn + 1) * team() <= count || item < count) visit(turn, item);
    }
  }

  /// Calls `visit(value, point)` for the inputs of this thread's butterflies, or else for their outputs.
  template <int pass, bool outputs, class Visit>
  REPENCIL_INLINE void each_value(Visit visit) {
    share(spec.length / spec.radices[pass], [&](unsigned turn, unsigned item) {
      const unsigned radix = spec.radices[pass];
      const unsigned span = outputs ? spec.spans[pass] : spec.length / radix;
      const unsigned first = outputs ? item / span * span * radix + item % span : item;
#pragma unroll
      for (unsigned leg = 0; leg < radix; ++leg) visit(values_[turn * radix + leg], first + leg * span);
    });
  }

  REPENCIL_INLINE void load() {
    take_seat(spec.sides[source].across);
    const Cell place = cell();
    const Line<Real, source> in(call_, place);
    if (spec.sides[source].terms > 0) {
      share(spec.sides[source].entries, [&](unsigned, unsigned entry) { shared(entry) = in.load(entry); });
      __syncthreads();
    }
    each_value<0, false>([&](Value& value, unsigned point) {
      const auto read = [&](int entry) { return shared(entry); };
      value = swapped(spec.sides[source].terms > 0 ? in.mixed(point, read) : in.load(point), spec.inverse);
    });
  }

  template <int pass, int radix = max_values>
  static REPENCIL_INLINE void run_butterfly(Value* values) {
    if (spec.radices[pass] == radix) return butterfly<radix>(values);
    if constexpr (radix > 2) run_butterfly<pass, radix - 1>(values);
  }

  template <int pass>
  REPENCIL_INLINE void publish() {
    const bool untouched = spec.sides[source].terms == 0 && (pass == 0 || spec.length == spec.radices[0]);
    if (!untouched) __syncthreads();
    each_value<pass, true>([&](Value& value, unsigned point) { shared(point) = value; });
    __syncthreads();
    take_seat(spec.sides[destination].across);
  }

  template <int pass>
  REPENCIL_INLINE void run_passes() {
    share(spec.length / spec.radices[pass], [&](unsigned turn, unsigned item) {
      const unsigned span = spec.spans[pass];
      const Value* twiddles =
          call_.table<Value>(call_.arguments.twiddles) + spec.twiddles[pass] + item % span;
      Value* legs = values_ + turn * spec.radices[pass];
#pragma unroll
      for (int leg = 1; leg < spec.radices[pass]; ++leg) {
        if (span > 1) legs[leg] *= twiddles[(leg - 1) * span];
      }
      run_butterfly<pass>(legs);
    });
    if (pass + 1 >= spec.passes) return store<pass>();
    if constexpr (pass + 1 < max_passes) {
      if (pass + 1 == spec.turn) {
        // The way back starts with the same radix, so each thread holds the values that it needs.
        const Cell place = cell();
        each_value<pass, false>([&](Value& value, unsigned point) {
          value = swapped(value, spec.inverse) * static_cast<Real>(call_.arguments.turn_scale);
          operate<Real>(call_, place, point, value);
          value = swapped(value, !spec.inverse);
        });
      } else {
        publish<pass>();
        each_value<pass + 1, false>([&](Value& value, unsigned point) { value = shared(point); });
      }
      run_passes<pass + 1>();
    }
  }

  template <int pass>
  REPENCIL_INLINE void store() {
    const bool permutes = spec.sides[destination].terms > 0 || spec.sides[destination].pairing != unpaired;
    each_value<pass, false>([&](Value& value, unsigned) {
      value = swapped(value, (spec.inverse != 0) != (spec.turn > 0));
      if (spec.scales) value *= static_cast<Real>(call_.arguments.scale);
    });
    if (permutes) publish<pass>();
    if (number() >= call_.arguments.count) return;
    const Cell place = cell();
    const Line<Real, destination> out(call_, place);
    if (permutes) {
      share(spec.sides[destination].entries,
            [&](unsigned, unsigned entry) { out.store(entry, [&](int point) { return shared(point); }); });
    } else {
      each_value<pass, false>(
          [&](Value& value, unsigned point) { out.store(point, [&](int) { return value; }); });
    }
  }

  const Call& call_;
  unsigned line_ = 0;
  unsigned seat_ = 0;
  Value values_[max_values];
};

}  // namespace repencil::core::gpu
