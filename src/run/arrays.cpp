#include "run/arrays.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {

void check_buffer(const char* what, const Buffer& buffer, const Layout& layout) {
  if (layout.box().empty()) return;
  require(buffer.data != nullptr, "{} is null, but this rank owns box {}", what, layout.box());
  if (const Layout* own = buffer.layout) {
    require(
        own->box() == layout.box() && own->ghosts() == layout.ghosts() && own->strides() == layout.strides(),
        "{} has the layout of box {}, ghosts {} and strides {}, but the plan's has box {}, ghosts {} and "
        "strides {}",
        what, own->box(), own->ghosts(), own->strides(), layout.box(), layout.ghosts(), layout.strides());
  }
  require(buffer.size < 0 || buffer.size >= layout.size(), "{} holds {} elements, but its layout needs {}",
          what, buffer.size, layout.size());
}

void raise_faults(const Buffers& first, const Buffers& second) {
  for (const Buffers* list : {&first, &second}) {
    for (std::size_t i = 0; i < list->size(); ++i) raise_fault((*list)[i].fault, (*list)[i].fault_code);
  }
}

ArrayCheck::ArrayCheck(const Job& job, const Schedule& schedule, Executor& executor)
    : job_(job), schedule_(schedule), executor_(executor) {
  extents_.reserve(2 * job.fields);
}

void ArrayCheck::add(bool output, const Buffers& buffers, const Layout& layout, const Datatype& element) {
  const char* what = job_.type == Job::Type::halo ? "the array" : output ? "the output" : "the input";
  const std::int64_t fields = std::ssize(buffers);
  require(fields > 0, "{} has no fields", what);
  require(fields == job_.fields || (job_.type == Job::Type::fft && fields < job_.fields),
          "{} has {} fields, but the plan has {}", what, fields, job_.fields);
  if (layout.box().empty()) return;
  for (int field = 0; field < fields; ++field) {
    const Buffer buffer = buffers[field];
    check_buffer(what, buffer, layout);
    executor_.check_array(what, buffer.data);
    const auto* begin = static_cast<const std::byte*>(buffer.data);
    const bool interleaved = layout.strides()[layout.order().back()] > 1;
    const std::int64_t span = span_of(layout.ghosted_box().shape(), layout.strides());
    extents_.push_back({begin, begin + span * element.bytes, field, output, interleaved});
  }
}

bool ArrayCheck::operator()(Operation operation, const Buffers& in, const Buffers& out) {
  extents_.clear();
  raise_faults(in, out);
  const auto add_side = [&](bool output, const Buffers& buffers, bool spectrum) {
    add(output, buffers, spectrum ? schedule_.output : schedule_.input,
        spectrum ? job_.output_element : job_.input_element);
  };
  add_side(false, in, operation == Operation::backward || operation == Operation::product);
  add_side(true, out, operation == Operation::forward || operation == Operation::product);

  std::sort(extents_.begin(), extents_.end(), [](auto& a, auto& b) { return std::less()(a.begin, b.begin); });
  bool in_place = false;
  for (auto a = extents_.begin(); a != extents_.end(); ++a) {
    for (auto b = a + 1; b != extents_.end() && std::less()(b->begin, a->end); ++b) {
      if (!a->output && !b->output) continue;
      const bool same = a->begin == b->begin;
      require(same ? a->field == b->field : a->interleaved && b->interleaved,
              "{} {} and {} {} overlap; arrays must lie apart, or an input must be its own output",
              a->output ? "output" : "input", a->field, b->output ? "output" : "input", b->field);
      in_place = in_place || a->output != b->output;
    }
  }
  return in_place;
}

}  // namespace repencil::core
