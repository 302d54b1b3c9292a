// The frame of a fuzzer: an input passes the checks, or is refused with an Error. All else ends the program.
#pragma once

#include <repencil/error.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace repencil::test {

/// Each fuzzer defines this.
void fuzz(std::string_view input);

inline void check(bool condition, const char* promise) {
  if (condition) return;
  std::fprintf(stderr, "This does not hold: %s\n", promise);
  std::abort();
}

/// For what must be accepted, since it was made from something that was.
template <class Work>
auto without_refusal(Work&& work) noexcept {
  return work();
}

}  // namespace repencil::test

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    repencil::test::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const repencil::Error& error) {
    repencil::test::check(*error.what() != 0, "a refusal gives a reason");
  }
  return 0;
}
