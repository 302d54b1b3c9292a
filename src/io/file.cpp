#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "base/error.hpp"
#include "comm/mpi.hpp"

namespace repencil::core {
namespace {

void check_system(bool succeeded) {
  if (!succeeded) fail(ErrorCode::file, "{}", std::generic_category().message(errno));
}

void require_regular(const struct stat& status) {
  require(S_ISREG(status.st_mode), "it is {}",
          S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
}

struct Descriptor {
  Descriptor(const std::string& path, int flags) : number(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    check_system(number >= 0);
  }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(number); }

  int number;
};

/// Calls `move(done, count, status)` for pieces that an int can count.
template <class Move>
void in_pieces(std::int64_t bytes, const char* call, Move&& move) {
  for (std::int64_t done = 0; done < bytes;) {
    MPI_Status status;
    int moved = 0;
    check_mpi(move(done, static_cast<int>(std::min<std::int64_t>(bytes - done, 1 << 30)), &status), call);
    MPI_Get_count(&status, MPI_BYTE, &moved);
    require(moved > 0, "{} stopped after {} of {} bytes", call, done, bytes);
    done += moved;
  }
}

}  // namespace

File::File(const std::string& path, Mode mode) {
  // MPI reads a colon in a path as a file system's name, limits its length, and blurs the cause of a
  // failure. So we open the file, and MPI opens our descriptor. O_NONBLOCK keeps a pipe from blocking us.
  const Descriptor file(path, (mode == Mode::read ? O_RDONLY : O_WRONLY) | O_NONBLOCK);
  struct stat status {};
  check_system(fstat(file.number, &status) == 0);
  require_regular(status);
  size_ = status.st_size;
  check_mpi(MPI_File_open(MPI_COMM_SELF, fmt::format("/dev/fd/{}", file.number).c_str(),
                          mode == Mode::read ? MPI_MODE_RDONLY : MPI_MODE_WRONLY, MPI_INFO_NULL, &handle_),
            "MPI_File_open");
}

File::~File() { MPI_File_close(&handle_); }

void File::read(std::int64_t offset, void* data, std::int64_t bytes) const {
  in_pieces(bytes, "MPI_File_read_at", [&](std::int64_t done, int count, MPI_Status* status) {
    return MPI_File_read_at(handle_, offset + done, static_cast<char*>(data) + done, count, MPI_BYTE, status);
  });
}

void File::write(std::int64_t offset, const void* data, std::int64_t bytes) const {
  in_pieces(bytes, "MPI_File_write_at", [&](std::int64_t done, int count, MPI_Status* status) {
    return MPI_File_write_at(handle_, offset + done, static_cast<const char*>(data) + done, count, MPI_BYTE,
                             status);
  });
  check_mpi(MPI_File_sync(handle_), "MPI_File_sync");
}

Draft::Draft(const std::string& target, std::int64_t bytes) {
  require(!target.empty(), "the path is empty");
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  check_system(exists || errno == ENOENT);
  if (exists) require_regular(old);
  if (exists) check_system(access(target.c_str(), W_OK) == 0);
  // A link keeps pointing at the file.
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(target));
  const std::string path =
      target_.parent_path() / fmt::format(".repencil-{:08x}.partial", std::random_device()());
  const Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL);
  if (exists) fchmod(file.number, (old.st_mode & 0777) | S_IWUSR);
  if (fallocate(file.number, 0, 0, bytes) != 0 && errno != EOPNOTSUPP) {
    const int cause = errno;
    unlink(path.c_str());
    fail(ErrorCode::file, "{}", std::generic_category().message(cause));
  }
  path_ = path;
}

Draft::~Draft() {
  if (!path_.empty()) unlink(path_.c_str());
}

void Draft::commit() {
  check_system(rename(path_.c_str(), target_.c_str()) == 0);
  path_.clear();
}

}  // namespace repencil::core
