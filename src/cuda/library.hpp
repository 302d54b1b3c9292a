// NVIDIA's libraries are loaded when they are first needed, so that CPU plans run where they are absent.
#pragma once

#include <string>

namespace repencil::core::gpu {

/// Stays loaded. Throws `unavailable`, saying what to install, if it is missing or lacks a function.
class Library {
 public:
  /// Looks along the loader's path, and then in `folder`, where the build found it.
  Library(const std::string& file, const std::string& folder, std::string package);

  void* find(const char* name) const;

  /// Loads a file of the same folder, if it is there, so that the library finds it by its name alone.
  void load_neighbour(const std::string& file) const;

 private:
  void* handle_;
  std::string package_;
};

}  // namespace repencil::core::gpu

/// In a struct derived from Library: a member that stands for the function of that name.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define REPENCIL_IMPORT(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))
