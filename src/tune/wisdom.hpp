// The file that keeps tuned choices from job to job. These calls are local, and their errors name the file.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace repencil::core {

struct WisdomEntry {
  std::map<std::string, std::string> key;  ///< The problem, and all else that the best choice depends on.
  std::string choice;
  std::string effort;
};

/// A file that is absent or blank holds nothing. Throws if it is damaged, or of a newer version.
std::vector<WisdomEntry> read_wisdom(const std::string& path);

/// Adds entries in the place of those with the same keys. Jobs that save at once take turns, and a reader
/// sees the old file or the new one. A file that cannot be read is left as it is.
void save_wisdom(const std::string& path, const std::vector<WisdomEntry>& entries);

}  // namespace repencil::core
