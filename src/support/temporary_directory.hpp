// Header-only, so that tests and benchmarks that link only the public library can use it.
#pragma once

#include <gputime/detail/environment.hpp>
#include <gputime/error.hpp>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

namespace gputime::support {

/// Owns a new directory that only the current user can access. The destructor removes it with its
/// contents.
class temporary_directory {
 public:
  /// Creates the directory under `TMPDIR`, or under /tmp if that variable is unset or empty.
  /// @param prefix The start of the directory's name; a unique suffix is appended.
  /// @throws gputime::error if the directory cannot be created.
  explicit temporary_directory(std::string_view prefix = "gputime") {
    const std::string_view configured_parent = detail::get_environment_value("TMPDIR");
    const std::filesystem::path parent = configured_parent.empty() ? "/tmp" : configured_parent;
    std::error_code status;
    std::string name_template = std::filesystem::absolute(parent / prefix, status).string();
    if (status) throw_creation_error(parent.string(), status);
    name_template += "-XXXXXX";
    if (::mkdtemp(name_template.data()) == nullptr) {
      status.assign(errno, std::generic_category());
      throw_creation_error(parent.string(), status);
    }
    path_ = name_template;
  }

  temporary_directory(const temporary_directory&) = delete;
  temporary_directory& operator=(const temporary_directory&) = delete;

  ~temporary_directory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  /// @return The directory's absolute path.
  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

 private:
  [[noreturn]] static void throw_creation_error(std::string parent, std::error_code status) {
    // `escape_text` is hidden in a shared library, so mask all but printable ASCII instead.
    for (char& byte : parent) {
      if (byte < ' ' || byte > '~') byte = '?';
    }
    throw error{"gputime: cannot create a temporary directory in \"" + parent +
                "\": " + status.message() + ". Set TMPDIR."};
  }

  std::filesystem::path path_;
};

}  // namespace gputime::support
