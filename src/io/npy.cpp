// Each rank reads or writes one run of the file. A Redistribution links those runs with the caller's layout.
#include <repencil/communicator.hpp>
#include <repencil/npy.hpp>
#include <repencil/plan.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <vector>

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "io/file.hpp"
#include "io/npy_header.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"

namespace repencil::inline REPENCIL_ABI {

using namespace core;

namespace {

/// Like `agree`, with the file named in the error.
template <class Work>
void agree_on_file(MPI_Comm comm, const char* verb, const std::string& path, Work&& work) {
  agree(comm, [&] {
    const std::optional<Error> failure = attempt(work);
    if (!failure) return;
    const ErrorCode code =
        failure->code() == ErrorCode::out_of_memory ? failure->code() : ErrorCode::file_error;
    fail(code, "cannot {} {}: {}", verb, path, failure->what());
  });
}

NpyHeader read_header(MPI_Comm comm, const std::string& path, std::optional<File>& file) {
  require_same(comm, {{"the path", path}});
  NpyHeader header;
  agree_on_file(comm, "read", path, [&] {
    file.emplace(path, File::Mode::read);
    std::string start(std::min(file->size(), max_header_bytes), '\0');
    file->read(0, start.data(), std::ssize(start));
    header = parse_header(start, file->size());
  });
  require_same(comm, {{"the header of " + path, header.info.dtype + to_text(header.info.shape)}});
  return header;
}

void check_array(MPI_Comm comm, const Layout& layout, const Datatype& element, const void* data) {
  agree(comm, [&] {
    layout.validate();
    dtype_text(element);
    require(element.bytes >= 4, "a .npy file takes integers of 32 or 64 bits, not of {}", 8 * element.bytes);
    require(data != nullptr || layout.size() == 0, "the array is null, but its box is {}", layout.box());
  });
  require_same(comm, {{"the shape", shape_text(layout.shape())}, {"the element", dtype_text(element)}});
}

/// A rank's share of a file: a box whose cells follow each other there.
class Run {
 public:
  Run(MPI_Comm comm, const Layout& layout, const Datatype& element, bool fortran_order) {
    const Shape& shape = layout.shape();
    Box box = Box::whole(shape);
    Index order;
    std::int64_t rank = rank_in(comm);
    std::int64_t ranks = size_of(comm);
    for (int i = 0; i < shape.size(); ++i) {
      const int axis = fortran_order ? shape.size() - 1 - i : i;
      const std::int64_t n = shape[axis];
      // Ranks are left for the next axis only if each part of this one is a single plane.
      const std::int64_t parts = std::clamp<std::int64_t>(n, 1, ranks);
      ranks /= parts;
      const std::int64_t part = std::min(rank / ranks, parts);
      rank %= ranks;
      box.lower[axis] = part * (n / parts) + std::min(part, n % parts);
      box.upper[axis] = std::min(box.lower[axis] + n / parts + (part < n % parts ? 1 : 0), n);
      first_ = first_ * n + box.lower[axis];
      order.push_back(axis);
    }
    // With more ranks than cells, those that are left share a cell, and only the first of them owns it.
    layout_ = Layout(shape, rank == 0 ? box : Box{}, {.order = order});
    if (Communicator::wrap(comm).allreduce(layout_ == layout ? 0 : 1, max) == 0) return;
    plan_.emplace(comm, RedistributionProblem{element_of(element), layout, layout_});
    agree(comm, [&] { memory_ = detail::allocate(layout_, element.bytes, Device::cpu); });
  }

  std::int64_t first() const { return first_; }  ///< Its place in the file, in elements.
  std::int64_t size() const { return layout_.size(); }

  /// Where its cells are kept: in the caller's array, if that is the run itself.
  std::byte* memory(const void* array) const {
    return static_cast<std::byte*>(plan_ ? memory_.get() : const_cast<void*>(array));
  }

  /// Forward is from the caller's array to the run. Call it once.
  void move(Direction direction, const void* array) {
    if (!plan_) return;
    const Buffer ends[2] = {{array}, {memory_.get()}};
    const int from = direction == Direction::forward ? 0 : 1;
    plan_->start(direction, {&ends[from], 1}, {&ends[1 - from], 1}).wait();
    plan_->close();
  }

