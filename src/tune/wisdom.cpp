#include "tune/wisdom.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"

namespace repencil::core {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lesson, key, choice, effort)

namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

constexpr const char* format = "repencil wisdom";
constexpr int version = 1;
constexpr std::uintmax_t most_bytes = 64 << 20;

void check_system(bool success) {
  if (!success) throw std::system_error(errno, std::generic_category());
}

std::vector<Lesson> read(const fs::path& path) {
  if (!fs::exists(path)) return {};
  require(fs::is_regular_file(path), "it is not a regular file");
  require(fs::file_size(path) <= most_bytes, "it is larger than {}", bytes_text(most_bytes));
  std::ifstream stream(path, std::ios::binary);
  check_system(stream.is_open());
  const std::string text(std::istreambuf_iterator<char>(stream), {});
  if (trimmed(text).empty()) return {};
  try {
    const Json file = Json::parse(text);
    require(file.contains("version") && file["version"].is_number() && file["version"] >= 1,
            "it is not wisdom of repencil");
    require(file["version"] == version, "it has version {}, which is newer than this library's, {}",
            file["version"].dump(), version);
    require(file.contains("format") && file["format"] == format, "it is not wisdom of repencil");
    return file.at("entries").get<std::vector<Lesson>>();
  } catch (const Json::exception& error) {
    fail(ErrorCode::file, "it is damaged: {:.200}", error.what());
  }
}

/// Locks a file beside the wisdom, and writes the new wisdom into it. Renaming that file both publishes it
/// and ends the turn, so a job that was killed leaves no lock that matters.
class Draft {
 public:
  explicit Draft(const fs::path& wisdom) : path_(wisdom.string() + ".draft") {
    for (int turn = 0; !try_lock(); ++turn) {
      require(turn < 3000, "another job has kept {} locked for too long", path_.string());
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  Draft(const Draft&) = delete;
  ~Draft() {
    if (!published_) unlink(path_.c_str());
  }

  void publish(const std::string& text, const fs::path& wisdom) {
    const int file = fileno(file_.get());
    check_system(ftruncate(file, 0) == 0 &&
                 std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size() &&
                 std::fflush(file_.get()) == 0 && fsync(file) == 0);
    if (struct stat old{}; stat(wisdom.c_str(), &old) == 0) {
      check_system(access(wisdom.c_str(), W_OK) == 0);
      fchmod(file, old.st_mode & 0777);
    }
    check_system(std::rename(path_.c_str(), wisdom.c_str()) == 0);
    published_ = true;
  }

 private:
  bool try_lock() {
    const int file = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    check_system(file >= 0);
    file_.reset(fdopen(file, "r+"));
    check_system(file_ != nullptr);
    if (flock(file, LOCK_EX | LOCK_NB) != 0)
      return check_system(errno == EWOULDBLOCK || errno == EINTR), false;
    // The last holder may have renamed it since it was opened.
    struct stat held {};
    struct stat named {};
    return fstat(file, &held) == 0 && stat(path_.c_str(), &named) == 0 && held.st_ino == named.st_ino;
  }

  fs::path path_;
  File file_{nullptr, std::fclose};
  bool published_ = false;
};

}  // namespace

std::vector<Lesson> read_wisdom(const std::string& path) {
  std::vector<Lesson> lessons;
  if (const auto error = attempt([&] { lessons = read(path); })) {
    fail(ErrorCode::file, "the wisdom file {} is ignored and left as it is: {}", path, error->what());
  }
  return lessons;
}

void save_wisdom(const std::string& path, const std::vector<Lesson>& lessons) {
  const auto error = attempt([&] {
    fs::path target = path;  // A link stays a link, even if what it names does not exist yet.
    for (int hops = 0; hops < 40 && fs::is_symlink(target); ++hops)
      target = target.parent_path() / fs::read_symlink(target);
    Draft draft(target);
    std::vector<Lesson> all = read(target);
    for (const Lesson& lesson : lessons) {
      std::erase_if(all, [&](const Lesson& old) { return old.key == lesson.key; });
      all.push_back(lesson);
    }
    const Json file{{"format", format}, {"version", version}, {"entries", all}};
    draft.publish(file.dump(1, ' ', false, Json::error_handler_t::replace) + '\n', target);
  });
  if (error) fail(ErrorCode::file, "cannot save the wisdom file {}: {}", path, error->what());
}

}  // namespace repencil::core
