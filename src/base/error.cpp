#include "base/error.hpp"

#include <new>

namespace repencil::core {

void raise(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

Error current_error(ErrorCode code) {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::out_of_memory, "out of memory"};
  } catch (const std::exception& error) {
    return {code, error.what()};
  } catch (...) {
    return {code, "an exception of unknown type"};
  }
}

}  // namespace repencil::core
