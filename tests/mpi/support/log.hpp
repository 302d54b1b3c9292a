// Reads the library's log.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <string>

namespace repencil::test {

/// What this rank prints on standard error while `work` runs with the log on.
inline std::string log_of(const std::function<void()>& work) {
  setenv("REPENCIL_LOG", "1", 1);
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(work());
  unsetenv("REPENCIL_LOG");
  return testing::internal::GetCapturedStderr();
}

}  // namespace repencil::test
