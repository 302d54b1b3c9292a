"""`python -m repencil.fftw_mpi` prints the path of the library that serves FFTW's MPI interface."""

from pathlib import Path


def library_path() -> Path:
    """The file to link before FFTW, or to name in LD_PRELOAD."""
    package = Path(__file__).parent
    prefix = (
        package if (package / "lib").is_dir() else package.parent.parent
    )  # A wheel, or else a build tree.
    return prefix / "lib" / "librepencil_fftw_mpi.so"


if __name__ == "__main__":
    print(library_path())
