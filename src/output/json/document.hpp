#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gputime::output::json {

/// Thrown when the input is not a valid profile.
struct parse_error {
  std::string cause;
  std::string json_path{};  ///< Such as ".regions[3].calls"; empty for the whole input.
};

/// A JSON value. The contents of an array or object follow it directly, each key before its value.
struct token {
  enum class value_kind : std::uint8_t {
    null,
    boolean,
    unsigned_integer,
    negative_integer,
    floating_point,
    string,
    array,
    object
  };

  struct span {
    std::uint32_t start, size;
  };

  value_kind kind = value_kind::null;
  std::uint32_t descendant_count = 0;  ///< The number of tokens nested in it, at any depth.
  union {
    std::uint64_t unsigned_integer = 0;  ///< Also holds a boolean.
    std::int64_t negative_integer;
    double floating_point;
    span text;
  };

  [[nodiscard]] const token* get_first_child() const { return this + 1; }
  [[nodiscard]] const token* get_next_sibling() const { return this + 1 + descendant_count; }
};

/// A parsed JSON text, in two flat arrays. A `nlohmann::json` allocates for every key, which makes
/// it several times too slow for merging thousands of files.
class document {
 public:
  /// Up to this input size, token and character offsets fit in 32 bits.
  static constexpr std::size_t max_bytes = std::size_t{1} << 30U;

  /// @throws parse_error if `input` is not valid JSON.
  explicit document(std::string_view input);

  [[nodiscard]] const token& get_root() const { return tokens_.front(); }

  [[nodiscard]] std::string_view get_text(const token& string_token) const {
    return {characters_.data() + string_token.text.start, string_token.text.size};
  }

 private:
  class builder;

  std::vector<token> tokens_;
  std::string characters_;
};

}  // namespace gputime::output::json
