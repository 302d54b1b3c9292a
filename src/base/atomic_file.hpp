// A new file that takes another's place only when it is whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "base/temporary.hpp"

namespace repencil::core {

/// The absolute path of the file that `path` names, past any links. That file need not exist.
std::filesystem::path resolved(const std::filesystem::path& path);

/// It lies beside its target, and is removed again unless it is committed. Errors give the cause, not the
/// path.
class AtomicFile {
 public:
  AtomicFile(const std::string& target, bool named);

  const Temporary& file() const { return *file_; }
  void reserve(std::int64_t bytes) const;
  /// The target keeps its permissions, and the links to it.
  void commit() { file_->replace(target_); }

 private:
  std::filesystem::path target_;
  std::optional<Temporary> file_;
};

}  // namespace repencil::core
