#include "collective/signature.hpp"

#include <string_view>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "collective/datatypes.hpp"

namespace repencil::core::collective {
namespace {

constexpr std::array verbs{"barrier",  "broadcast", "scatter", "gather",     "allgather",
                           "alltoall", "scatterv",  "gatherv", "allgatherv", "alltoallv",
                           "reduce",   "allreduce", "scan",    "exscan"};
constexpr std::array forms{"given", "left to the call", "given counts", "given offsets",
                           "given counts and offsets"};
constexpr std::array places{"on the host", "on the device", "on the device, routed by NCCL",
                            "on the device, routed by MPI", "on the device, staged"};

/// The choices that change which messages a call sends, as an index into `forms`.
std::int64_t form_of(const Collective& call) {
  if (plain(call.verb) == Verb::scatter) return call.out.allocate != nullptr ? 1 : 0;
  if ((call.verb != Verb::allgatherv && call.verb != Verb::alltoallv) || call.out_parts == nullptr) return 0;
  const bool offsets = call.verb == Verb::allgatherv && !call.out_parts->offsets.empty();
  if (call.out_parts->counts.empty()) return offsets ? 3 : 0;
  return offsets ? 4 : 2;
}

}  // namespace

CallName name_of(const Collective& call) {
  const char* const family = "a collective";
  const auto verb = static_cast<std::size_t>(call.verb);
  return {verb < verbs.size() ? verbs[verb] : family, family};
}

Signature::Signature(const Collective& call, const Transfer& transfer, DeviceRoute route)
    : verb_(static_cast<int>(call.verb)), form_(form_of(call)) {
  if (call.verb == Verb::barrier) return;
  root_ = call.root;
  if (is_reduction(call.verb)) reduction_ = static_cast<int>(call.operation.reduction);
  if (!needs_count_exchange(call, true)) count_ = transfer.count;
  if (call.device != Device::cpu) place_ = 1 + static_cast<int>(route);
  to_text(call.datatype).copy(type_.data(), type_.size() - 1);
}

std::int64_t Signature::hash() const {
  static_assert(std::has_unique_object_representations_v<Signature>);
  const std::string_view bytes(reinterpret_cast<const char*>(this), sizeof *this);
  return static_cast<std::int64_t>(stable_hash(bytes) >> 1U);
}

void Signature::require_same(const Signature& first) const {
  const auto same = [](const char* what, const auto& mine, const auto& theirs) {
    require(mine == theirs, "the {} is {}, but {} on rank 0", what, mine, theirs);
  };
  using Text = std::string_view;
  same("call", Text(verbs.at(verb_)), Text(verbs.at(first.verb_)));
  same("root", root_, first.root_);
  same("element type", Text(type_.data()), Text(first.type_.data()));
  same("reduction", to_text(static_cast<Reduction>(reduction_)),
       to_text(static_cast<Reduction>(first.reduction_)));
  same("memory", Text(places.at(place_)), Text(places.at(first.place_)));
  same("output", Text(forms.at(form_)), Text(forms.at(first.form_)));
  same("count", count_, first.count_);
}

}  // namespace repencil::core::collective
