// Finds the functions of the FFTW that comes after this library in the program.
#pragma once

#include <string_view>

#include "call.hpp"

namespace repencil::fftw_mpi {

/// `name` lacks the prefix fftw_ or fftwf_. If no library has it, the program stops or the result is null.
void* next_symbol(Precision precision, std::string_view name, bool required);

template <class Function>
Function* next(Precision precision, std::string_view name, bool required = false) {
  return reinterpret_cast<Function*>(next_symbol(precision, name, required));
}

/// Warns if the program makes its MPI plans here but would hand them to FFTW to execute.
void check_link_order(Precision precision);

}  // namespace repencil::fftw_mpi
