// Wisdom, which stays in the serial FFTW. For each MPI plan it gets a mark, so that FFTW_WISDOM_ONLY follows
// the program's own calls to export, import and forget wisdom.
#pragma once

#include <mpi.h>

#include <repencil/options.hpp>

#include <cstdint>
#include <string_view>

#include "call.hpp"

namespace repencil::fftw_mpi {

/// The same in every process and release.
std::uint64_t hash_of(std::string_view text);

void remember(Precision precision, std::string_view problem, Effort rigor);
/// Whether this rank has wisdom for the problem, of at least that rigor.
bool recalls(Precision precision, std::string_view problem, Effort rigor);

void gather_wisdom(Precision precision, MPI_Comm comm) noexcept;
void broadcast_wisdom(Precision precision, MPI_Comm comm) noexcept;

}  // namespace repencil::fftw_mpi
