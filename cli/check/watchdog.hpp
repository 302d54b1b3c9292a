// Ends a process that hangs where no time limit of the library's reaches, such as inside MPI or CUDA.
#pragma once

#include <chrono>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <thread>

namespace repencil::cli {

class Watchdog {
 public:
  /// It lasts until the process ends, since MPI_Finalize may hang too.
  static Watchdog& instance() {
    static Watchdog& watchdog = *new Watchdog;
    return watchdog;
  }

  /// Unless this is called again within `seconds`, another thread runs `last_words` and exits with status 1.
  void arm(double seconds, std::function<void()> last_words) {
    const std::lock_guard lock(mutex_);
    left_ = seconds;
    last_words_ = std::move(last_words);
  }

 private:
  Watchdog() {
    // It counts its own turns, so the time that a job is suspended does not count.
    std::thread([this] {
      constexpr std::chrono::duration<double> turn(0.05);
      for (;; std::this_thread::sleep_for(turn)) {
        const std::lock_guard lock(mutex_);
        left_ -= turn.count();
        if (left_ > 0 || !last_words_) continue;
        last_words_();
        std::_Exit(1);
      }
    }).detach();
  }

  std::mutex mutex_;
  double left_ = 0;
  std::function<void()> last_words_;
};

}  // namespace repencil::cli
