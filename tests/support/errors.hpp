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
