#include "cuda/steps.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <span>
#include <string_view>

#include "base/error.hpp"
#include "geometry/box.hpp"

namespace repencil::core::gpu {
namespace {

bool is_plain(const AxisTransform& transform) {
  return transform.kind == Kind::fft && transform.modes == transform.length;
}

Place clipped(const std::vector<Piece>& pieces, const Box& box, const Element& element) {
  Place place{box, element, {}};
  for (const Piece& piece : pieces) {
    const Box common = intersection(piece.box, box);
    if (!common.empty()) place.pieces.push_back(piece.within(common));
  }
  return place;
}

bool is_scratch(const Place& place) { return place.pieces[0].buffer < 0; }

/// Walks through a stage's transforms, and keeps track of where the data is.
class Walk {
 public:
  Walk(const Stage& stage, const Box& chunk, const Circumstances& circumstances)
      : stage_(stage), circumstances_(circumstances), at_(clipped(stage.sources, chunk, stage.element_in)) {
    Box result = chunk;
    for (const AxisTransform& transform : stage.transforms)
      result.upper[transform.axis] = transform.outputs();
    goal_ = clipped(stage.destinations, result, stage.element_out);
  }

  Steps steps() {
    const std::vector<AxisTransform>& transforms = stage_.transforms;
    const std::size_t turn = stage_.site ? stage_.site->after : transforms.size();
    const std::span all(transforms);
    const bool rides = stage_.site && turn > 0 && is_plain(all[turn - 1]) && fuses(all[turn - 1]) &&
                       circumstances_.form != on_values;
    sweep_all(all.first(turn - (rides ? 1 : 0)));
    if (rides) {
      const Sweep sweep = sweep_of(all[turn - 1], &all[turn] == &transforms.back());
      add(fused_launch(sweep, circumstances_, &*stage_.site, &all[turn]), sweep.to);
    } else if (stage_.site) {
      if (!is_scratch(at_) && !(at_goal_ && goal_serves_as_scratch()))
        copy(scratch(-1, at_.box, at_.element, stage_.order));
      steps_.list.emplace_back(operator_launch(at_, stage_.order, *stage_.site, circumstances_));
    }
    sweep_all(all.subspan(turn + (rides ? 1 : 0)));
    if (!at_goal_) copy(goal_);
    return std::move(steps_);
  }

 private:
  bool fuses(const AxisTransform& transform) const {
    return can_fuse(transform, at_.element, circumstances_);
  }

  /// Only the caller's output is sure to be in this GPU's memory.
  bool goal_serves_as_scratch() const {
    return goal_.pieces.size() == 1 && goal_.pieces[0].buffer == Schedule().output_buffer(0) &&
           circumstances_.alignment >= goal_.element.bytes;
  }

  int free_scratch() const { return at_.pieces[0].buffer == -1 ? -2 : -1; }

  void reserve(int buffer, std::int64_t bytes) {
    std::int64_t& reserved = steps_.scratch_bytes[scratch_index(buffer)];
    reserved = std::max(reserved, bytes);
  }

  static Place scratch(int buffer, const Box& box, const Element& element, const Index& order) {
    return {box, element, {{buffer, box, 0, dense_strides(box.shape(), order)}}};
  }

  /// Leads to the goal if it is the `last`, and else stays in place where it can.
  Sweep sweep_of(const AxisTransform& transform, bool last) const {
    Box box = at_.box;
    box.upper[transform.axis] = transform.outputs();
    Element element = at_.element;
    if (transform.kind == Kind::rfft)
      element = {transform.inverse ? element.bytes / 2 : element.bytes * 2, element.scalar,
                 !transform.inverse};
    const auto suits = [&](const Place& place) { return place.box == box && place.element == element; };
    const Place to = last || (goal_serves_as_scratch() && suits(goal_)) ? goal_
                     : is_scratch(at_) && suits(at_)                    ? at_
                                                     : scratch(free_scratch(), box, element, stage_.order);
    return {at_, to, transform, stage_.order};
  }

  void arrive(const Place& place) {
    at_ = place;
    at_goal_ = !is_scratch(place);
    if (!at_goal_) reserve(place.pieces[0].buffer, place.box.size() * place.element.bytes);
  }

  void add(std::variant<Launch, Batch> step, const Place& to) {
    steps_.list.push_back(std::move(step));
    arrive(to);
  }

  void copy(const Place& to, double scale = 1) {
    const Stage moves{.sources = at_.pieces, .destinations = to.pieces, .chunks = {at_.box}};
    add(std::move(copy_launches(moves_of(moves, 0), at_.element, false, scale, circumstances_)[0]), to);
  }

  void sweep_all(std::span<const AxisTransform> transforms) {
    for (std::size_t count = 1; !transforms.empty(); transforms = transforms.subspan(count)) {
      const auto for_cufft = [&](std::size_t i) { return is_plain(transforms[i]) && !fuses(transforms[i]); };
      count = 1;
      while (for_cufft(0) && count < std::min<std::size_t>(transforms.size(), 3) && for_cufft(count)) ++count;
      const bool last = &transforms[count - 1] == &stage_.transforms.back();
      Sweep sweep = sweep_of(transforms[0], last);
      if (for_cufft(0)) {
        run_cufft(transforms.first(count), sweep.to, last);
      } else if (fuses(transforms[0])) {
        add(fused_launch(sweep, circumstances_), sweep.to);
      } else {
        const int work = free_scratch();
        if (sweep.to.pieces[0].buffer == work) sweep.to.pieces[0].buffer = -3 - work;
        Sandwich parts = sandwich(sweep, work, circumstances_);
        reserve(work, parts.work_bytes);
        steps_.list.insert(steps_.list.end(), {std::move(parts.before), parts.batch});
        add(std::move(parts.after), sweep.to);
      }
    }
  }

