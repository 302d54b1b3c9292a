// Lowers the FFT of a contiguous line to a lengthwise program.
#include <algorithm>
#include <span>
#include <utility>

#include "cpu/lowering.hpp"
#include "cpu/radices.hpp"
#include "geometry/box.hpp"

namespace repencil::core {
namespace {

using std::int64_t;

/// Where the vectors start that cover `count` entries. The last may overlap the one before it.
std::vector<int64_t> vector_starts(int64_t count, int64_t side) {
  std::vector<int64_t> starts;
  for (int64_t first = 0; first < count; first += side) starts.push_back(std::min(first, count - side));
  return starts;
}

}  // namespace

/// The first pass leaves as many shorter FFTs as its radix, and they are the lanes of the other
/// passes. The arithmetic is that of `run`, bit for bit.
LineProgram Lowering::run_lengthwise(const LinePlan& line_plan, int64_t inputs, int64_t outputs) {
  const int64_t n = line_plan.length;
  const int64_t side = kernels_.vector_entries;
  std::vector<int> radices = radices_of(n, kernels_);
  const int radix = radices[0];
  // The scratch line holds what the FFT reads and writes, and behind that the far side of a mix.
  const int64_t behind = round_up(n + side, cache_line / 8);
  const bool mixes_before = !line_plan.before.empty();
  const bool mixes_after = !line_plan.after.empty();
  program_.scratch_rows = LineProgram::unused_row + 1;
  program_.line_entries = behind + (mixes_before ? inputs : mixes_after ? outputs : 0);
  program_.row_entries = radix;
  program_.input = listed_end(inputs, mixes_before ? behind : 0);

  if (mixes_before) mirror(own_term_first(line_plan.before), n, behind, 0);
  open(radix, n / radix, line_plan.inverse, line_plan.scale);
  radices.erase(radices.begin());
  fft(radices, line_plan.inverse, 1);
  for (int64_t k = 0; k < n / radix; ++k)
    program_.rows[values_[k].written_at] = LineProgram::in_line(k * radix);
  program_.steps.back().in_place = false;
  if (mixes_after) {
    mirror(identity(side), side - 1, 0, n);  // Entry n repeats entry 0.
    mirror(line_plan.after, n, 0, behind);
  }

  program_.output = listed_end(outputs, mixes_after ? behind : 0);
  const LineProgram::Step& first = program_.steps.front();
  program_.input.cut_unit = side;
  program_.output.cut_unit = mixes_after ? side : radix;
  find_uses(program_.input, first.in, first.out);
  find_uses(program_.output, program_.steps.back().out, program_.output.position);
  program_.rows.shrink_to_fit();
  return std::move(program_);
}

/// An end of a lengthwise program, whose entries lie in the scratch line from `first` on.
LineProgram::End Lowering::listed_end(int64_t count, int64_t first) {
  LineProgram::End end{.count = count, .position = std::ssize(program_.rows), .walks = true};
  for (int64_t entry = 0; entry < count; ++entry)
    program_.rows.push_back(LineProgram::in_line(first + entry));
  return end;
}

void Lowering::find_uses(LineProgram::End& end, int64_t from, int64_t to) const {
  for (int64_t position = from; position < to; ++position) {
    const int64_t entry = program_.rows[end.position] - program_.rows[position];
    end.uses.push_back({position, entry});
    if (entry % end.cut_unit != 0) end.cut_unit = end.count;
  }
}

/// Adds a step from and to the vectors that start at those entries of the scratch line.
void Lowering::line_step(PassKernel kernel, const std::vector<int64_t>& in, const std::vector<int64_t>& out) {
  const int64_t start = std::ssize(program_.rows);
  program_.steps.push_back(
      {kernel, start, start + std::ssize(in), std::ssize(out), 0, 0, std::exchange(constants_, {})});
  for (const auto* entries : {&in, &out})
    std::ranges::transform(*entries, std::back_inserter(program_.rows), LineProgram::in_line);
  program_.work += std::ssize(out) * kernels_.vector_entries / program_.row_entries;
}

/// A mix whose entry k has terms of the entries k and n - k.
void Lowering::mirror(const Mix& mix, int64_t n, int64_t from, int64_t to) {
  const int64_t side = kernels_.vector_entries;
  std::vector<int64_t> in;
  std::vector<int64_t> out;
  for (const int64_t first : vector_starts(std::ssize(mix), side)) {
    in.insert(in.end(), {from + first, from + n - first - (side - 1)});
    out.push_back(to + first);
    for (int vector = 0; vector < 4; ++vector) {
      for (const auto& row : std::span(mix).subspan(first, side)) {
        for (const int i : vector % 2 == 0 ? std::array{0, 3} : std::array{1, 2})
          constant(row[vector / 2].matrix[i]);
      }
    }
  }
  line_step(kernels_.mirrored_mix, in, out);
}

/// The first pass of a lengthwise FFT. It leaves `part` rows of `radix` entries.
void Lowering::open(int radix, int64_t part, bool inverse, long double scale) {
  const int64_t side = kernels_.vector_entries;
  const std::vector<int64_t> starts = vector_starts(part, side);
  std::vector<int64_t> in;
  for (const int64_t first : starts) {
    for (int64_t k = 0; k < radix; ++k) {
      in.push_back(first + input_of(k, radix, inverse) * part);
      std::vector<Precise> factors;
      for (int64_t b = first; b < first + side; ++b)
        factors.push_back(scale * root_of_unity(inverse ? -k * b : k * b, radix * part));
      for (int i = 0; i < 2 * side; ++i) constant(factors[i / 2].real());
      for (int i = 0; i < 2 * side; ++i) constant((i % 2 == 0 ? -1 : 1) * factors[i / 2].imag());
    }
  }
  line_step(kernels_.openings[radix], in, {});
  program_.steps.back().count = std::ssize(starts);
  values_.resize(part);
  for (Value& value : values_) value.row = program_.scratch_rows++;
  for (const int64_t first : starts) {
    for (int64_t b = first; b < first + side; ++b) program_.rows.push_back(values_[b].row);
  }
  program_.work += std::ssize(values_);
}

bool suits_lengthwise(const AxisTransform& transform, const LineKernels& kernels, const Engine& engine) {
  const int64_t n = transform.kind == Kind::rfft ? transform.length / 2 : transform.length;
  if (!transform.is_full() || transform.is_half_of_split() || engine.serves(n)) return false;
  const std::vector<int> radices = radices_of(n, kernels);
  if (radices.size() < 2 || radices[0] > max_fixed_radix || kernels.openings[radices[0]] == nullptr)
    return false;
  const int64_t side = kernels.vector_entries;
  const int64_t part = n / radices[0];
  const int64_t computed = round_up(radices[0], side) * round_up(part, side);
  return part >= side && 2 * computed <= 3 * n;
}

}  // namespace repencil::core
