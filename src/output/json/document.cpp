#include "output/json/document.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace gputime::output::json {

/// The SAX handler. `nlohmann::json::sax_parse` fixes the names of its public members.
class document::builder {
 public:
  builder(document& result, std::string_view input) : result_{&result}, input_{input} {}

  bool null() {
    return add_token(token::value_kind::null, &token::unsigned_integer, std::uint64_t{0});
  }
  bool boolean(bool value) {
    return add_token(token::value_kind::boolean, &token::unsigned_integer, std::uint64_t{value});
  }
  bool number_unsigned(std::uint64_t value) {
    return add_token(token::value_kind::unsigned_integer, &token::unsigned_integer, value);
  }
  bool number_integer(std::int64_t value) {
    return add_token(token::value_kind::negative_integer, &token::negative_integer, value);
  }
  bool number_float(double value, const std::string& /*text*/) {
    return add_token(token::value_kind::floating_point, &token::floating_point, value);
  }

  bool string(const std::string& text) {
    const token::span span{static_cast<std::uint32_t>(result_->characters_.size()),
                           static_cast<std::uint32_t>(text.size())};
    result_->characters_ += text;
    return add_token(token::value_kind::string, &token::text, span);
  }

  bool key(const std::string& text) { return string(text); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_object(std::size_t /*size*/) { return open_container(token::value_kind::object); }
  bool start_array(std::size_t /*size*/) { return open_container(token::value_kind::array); }
  bool end_object() { return close_container(); }
  bool end_array() { return close_container(); }

  /// Does not use nlohmann's message, which quotes input that may be long or unsafe to print.
  bool parse_error(std::size_t bytes_read, const std::string& /*text*/,
                   const std::exception& /*error*/) {
    if (result_->tokens_.empty()) {
      throw json::parse_error{bytes_read > input_.size() ? "it is empty"
                                                         : "it is not JSON in UTF-8"};
    }
    if (bytes_read > input_.size())
      throw json::parse_error{fmt::format("it is truncated after {} bytes", input_.size())};
    const std::string_view before = input_.substr(0, bytes_read - 1);
    throw json::parse_error{fmt::format("it is not valid JSON at line {}, column {}",
                                        1 + std::ranges::count(before, '\n'),
                                        bytes_read - (before.rfind('\n') + 1))};
  }

 private:
  template <class T>
  bool add_token(token::value_kind kind, T token::* member, T value) {
    token& added = result_->tokens_.emplace_back();
    added.kind = kind;
    added.*member = value;
    return true;
  }

  bool open_container(token::value_kind kind) {
    constexpr std::size_t max_depth = 1'000;
    if (open_containers_.size() == max_depth)
      throw json::parse_error{fmt::format("its nesting depth exceeds {}", max_depth)};
    open_containers_.push_back(result_->tokens_.size());
    return add_token(kind, &token::unsigned_integer, std::uint64_t{0});
  }

  bool close_container() {
    std::vector<token>& tokens = result_->tokens_;
    tokens[open_containers_.back()].descendant_count =
        static_cast<std::uint32_t>(tokens.size() - open_containers_.back() - 1);
    open_containers_.pop_back();
    return true;
  }

  document* result_;
  std::string_view input_;
  std::vector<std::size_t> open_containers_;
};

document::document(std::string_view input) {
  tokens_.reserve(input.size() / 4);
  characters_.reserve(input.size());
  builder handler{*this, input};
  constexpr bool requires_end_of_input = true;
  constexpr bool allow_comments = true;
  nlohmann::json::sax_parse(input.data(), input.data() + input.size(), &handler,
                            nlohmann::json::input_format_t::json, requires_end_of_input,
                            allow_comments);
}

}  // namespace gputime::output::json
