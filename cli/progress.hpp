// A progress bar on standard error, which rank 0 draws if that is a terminal.
#pragma once

namespace repencil::cli {

class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// `done` lies between 0 and 1.
  void operator()(double done);

 private:
  void clear() noexcept;

  bool visible_;
  bool drawn_ = false;
};

}  // namespace repencil::cli
