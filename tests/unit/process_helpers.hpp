// Temporary changes to the test process's environment and standard streams.
#pragma once

#include "text_helpers.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>

namespace unit_test {

/// Sets the environment variable `name` until the end of the scope. A null `value` unsets it.
class scoped_environment_variable {
 public:
  scoped_environment_variable(const char* name, const char* value) : name_{name} {
    if (const char* previous_value = std::getenv(name)) previous_value_ = previous_value;
    set_value(value);
  }
  scoped_environment_variable(const scoped_environment_variable&) = delete;
  scoped_environment_variable& operator=(const scoped_environment_variable&) = delete;
  ~scoped_environment_variable() {
    set_value(previous_value_ ? previous_value_->c_str() : nullptr);
  }

 private:
  void set_value(const char* value) {
    value != nullptr ? ::setenv(name_, value, 1) : ::unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> previous_value_;
};

/// Runs `action`, which must not throw, with `stream` redirected to `descriptor`.
template <class Action>
void run_with_redirected_stream(std::FILE* stream, int descriptor, Action action) {
  std::fflush(stream);
  const int saved_descriptor = ::dup(::fileno(stream));
  ::dup2(descriptor, ::fileno(stream));
  action();
  std::fflush(stream);
  ::dup2(saved_descriptor, ::fileno(stream));
  ::close(saved_descriptor);
}

/// @return The text that `action` writes to `stream`.
template <class Action>
std::string capture_stream(std::FILE* stream, Action action) {
  std::FILE* file = std::tmpfile();
  run_with_redirected_stream(stream, ::fileno(file), action);
  std::string text = read_file("/proc/self/fd/" + std::to_string(::fileno(file)));
  std::fclose(file);
  return text;
}

}  // namespace unit_test
