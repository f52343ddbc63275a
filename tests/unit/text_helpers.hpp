// Helpers for checking the text that a writer produces.
#pragma once

#include <gputime/profile.hpp>

#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace unit_test {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline std::vector<std::string> split_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in{text};
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

inline std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

template <class Writer>
std::string write_to_string(Writer write, const gputime::profile& data) {
  std::string text;
  write(data, [&](std::string_view chunk) { text += chunk; });
  return text;
}

}  // namespace unit_test
