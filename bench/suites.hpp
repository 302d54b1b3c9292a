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
  std::string line_axis;
  std::string grid;
  std::string name;  ///< By which it can be run alone.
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

/// Whole steps of solvers, each in one call.
inline std::vector<Case> steps() {
  const auto row = [](const char* name, const char* comparison, const char* shape, const char* kinds,
                      const char* line_axis = "", const char* grid = "") {
    return Case{comparison, shape, kinds, "double", line_axis, grid, name};
  };
  const char* const small = "128x128x128";
  const char* const cube = "256x256x256";
  const char* const channel = "256x128x128";
  return {row("product-128", "product", small, "rfft"),
          row("product-256", "product", cube, "rfft"),
          row("poisson-128", "convolve", small, "rfft"),
          row("poisson-256", "convolve", cube, "rfft"),
          row("tridiagonal", "tridiagonal", channel, "none,dct2,rfft", "0"),
          row("tridiagonal-middle", "tridiagonal", channel, "dct2,none,rfft", "1"),
          row("tridiagonal-last", "tridiagonal", channel, "rfft,dct2,none", "2"),
          row("tridiagonal-pencil", "tridiagonal", "128x128x256", "none,dct2,rfft", "0", "1x0x1"),
          row("multiplier-128", "multiplier", small, "rfft"),
          row("multiplier-256", "multiplier", cube, "rfft"),
          row("multiplier-complex", "multiplier", cube, "fft"),
          row("multiplier-cosine", "multiplier", cube, "dct2"),
          row("multiplier-mixed", "multiplier", cube, "dst1,dct2,rfft"),
          row("multiplier-planes", "multiplier", cube, "none,dct2,rfft"),
          row("multiplier-line", "multiplier", cube, "none,dct2,rfft", "0"),
          row("multiplier-line-last", "multiplier", cube, "rfft,dct2,none", "2"),
          row("multiplier-line-cosine", "multiplier", "128x128x256", "none,dct2,dct2", "0", "1x0x1")};
}

/// Complex and real transforms through the layer: in and out of place, with and without transposed output.
inline std::vector<Case> every_usage(const std::vector<std::string>& shapes) {
  std::vector<Case> cases;
  for (Case item : complex_and_real(shapes)) {
    for (const char* usage : {"layer", "layer-in-place", "layer-transposed", "layer-transposed-in-place"}) {
      item.comparison = usage;
      cases.push_back(item);
    }
  }
  return cases;
}

/// The rest of FFTW's interface, and lengths with large factors.
inline std::vector<Case> layer_others() {
  const char* const cube = "64x64x64";
  return {{"layer", "32768"},
          {"layer", "262144"},
          {"layer-in-place", "1048576"},
          {"layer", "192x192"},
          {"layer-transposed", "512x512"},
          {"layer-transposed", "512x512", "rfft"},
          {"layer-in-place", "2048x2048"},
          {"layer-transposed", "2048x2048", "rfft"},
          {"layer-transposed", "16x16x16x16"},
          {"layer-transposed", "45x63x77"},
          {"layer-in-place", "67x67x67", "rfft"},
          {"layer-transposed", "32x32x32x3", "fft,fft,fft,none"},
          {"layer-in-place", "64x64x64x3", "fft,fft,rfft,none"},
          {"layer", "256x256", "none"},
          {"layer", "2048x2048", "none"},
          {"layer-in-place", "1024x1024x2", "none"},
          {"layer", "32x32x32", "dct2"},
          {"layer-transposed", "65x64x63", "dct1,dct4,dst1"},
          {"layer-in-place", cube, "r2hc,dht,dst2"},
          {"layer-transposed", "32x32x32", "fft", "single"},
          {"layer", cube, "fft", "single"},
          {"layer-transposed-in-place", cube, "rfft", "single"}};
}

/// A hundred shapes of all sizes and kinds, which are the same in every run.
std::vector<Case> drawn_cases();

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
      {"small", complex_and_real({"16x16x16", "32x32x32", "64x64x64", "96x96x96", "100x100x100"})},
      {"squares", complex_and_real({"256x256", "1024x1024", "2048x2048", "4096x4096", "8192x8192"})},
      {"drawn", drawn_cases()},
      {"awkward",
       complex_and_real({"32x32x32", "64x64x64", "127x127x127", "4096x4096", "8192x8192", "48x48x48x48"})},
      {"layer", every_usage({"128x128x128", "192x192x192", cube})},
      {"layer-lines", {{"layer", "1048576"}, {"layer", "16777216"}, {"layer", "10000000"}}},
      {"layer-small", every_usage({"32x32x32", "48x48x48", "64x64x64", "96x96x96", "100x100x100"})},
      {"layer-others", layer_others()},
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
      {"steps", steps()},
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
