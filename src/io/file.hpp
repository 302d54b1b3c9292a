// One rank's access to a file through MPI-IO.
// Nothing here is collective, so a failure on one rank cannot leave the others inside MPI.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <string>

namespace repencil::core {

/// Its errors give the cause, but not the path.
class File {
 public:
  enum class Mode { read, write };

  File(const std::string& path, Mode mode);
  File(const File&) = delete;
  ~File();

  std::int64_t size() const { return size_; }
  void read(std::int64_t offset, void* data, std::int64_t bytes) const;
  /// Returns once the bytes are on the disk.
  void write(std::int64_t offset, const void* data, std::int64_t bytes) const;

 private:
  MPI_File handle_ = MPI_FILE_NULL;
  std::int64_t size_ = 0;
};

}  // namespace repencil::core