  /// A place as cuFFT takes it: the transformed axes nest in the stage's order, and the others make one run.
  std::optional<Batch::Array> array_of(const Place& place, AxisSet transformed) const {
    if (place.pieces.size() > 1 || (!is_scratch(place) && circumstances_.alignment < place.element.bytes))
      return {};
    Batch::Array array{{}, 0, 0};
    Long inner = 0;  // The stride of the transformed axis before.
    Long next = 0;   // The stride that continues the run.
    for (int i = stage_.order.size() - 1; i >= 0; --i) {
      const Long extent = place.box.extent(stage_.order[i]);
      const Long stride = place.pieces[0].strides[stage_.order[i]];
      if (transformed[stage_.order[i]]) {
        if (inner > 0 && (stride % inner != 0 || stride < inner)) return {};
        if (inner > 0) array.embedding[0] = stride / inner;
        if (inner == 0) array.stride = stride;
        array.embedding.insert(array.embedding.begin(), extent);
        inner = stride;
      } else if (extent > 1) {
        if (next != 0 && stride != next) return {};
        if (next == 0) array.distance = stride;
        next = stride * extent;
      }
    }
    if (array.distance == 0) array.distance = inner * array.embedding[0];
    return array;
  }

  void run_cufft(std::span<const AxisTransform> transforms, Place to, bool last) {
    AxisSet transformed;
    for (const AxisTransform& transform : transforms) transformed.set(transform.axis);
    Index order = stage_.order;
    std::stable_partition(order.begin(), order.end(), [&](std::int64_t axis) { return !transformed[axis]; });
    if (!array_of(at_, transformed)) {
      const Place natural = scratch(free_scratch(), at_.box, at_.element, stage_.order);
      copy(array_of(natural, transformed) ? natural : scratch(free_scratch(), at_.box, at_.element, order));
    }
    const double scale = transforms.back().scale;
    if (is_scratch(at_) && (is_scratch(to) || scale != 1 || !array_of(to, transformed))) to = at_;
    if (!array_of(to, transformed)) to = scratch(free_scratch(), at_.box, at_.element, order);

    const Long bytes = at_.element.bytes;
    Batch batch{{bytes == 8, {}, at_.box.size(), *array_of(at_, transformed), *array_of(to, transformed)},
                transforms[0].inverse,
                at_.pieces[0].buffer,
                to.pieces[0].buffer,
                at_.pieces[0].offset * bytes,
                to.pieces[0].offset * bytes};
    for (const std::int64_t axis : order) {
      if (transformed[axis]) batch.layout.count /= batch.layout.lengths.emplace_back(at_.box.extent(axis));
    }
    add(batch, to);
    if (scale != 1) copy(last ? goal_ : to, scale);
  }

  const Stage& stage_;
  const Circumstances& circumstances_;
  Place at_;
  Place goal_;
  bool at_goal_ = false;
  Steps steps_;
};

bool mentions(std::string_view text, std::string_view word) {
  const auto is_letter = [&](std::size_t i) {
    return i < text.size() && (std::isalnum(static_cast<unsigned char>(text[i])) != 0 || text[i] == '_');
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//")) at = std::min(text.find('\n', at), text.size());
    if (rest.starts_with("/*")) at = std::min(text.find("*/", at + 2), text.size()) + 1;
    if (rest.starts_with(word) && !is_letter(at - 1) && !is_letter(at + word.size())) return true;
  }
  return false;
}

}  // namespace

Steps steps_of(const Stage& stage, std::size_t chunk, const Circumstances& circumstances) {
  if (stage.chunks[chunk].empty()) return {};
  if (!stage.only_moves()) return Walk(stage, stage.chunks[chunk], circumstances).steps();
  Steps steps;
  for (Launch& launch : copy_launches(moves_of(stage, chunk), stage.element_in, stage.add, 1, circumstances))
    steps.list.emplace_back(std::move(launch));
  return steps;
}

int alignment_of(const Stage& stage, std::byte* const* addresses) {
  if (stage.box.empty()) return 16;
  std::uintptr_t bits = 16;
  const auto include = [&](const Piece& piece) {
    bits |= reinterpret_cast<std::uintptr_t>(addresses[piece.buffer]);
  };
  std::for_each(stage.sources.begin(), stage.sources.end(), include);
  std::for_each(stage.destinations.begin(), stage.destinations.end(), include);
  if (stage.site) include(stage.site->multiplier);
  const int alignment = 1 << std::countr_zero(bits);
  const Element& element = stage.element_in;
  const std::int64_t needed =
      stage.only_moves() && !stage.add ? 1 : element.bytes / (element.complex ? 2 : 1);
  require(alignment >= needed, "an array in GPU memory must start at a multiple of {} bytes, not only of {}",
          needed, alignment);
  return alignment;
}

OperatorForm form_of(const Operator& op) {
  require(op.form != Operator::Form::function,
          "a function needs a CPU plan; give a GPU plan an expression or a multiplier");
  if (op.form != Operator::Form::expression)
    return op.form == Operator::Form::real_multiplier ? by_real : by_complex;
  require(op.expression != nullptr, "the expression is null");
  return mentions(op.expression, "values") ? on_values : on_value;
}

}  // namespace repencil::core::gpu
