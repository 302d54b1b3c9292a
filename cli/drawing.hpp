// Draws which rank holds what at each stage of a plan.
#pragma once

#include <repencil/report.hpp>

#include <string>

namespace repencil::cli {

/// An SVG document with one block for each stage, of which the first three axes show.
std::string drawing(const std::string& title, const Preview& plan);

}  // namespace repencil::cli
