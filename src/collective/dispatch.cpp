#include "collective/dispatch.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "collective/datatypes.hpp"
#include "mpi/mpi.hpp"

namespace repencil::core::collective {
namespace {

/// An MPI_Op has no context of its own, so the datatype that it is given carries one under this key.
int context_key() {
  static const int key = [] {
    int made = MPI_KEYVAL_INVALID;
    check_mpi(MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &made, nullptr),
              "MPI_Type_create_keyval");
    return made;
  }();
  return key;
}

}  // namespace

Dispatch::~Dispatch() {
  if (owned_types_.empty() || !mpi_is_running()) return;
  for (MPI_Datatype& type : owned_types_) MPI_Type_free(&type);
  if (op_ != MPI_OP_NULL) MPI_Op_free(&op_);
}

template <class Now, class Later, class... Args>
void Dispatch::call(const char* name, Now now, Later later, Args... arguments) {
  check_mpi(blocking_ ? now(arguments..., comm_)
                      : later(arguments..., comm_, &requests_.emplace_back(MPI_REQUEST_NULL)),
            name);
}

bool Dispatch::test() {
  while (!requests_.empty() && is_complete(requests_.back())) requests_.pop_back();
  return requests_.empty();
}

MPI_Datatype Dispatch::keep(MPI_Datatype type) {
  check_mpi(MPI_Type_commit(&owned_types_.emplace_back(type)), "MPI_Type_commit");
  return owned_types_.back();
}

/// The piece as one element of a type that holds its offset too, unless plain bytes will do.
Dispatch::TypedCount Dispatch::block(const ByteRange& piece) {
  if (piece.offset == 0 && piece.bytes <= largest_count) return {static_cast<int>(piece.bytes), MPI_BYTE};
  const std::int64_t chunk = largest_count / 2 + 1;
  const std::int64_t rest = piece.bytes % chunk;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_contiguous(static_cast<int>(chunk), MPI_BYTE, &type), "MPI_Type_contiguous");
  const std::array<int, 2> counts{static_cast<int>(piece.bytes / chunk), static_cast<int>(rest)};
  const std::array<MPI_Aint, 2> offsets{piece.offset, piece.offset + piece.bytes - rest};
  const std::array<MPI_Datatype, 2> types{keep(type), MPI_BYTE};
  check_mpi(MPI_Type_create_struct(2, counts.data(), offsets.data(), types.data(), &type),
            "MPI_Type_create_struct");
  return {1, keep(type)};
}

void Dispatch::post(const Transfer& transfer) {
  if (transfer.verb == Verb::barrier) {
    // Always a request, so that a wait for it advances other calls.
    check_mpi(MPI_Ibarrier(comm_, &requests_.emplace_back(MPI_REQUEST_NULL)), "MPI_Ibarrier");
  } else if (is_v_form(transfer.verb)) {
    move_unevenly(transfer);
  } else if (transfer.count > 0) {
    is_reduction(transfer.verb) ? reduce(transfer) : move_evenly(transfer);
  }
}

void Dispatch::move_evenly(const Transfer& transfer) {
  const std::int64_t bytes = transfer.count * transfer.datatype.bytes;
  const auto [count, type] = block({0, bytes});
  const bool in_place = transfer.in_place();
  const void* in = in_place ? MPI_IN_PLACE : transfer.in;
  void* out = transfer.out;
  const int root = transfer.root;
  switch (transfer.verb) {
    case Verb::broadcast:
      return call("MPI_Bcast", MPI_Bcast, MPI_Ibcast, transfer.sends() ? const_cast<void*>(in) : out, count,
                  type, root);
    case Verb::scatter:
      return call("MPI_Scatter", MPI_Scatter, MPI_Iscatter, transfer.in, count, type,
                  in_place ? MPI_IN_PLACE : out, count, type, root);
    case Verb::gather:
      return call("MPI_Gather", MPI_Gather, MPI_Igather, in, count, type, out, count, type, root);
    case Verb::allgather:
      return call("MPI_Allgather", MPI_Allgather, MPI_Iallgather, in, count, type, out, count, type);
    default:
      return call("MPI_Alltoall", MPI_Alltoall, MPI_Ialltoall, in, count, type, out, count, type);
  }
}

