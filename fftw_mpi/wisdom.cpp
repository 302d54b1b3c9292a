#include "wisdom.hpp"

#include <array>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "blocks.hpp"
#include "next.hpp"

namespace repencil::fftw_mpi {
namespace {

std::string exported(Precision precision) {
  auto* const write = next<char*()>(precision, "export_wisdom_to_string");
  const std::unique_ptr<char, void (*)(void*)> text(write != nullptr ? write() : nullptr, std::free);
  return text ? text.get() : "";
}

void merge(Precision precision, const std::string& wisdom) {
  if (auto* const read = next<int(const char*)>(precision, "import_wisdom_from_string")) read(wisdom.c_str());
}

/// A mark is FFTW's wisdom for a copy of two numbers, whose strides spell a hash. That copy never runs.
/// Returns whether the mark is there; it is set unless the flags hold `wisdom_only`.
bool plan_mark(Precision precision, std::string_view problem, int rigor, unsigned flags) {
  const std::uint64_t hash = hash_of(std::string(problem) + std::to_string(rigor));
  using Dimension = std::array<ptrdiff_t, 3>;  // An fftw_iodim64: the length and the two strides.
  using Guru = void*(int, const Dimension*, int, const Dimension*, void*, void*, const int*, unsigned);
  auto* const guru = next<Guru>(precision, "plan_guru64_r2r");
  if (guru == nullptr) {  // Without FFTW, the program cannot export or import wisdom.
    static std::mutex mutex;
    static auto& marks = *new std::set<std::uint64_t>;
    const std::lock_guard lock(mutex);
    if ((flags & wisdom_only) == 0) marks.insert(hash);
    return marks.contains(hash);
  }
  alignas(64) static std::array<double, 16> arrays;
  const Dimension copy{2, static_cast<ptrdiff_t>(hash >> 32), static_cast<ptrdiff_t>(hash & 0xffffffff)};
  void* plan = guru(0, nullptr, 1, &copy, &arrays[0], &arrays[8], nullptr, flags | estimate);
  if (plan != nullptr) next<void(void*)>(precision, "destroy_plan", true)(plan);
  return plan != nullptr;
}

}  // namespace

std::uint64_t hash_of(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
  for (const unsigned char letter : text) hash = (hash ^ letter) * 0x100000001b3;
  return hash;
}

void remember(Precision precision, std::string_view problem, Effort rigor) {
  plan_mark(precision, problem, static_cast<int>(rigor), 0);
}

bool recalls(Precision precision, std::string_view problem, Effort rigor) {
  for (int level = static_cast<int>(rigor); level <= static_cast<int>(Effort::exhaustive); ++level) {
    if (plan_mark(precision, problem, level, wisdom_only)) return true;
  }
  // Wisdom from FFTW's own MPI planners does not say which problems it is for, so it counts for all.
  return exported(precision).find("_mpi_") != std::string::npos;
}

void gather_wisdom(Precision precision, MPI_Comm comm) noexcept {
  MPI_Comm own = MPI_COMM_NULL;  // It keeps these messages apart from the program's.
  MPI_Comm_dup(comm, &own);
  const Place place(own);
  // Along a binary tree, so that no rank holds the text of more than one other.
  int step = 1;
  for (; step < place.ranks && (place.rank & step) == 0; step *= 2) {
    if (place.rank + step >= place.ranks) continue;
    MPI_Status status;
    int length = 0;
    MPI_Probe(place.rank + step, 0, own, &status);
    MPI_Get_count(&status, MPI_CHAR, &length);
    std::string wisdom(length, ' ');
    MPI_Recv(wisdom.data(), length, MPI_CHAR, place.rank + step, 0, own, MPI_STATUS_IGNORE);
    merge(precision, wisdom);
  }
  if (place.rank > 0) {
    const std::string wisdom = exported(precision);
    MPI_Send(wisdom.data(), static_cast<int>(wisdom.size()), MPI_CHAR, place.rank - step, 0, own);
  }
  MPI_Comm_free(&own);
}

void broadcast_wisdom(Precision precision, MPI_Comm comm) noexcept {
  const bool root = Place(comm).rank == 0;
  std::string wisdom = root ? exported(precision) : "";
  int length = static_cast<int>(wisdom.size());
  MPI_Bcast(&length, 1, MPI_INT, 0, comm);
  wisdom.resize(length);
  MPI_Bcast(wisdom.data(), length, MPI_CHAR, 0, comm);
  if (!root) merge(precision, wisdom);
}

}  // namespace repencil::fftw_mpi
