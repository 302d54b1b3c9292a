// Checks that a collective call fails alike on every rank.
#pragma once

#include <gtest/gtest.h>
#include <mpi.h>

#include <repencil/error.hpp>

#include <functional>
#include <initializer_list>
#include <string>

namespace repencil::test {

inline int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

inline int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

inline bool is_last() { return world_rank() == world_size() - 1; }
/// How an error names the last rank, if it is the only one at fault.
inline std::string last_rank() { return world_size() > 1 ? "rank " + std::to_string(world_size() - 1) : ""; }

/// Expects `call` to throw on this rank, whatever the others do.
inline void expect_local_error(const std::function<void()>& call, ErrorCode code, const std::string& words) {
  try {
    call();
    ADD_FAILURE() << "there is no error with \"" << words << '"';
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

/// Expects `call` to throw one Error on all ranks, with a message that holds each of `words`.
inline void expect_error(const std::function<void()>& call, std::initializer_list<std::string> words) {
  std::string message = "(no error)";
  try {
    call();
  } catch (const Error& error) {
    message = error.what();
  }
  std::string first = message;
  first.resize(4096);
  MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  EXPECT_STREQ(message.c_str(), first.c_str()) << "the ranks' errors differ";
  EXPECT_NE(message, "(no error)");
  for (const std::string& word : words) {
    EXPECT_NE(message.find(word), std::string::npos) << '"' << word << "\" is not in: " << message;
  }
}

}  // namespace repencil::test
