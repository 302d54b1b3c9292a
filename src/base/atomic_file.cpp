#include "base/atomic_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace repencil::core {
namespace {

namespace fs = std::filesystem;

/// Removes what killed jobs left in `folder` under names that start so.
void remove_leftovers(const fs::path& folder, const std::string& start) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(start)) unlink(entry.path().c_str());
  }
}

}  // namespace

fs::path resolved(const fs::path& path) {
  fs::path target = fs::absolute(path);
  for (int hops = 0; hops < 40 && fs::is_symlink(target); ++hops)
    target = target.parent_path() / fs::read_symlink(target);
  return target;
}

AtomicFile::AtomicFile(const std::string& target, bool named) {
  require(!target.empty(), "the path is empty");
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  check_system(exists || errno == ENOENT);
  if (exists) require_regular(old);
  if (exists) check_system(access(target.c_str(), W_OK) == 0);
  target_ = resolved(target);
  const std::string start = fmt::format(".repencil-{}-", digest(target_.filename().string()));
  if (named) remove_leftovers(target_.parent_path(), start);
  file_.emplace(target_.parent_path() / fmt::format("{}{:08x}.partial", start, std::random_device()()), named,
                0666);
  if (exists) fchmod(file_->descriptor(), (old.st_mode & 0777) | S_IWUSR);
}

void AtomicFile::reserve(std::int64_t bytes) const {
  check_system(fallocate(file_->descriptor(), 0, 0, bytes) == 0 || errno == EOPNOTSUPP);
}

}  // namespace repencil::core
