// What an Fft plan computes.
#pragma once

#include <repencil/export.h>
#include <repencil/layout.hpp>

#include <optional>
#include <string_view>
#include <vector>

namespace repencil::inline REPENCIL_ABI {

/// The transform along one axis, as scipy.fft defines it; `r2hc`, `hc2r` and `dht` as FFTW does.
enum class Kind { none, fft, rfft, dct1, dct2, dct3, dct4, dst1, dst2, dst3, dst4, r2hc, hc2r, dht };

/// Which direction is scaled, as in scipy.fft; `none` scales neither, as FFTW does.
enum class Norm { backward, forward, ortho, none };

struct Transform {
  /// One for each axis, or one for all. `rfft` alone is numpy.fft.rfftn: `rfft` on the last axis and `fft` on
  /// the others. The default is `fft` for a complex field and `rfft` for a real one.
  std::vector<Kind> kinds;
  Norm norm = Norm::backward;

  /// Ranks along each axis of the field, for a plan that is given a shape. Chosen if left out.
  Index grid;

  /// Where the spectrum goes. By default it stays where the last stage leaves it, which saves an exchange.
  std::optional<Layout> spectrum;

  /// Dealiasing: the spectrum is that of a grid of this smaller shape. Higher modes are dropped going forward
  /// and are zero going backward.
  Shape modes;

  /// The most separate arrays that a call takes or gives. They share every exchange.
  int fields = 1;

  /// An untransformed axis that an operator on the spectrum needs whole.
  std::optional<int> line_axis;

  /// Zero padding: the transform has these greater lengths, like `s` in scipy.fft. The field is continued
  /// with zeros going forward, and cut off going backward.
  Shape lengths = {};

  /// Axes that no stage cuts, such as that of a vector's components.
  Index whole_axes = {};

  /// Cuts the field along two axes rather than one, and makes one axis whole in each exchange.
  bool pencils = false;

  /// For a transform along one axis alone, of kind `fft` or `rfft`: that end is stored in the order that
  /// saves an exchange. `local_field_indices` and `local_wave_numbers` tell which entry lies where.
  bool scrambled_field = false;
  bool scrambled_spectrum = false;
};

REPENCIL_API std::string_view name(Kind kind);
REPENCIL_API std::string_view name(Norm norm);

/// These ignore letter case and surrounding spaces, and list the valid names when they throw.
REPENCIL_API Kind parse_kind(std::string_view text);
REPENCIL_API Norm parse_norm(std::string_view text);

}  // namespace repencil::inline REPENCIL_ABI