 private:
  Layout layout_;
  std::int64_t first_ = 0;
  std::optional<Plan> plan_;
  std::shared_ptr<void> memory_;
};

void load(MPI_Comm comm, const std::string& path, const Layout& layout, const Datatype& element, void* data) {
  check_array(comm, layout, element, data);
  std::optional<File> file;
  const NpyHeader header = read_header(comm, path, file);
  agree_on_file(comm, "read", path, [&] {
    const Shape shape = header.info.shape.empty() ? Shape{1} : header.info.shape;
    require(shape == layout.shape(), "its shape is {}, but the layout's is {}", shape_text(shape),
            shape_text(layout.shape()));
    require(converts(header.element.type, element), "its dtype {} does not convert to {}", header.info.dtype,
            dtype_text(element));
  });
  Run run(comm, layout, element, header.info.fortran_order);
  agree_on_file(comm, "read", path, [&] {
    const std::int64_t bytes = header.element.type.bytes;
    const std::int64_t piece = std::min(run.size(), (std::int64_t{16} << 20) / bytes);
    std::vector<std::byte> raw(piece * bytes);
    for (std::int64_t done = 0; done < run.size(); done += piece) {
      const std::int64_t count = std::min(piece, run.size() - done);
      file->read(header.data_offset + (run.first() + done) * bytes, raw.data(), count * bytes);
      convert(header.element, raw.data(), element, run.memory(data) + done * element.bytes, count);
    }
  });
  run.move(Direction::backward, data);
}

void save(MPI_Comm comm, const std::string& path, const Layout& layout, const Datatype& element,
          const void* data) {
  check_array(comm, layout, element, data);
  require_same(comm, {{"the path", path}});
  const std::string header = format_header(layout.shape(), element);
  const std::int64_t offset = std::ssize(header);
  Run run(comm, layout, element, false);
  run.move(Direction::forward, data);

  std::optional<AtomicFile> replacement;
  struct {
    std::array<char, PATH_MAX> path;
    std::uint64_t mark;
  } address{};
  const auto make_replacement = [&](bool named) {
    agree_on_file(comm, "write", path, [&] {
      if (rank_in(comm) != 0) return;
      const Temporary& file = replacement.emplace(path, named).file();
      address = {{}, file.mark()};
      file.path().copy(address.path.data(), address.path.size() - 1);
    });
    Communicator::wrap(comm).broadcast(address, 0);
    Temporary::check_reach(address.path.data(), address.mark);
  };
  if (attempt_jointly(comm, [&] { make_replacement(false); })) make_replacement(true);
  agree_on_file(comm, "write", path, [&] {
    if (replacement) replacement->reserve(offset + layout.shape().product() * element.bytes);
  });
  agree_on_file(comm, "write", path, [&] {
    if (run.size() == 0) return;
    File(address.path.data(), File::Mode::write)
        .write(offset + run.first() * element.bytes, run.memory(data), run.size() * element.bytes);
  });
  agree_on_file(comm, "write", path, [&] {
    if (!replacement) return;
    // The header comes last, so that what a killed job leaves cannot be taken for an array.
    File(address.path.data(), File::Mode::write).write(0, header.data(), offset);
    replacement->commit();
  });
}

}  // namespace

NpyInfo npy_info(MPI_Comm comm, const std::string& path) {
  const CallScope scope(comm, "npy_info");
  std::optional<File> file;
  NpyInfo info;
  agree(comm, [&] { info = read_header(comm, path, file).info; });
  return info;
}

void load_npy(MPI_Comm comm, const std::string& path, const Layout& layout, Element element, void* data) {
  const CallScope scope(comm, "load_npy");
  agree(comm, [&] { load(comm, path, layout, datatype_of(element), data); });
}

void save_npy(MPI_Comm comm, const std::string& path, const Layout& layout, Element element,
              const void* data) {
  const CallScope scope(comm, "save_npy");
  agree(comm, [&] { save(comm, path, layout, datatype_of(element), data); });
}

}  // namespace repencil::inline REPENCIL_ABI
