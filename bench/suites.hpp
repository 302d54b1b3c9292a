// The named lists of cases that docs/performance.md reports.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace repencil::bench {

struct Case {
  std::string comparison = "fft";
  std::string shape;
  std::string kinds = "fft";
  std::string precision = "double";
};

using Suite = std::pair<std::string, std::vector<Case>>;

inline std::vector<Case> complex_and_real(const std::vector<std::string>& shapes,
                                          std::vector<Case> more = {}) {
  std::vector<Case> cases;
  for (const std::string& shape : shapes) {
    for (const char* kinds : {"fft", "rfft"}) cases.push_back({"fft", shape, kinds});
  }
  cases.insert(cases.end(), more.begin(), more.end());
  return cases;
}

inline std::vector<Suite> suites() {
  const std::string cube = "256x256x256";
  const std::string large = "512x512x512";
  const std::string gpu_size = "384x384x384";
  return {
      {"headline",
       {{"fft", "128x128x128"},
        {"fft", "192x192x192"},
        {"fft", cube},
        {"fft", cube, "rfft"},
        {"fft", large}}},
      {"common", complex_and_real({"128x128x128", "192x192x192", cube, "360x360x360", large, "512x256x96"},
                                  {{"fft", cube, "fft", "single"}, {"fft", cube, "rfft", "single"}})},
      {"awkward",
       complex_and_real({"32x32x32", "64x64x64", "127x127x127", "4096x4096", "8192x8192", "48x48x48x48"})},
      {"planes", {{"fft", "96x1024x1024"}, {"fft", "48x2048x2048", "rfft"}}},
      {"avx2", {{"avx2", cube}}},
      {"transpose", {{"transpose", cube}, {"transpose-allocated", cube}}},
      {"plans",
       {{"workspace", cube},
        {"workspace-named", cube},
        {"workspace", cube, "rfft"},
        {"quarter", cube},
        {"planning", large}}},
      {"solver",
       {{"fft", cube, "dct2"},
        {"apply", cube},
        {"apply", cube, "rfft"},
        {"padded", cube, "rfft"},
        {"threads", cube}}},
      {"tuning", {{"estimate", cube}, {"measure", cube}, {"wisdom", cube}}},
      {"messages", {{"messages", cube}}},
      {"gpu",
       {{"gpu-transpose", large},
        {"gpu-cufft", large},
        {"gpu", large},
        {"gpu", gpu_size},
        {"gpu-apply", large},
        {"gpu-apply", gpu_size},
        {"gpu", large, "dct2"},
        {"gpu", gpu_size, "dct2"},
        {"gpu", large, "rfft"},
        {"gpu", large, "fft", "single"}}},
      {"gpu-ranks", {{"gpu", large}, {"gpu", gpu_size}}},
      {"bricks", {{"bricks", cube}}}};
}

}  // namespace repencil::bench
