#include "io/file.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/temporary.hpp"
#include "mpi/mpi.hpp"

namespace repencil::core {
namespace {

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
  const struct stat status = file.status();
  require_regular(status);
  size_ = status.st_size;
  check_mpi(MPI_File_open(MPI_COMM_SELF, fmt::format("/dev/fd/{}", static_cast<int>(file)).c_str(),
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

}  // namespace repencil::core
