// cuFFT's transforms on the CPU, by FFTW.
#pragma once

#include "cuda/launch.hpp"

namespace repencil::core::gpu {

/// Demands all that cuFFT does, and destroys the input wherever cuFFT may. Throws std::logic_error for a call
/// that cuFFT refuses or leaves undefined.
void run_on_host(const Batch::Layout& layout, bool inverse, char* in, char* out);

/// From the first element of the input, or else the output, to just past the last.
Long span_in_bytes(const Batch::Layout& layout, bool input);

}  // namespace repencil::core::gpu