// MPI_Alltoallw lets each rank decide alone whether its numbers fit an int. Only for allgatherv has MPI a
// better algorithm than one message for each pair, and there all ranks know when a packed output fits.
void Dispatch::move_unevenly(const Transfer& transfer) {
  const std::size_t ranks = transfer.ranks;
  counts_.assign(4 * ranks, 0);
  types_.assign(2 * ranks, MPI_BYTE);
  int* offsets = &counts_[2 * ranks];
  for (std::size_t i = 0; i < 2 * ranks; ++i) {
    ByteRange piece =
        i < ranks ? transfer.sent(static_cast<int>(i)) : transfer.received(static_cast<int>(i - ranks));
    if (piece.offset <= largest_count) offsets[i] = static_cast<int>(std::exchange(piece.offset, 0));
    const TypedCount made = block(piece);
    counts_[i] = made.count;
    types_[i] = made.type;
  }
  // Some libraries refuse null or equal pointers, even to nothing.
  static std::array<char, 2> nothing;
  const char* in = transfer.in_bytes > 0 ? transfer.in : &nothing[0];
  char* out = transfer.out_bytes > 0 ? transfer.out : &nothing[1];
  if (transfer.verb == Verb::allgatherv && !transfer.has_offsets && transfer.out_bytes <= largest_count) {
    call("MPI_Allgatherv", MPI_Allgatherv, MPI_Iallgatherv, in, counts_[0], MPI_BYTE, out, &counts_[ranks],
         offsets + ranks, MPI_BYTE);
  } else {
    call("MPI_Alltoallw", MPI_Alltoallw, MPI_Ialltoallw, in, counts_.data(), offsets, types_.data(), out,
         &counts_[ranks], offsets + ranks, &types_[ranks]);
  }
}

void Dispatch::apply(void* left, void* right, int* count, MPI_Datatype* type) noexcept {
  Dispatch* self = nullptr;
  int found = 0;
  MPI_Type_get_attr(*type, context_key(), &self, &found);
  const Reducer& operation = self->reducing_->operation;
  try {
    if (operation.reduction != Reduction::custom) {
      combine(operation.reduction, self->reducing_->datatype, left, right, *count);
    } else if (!self->failure_) {
      operation.combine(left, right, *count, operation.context);
    }
  } catch (...) {
    self->failure_ = current_error(ErrorCode::operator_failed);
  }
}

void Dispatch::reduce(const Transfer& transfer) {
  const std::int64_t unit = transfer.datatype.bytes;
  auto [type, op] = native(transfer.operation.reduction, transfer.datatype);
  if (op == MPI_OP_NULL) {
    const TypedCount element = block({0, unit});
    check_mpi(MPI_Type_contiguous(element.count, element.type, &type), "MPI_Type_contiguous");
    type = keep(type);
    reducing_ = &transfer;
    check_mpi(MPI_Type_set_attr(type, context_key(), this), "MPI_Type_set_attr");
    check_mpi(MPI_Op_create(apply, transfer.operation.reduction != Reduction::custom ? 1 : 0, &op_),
              "MPI_Op_create");
    op = op_;
  }
  const bool in_place = transfer.in_place();
  const std::int64_t most =
      transfer.in_bytes <= largest_count ? transfer.count : std::max<std::int64_t>(largest_count / unit, 1);
  for (std::int64_t done = 0; done < transfer.count; done += most) {
    const int count = static_cast<int>(std::min(most, transfer.count - done));
    const void* in = in_place ? MPI_IN_PLACE : transfer.in + done * unit;
    void* out = transfer.receives() ? transfer.out + done * unit : nullptr;
    if (transfer.verb == Verb::allreduce) {
      call("MPI_Allreduce", MPI_Allreduce, MPI_Iallreduce, in, out, count, type, op);
    } else if (transfer.verb == Verb::reduce) {
      call("MPI_Reduce", MPI_Reduce, MPI_Ireduce, in, out, count, type, op, transfer.root);
    } else if (transfer.verb == Verb::scan) {
      call("MPI_Scan", MPI_Scan, MPI_Iscan, in, out, count, type, op);
    } else {
      call("MPI_Exscan", MPI_Exscan, MPI_Iexscan, in, out, count, type, op);
    }
  }
}

}  // namespace repencil::core::collective
