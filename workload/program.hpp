// The frame of an MPI program with a command line: one message on failure, and one exit status on all ranks.
#pragma once

#include <fmt/format.h>
#include <mpi.h>

#include <CLI/CLI.hpp>

#include <repencil/error.hpp>

#include <csignal>

#include "workload/ranks.hpp"

namespace repencil::cli {

/// Whether all ranks of `comm` call this within two seconds.
inline bool all_arrive(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  int done = 0;
  for (const double end = MPI_Wtime() + 2; done == 0 && MPI_Wtime() < end;)
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

/// Parses the arguments, which runs the callbacks of `app`. The status is 2 for bad input, and 1 if the
/// system failed.
inline int run_program(CLI::App& app, int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file past the size limit is then an error that we can report.
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  const bool speaks = rank_in(MPI_COMM_WORLD) == 0;
  MPI_Comm failed = MPI_COMM_NULL;  // Apart from the calls in which other ranks may still be.
  MPI_Comm_dup(MPI_COMM_WORLD, &failed);
  int status = 0;
  const auto fail = [&](const char* message, int code) {
    if (speaks) fmt::print(stderr, "{}: {}\n", app.get_name(), message);
    status = code;
  };
  const auto fail_alone = [&](const std::exception& error) {  // The other ranks may know nothing of it.
    fmt::print(stderr, "{}: {}\n", app.get_name(), error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  };
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    if (speaks) app.exit(help);
  } catch (const CLI::ParseError& error) {
    fail(error.what(), 2);
  } catch (const Error& error) {
    const bool external = error.code() == ErrorCode::external;
    if (error.code() == ErrorCode::timed_out || (external && !all_arrive(failed))) fail_alone(error);
    fail(error.what(), external ? 1 : 2);
  } catch (const std::exception& error) {
    fail_alone(error);
  }
  if (std::fflush(stdout) != 0) fail("cannot write to standard output", 2);
  MPI_Comm_free(&failed);
  MPI_Finalize();
  return status;
}

}  // namespace repencil::cli
