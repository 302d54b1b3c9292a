// The C++ contender of from_python.py, which loads it so that both run in the same turns.
#include <repencil/fft.hpp>

namespace {

using Complex = std::complex<double>;

template <class Field>
void run(bool forward, long side, void* field, Complex* spectrum) {
  static repencil::Fft<Field> fft(MPI_COMM_WORLD, {side, side, side});
  if (forward) return fft.forward(static_cast<Field*>(field), spectrum);
  fft.backward(spectrum, static_cast<Field*>(field));
}

}  // namespace

extern "C" void transform(int forward, long side, int real, void* field, Complex* spectrum) {
  (real != 0 ? run<double> : run<Complex>)(forward != 0, side, field, spectrum);
}
