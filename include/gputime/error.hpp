#pragma once

#include <gputime/detail/export.hpp>

#include <stdexcept>
#include <string>
#include <utility>

namespace gputime {

/// The exception that gputime throws. `what()` is the complete message; the accessors give the
/// details of a failed CUDA call to code that handles it.
class GPUTIME_API error : public std::runtime_error {
 public:
  /// The location and status of a failed CUDA call.
  struct origin {
    std::string file;
    int line = 0;
    std::string expression;
    int code = 0;      ///< The status code, as defined by the library that returned it.
    std::string name;  ///< Such as "cudaErrorMemoryAllocation".
    int device = -1;   ///< The current device, or -1 if there is none.
  };

  /// @param message The text that `what()` returns.
  /// @param source The failed CUDA call. Omit it for any other error.
  explicit error(const std::string& message, origin source = origin{{}, 0, {}, 0, {}, -1})
      : std::runtime_error{message}, source_{std::move(source)} {}

  /// @return The source file of the failed check, or "" if no check failed.
  [[nodiscard]] const std::string& file() const noexcept { return source_.file; }
  /// @return The line of the failed check, or 0 if no check failed.
  [[nodiscard]] int line() const noexcept { return source_.line; }
  /// @return The source text of the checked expression, or "" if no check failed.
  [[nodiscard]] const std::string& expression() const noexcept { return source_.expression; }
  /// @return The status code, as defined by the library that returned it, or 0 if there is none.
  [[nodiscard]] int code() const noexcept { return source_.code; }
  /// @return The name of the status, such as "cudaErrorMemoryAllocation", or "" if there is none.
  [[nodiscard]] const std::string& name() const noexcept { return source_.name; }
  /// @return The device that was current at the failure, or -1 if it is unknown.
  [[nodiscard]] int device() const noexcept { return source_.device; }

 private:
  origin source_;
};

}  // namespace gputime
