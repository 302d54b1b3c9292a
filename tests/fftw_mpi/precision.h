/* FFTW's names and types in the precision that a test program is compiled for. */
#ifndef REPENCIL_TEST_PRECISION_H
#define REPENCIL_TEST_PRECISION_H

#include <fftw3-mpi.h>

#ifdef SINGLE
#define FFTW FFTW_MANGLE_FLOAT
typedef float Real;
#else
#define FFTW FFTW_MANGLE_DOUBLE
typedef double Real;
#endif
typedef FFTW(complex) Complex;

#endif
