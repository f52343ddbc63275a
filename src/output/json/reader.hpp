#pragma once

#include "model/histogram.hpp"
#include "output/json/document.hpp"
#include "output/json/fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

namespace gputime::output::json {

/// Reads the members of one JSON object, through the operations that fields.hpp describes. Each
/// throws `parse_error` for a missing or invalid value.
class object_reader {
 public:
  template <class T>
  using reference = T&;

  object_reader(const document& parsed_document, const token& object)
      : document_{&parsed_document}, object_{&object}, search_start_{object.get_first_child()} {
    require_kind(object, token::value_kind::object, "an object");
    for (const token* name = object.get_first_child(); name != object.get_next_sibling();
         name = name->get_next_sibling()->get_next_sibling()) {
      key_filter_ |= hash_to_bit(parsed_document.get_text(*name));
    }
  }

  template <class T>
  void visit_required(std::string_view key, T& member) {
    if (!read_member(key, member)) throw parse_error{"is missing", fmt::format(".{}", key)};
  }

  template <class T>
  void visit_defaulted(std::string_view key, T& member) {
    read_member(key, member);
  }

  template <class T>
  void visit_defaulted(std::string_view key, T& member, const T& default_value) {
    if (!read_member(key, member)) member = default_value;
  }

  template <class... Arguments>
  void visit_sparse(std::string_view key, Arguments&&... arguments) {
    visit_defaulted(key, arguments...);
  }

  template <class T>
  T* visit_flattened(std::string_view key, std::optional<T>& member) {
    return find_value(key) != nullptr ? &member.emplace() : nullptr;
  }

  static void visit_null(std::string_view /*key*/) {}

  template <class Function>
  void visit_object(std::string_view key, const Function& visit_members) {
    read_if_present(key, [&](const token& value) {
      object_reader nested{*document_, value};
      visit_members(nested);
    });
  }

 private:
  static void require_kind(const token& value, token::value_kind expected,
                           const char* description) {
    if (value.kind != expected) throw parse_error{fmt::format("must be {}", description)};
  }

  /// Maps `key` to one bit of `key_filter_`, a Bloom filter that avoids a search for most absent
  /// keys.
  static std::uint64_t hash_to_bit(std::string_view key) {
    const std::size_t initial = key.empty() ? 0 : static_cast<unsigned char>(key.front());
    return std::uint64_t{1} << ((7 * initial + key.size()) % 64);
  }

  /// The search starts after the previous match, which is where the writer puts the next key.
  /// @return The value of `key`; null if it is absent or JSON null.
  const token* find_value(std::string_view key) {
    if ((key_filter_ & hash_to_bit(key)) == 0) return nullptr;
    for (const auto& [from, to] : {std::pair{search_start_, object_->get_next_sibling()},
                                   {object_->get_first_child(), search_start_}}) {
      for (const token* name = from; name != to;
           name = name->get_next_sibling()->get_next_sibling()) {
        if (document_->get_text(*name) != key) continue;
        search_start_ = name->get_next_sibling()->get_next_sibling();
        return name->get_next_sibling()->kind != token::value_kind::null ? name->get_next_sibling()
                                                                         : nullptr;
      }
    }
    return nullptr;
  }

  template <class Function>
  bool read_if_present(std::string_view key, const Function& consume) {
    const token* value = find_value(key);
    try {
      if (value != nullptr) consume(*value);
    } catch (parse_error& failure) {
      failure.json_path.insert(0, fmt::format(".{}", key));
      throw;
    }
    return value != nullptr;
  }

  template <class T>
  bool read_member(std::string_view key, T& member) {
    return read_if_present(key, [&](const token& value) { this->read_value(value, member); });
  }

  template <class Function>
  static void for_each_element(const token& elements, const Function& consume) {
    require_kind(elements, token::value_kind::array, "an array");
    std::size_t index = 0;
    try {
      for (const token* element = elements.get_first_child();
           element != elements.get_next_sibling(); element = element->get_next_sibling(), ++index)
        consume(*element);
    } catch (parse_error& failure) {
      failure.json_path.insert(0, fmt::format("[{}]", index));
      throw;
    }
  }

  /// Some tools write 1000 as 1000.0 or 1e3.
  template <class T>
  static T read_integer(const token& value) {
    using limits = std::numeric_limits<T>;
    if (value.kind == token::value_kind::unsigned_integer &&
        value.unsigned_integer <= std::uint64_t{limits::max()}) {
      return static_cast<T>(value.unsigned_integer);
    }
    if (value.kind == token::value_kind::negative_integer &&
        value.negative_integer >= std::int64_t{limits::min()}) {
      return static_cast<T>(value.negative_integer);
    }
    if (value.kind == token::value_kind::floating_point &&
        std::trunc(value.floating_point) == value.floating_point &&
        value.floating_point >= static_cast<double>(limits::min()) &&
        value.floating_point < std::ldexp(1, limits::digits)) {
      return static_cast<T>(value.floating_point);
    }
    throw parse_error{
        fmt::format("must be an integer from {} to {}", limits::min(), limits::max())};
  }

  template <class T>
  void read_value(const token& value, T& member) const {
    if constexpr (std::is_enum_v<T>) {
      constexpr auto enumerator_names = get_enumerator_names(T{});
      const auto* name = std::ranges::find(enumerator_names, read_string(value));
      if (name == enumerator_names.end())
        throw parse_error{fmt::format("must be one of {}", fmt::join(enumerator_names, ", "))};
      member = static_cast<T>(name - enumerator_names.begin());
    } else if constexpr (std::is_integral_v<T>) {
      member = read_integer<T>(value);
    } else {
      object_reader nested{*document_, value};
      visit_fields(nested, member);
    }
  }

  static void read_value(const token& value, bool& member) {
    require_kind(value, token::value_kind::boolean, "true or false");
    member = value.unsigned_integer != 0;
  }

  static void read_value(const token& value, double& member) {
    const bool is_unsigned = value.kind == token::value_kind::unsigned_integer;
    const bool is_negative = value.kind == token::value_kind::negative_integer;
    if (!is_unsigned && !is_negative)
      require_kind(value, token::value_kind::floating_point, "a number");
    member = is_unsigned   ? static_cast<double>(value.unsigned_integer)
             : is_negative ? static_cast<double>(value.negative_integer)
                           : value.floating_point;
  }

  static void read_value(const token& value, duration& member) {
    constexpr double max_nanoseconds = 1e24;  // A million ranks for thirty years.
    double nanoseconds = 0;
    read_value(value, nanoseconds);
    if (std::abs(nanoseconds) > max_nanoseconds)
      throw parse_error{fmt::format("exceeds {}", max_nanoseconds)};
    member = duration{nanoseconds};
  }

  [[nodiscard]] std::string_view read_string(const token& value) const {
    require_kind(value, token::value_kind::string, "a string");
    return document_->get_text(value);
  }

  void read_value(const token& value, std::string& member) const { member = read_string(value); }

  template <class T>
  void read_value(const token& value, std::optional<T>& member) const {
    read_value(value, member.emplace());
  }

  template <class T>
  void read_value(const token& value, std::vector<T>& elements) const {
    for_each_element(
        value, [&](const token& element) { this->read_value(element, elements.emplace_back()); });
  }

  void read_value(const token& value, std::array<std::uint32_t, 3>& extent) const {
    std::vector<std::uint32_t> elements;
    read_value(value, elements);
    if (elements.size() != extent.size()) throw parse_error{"must have three numbers"};
    std::ranges::copy(elements, extent.begin());
  }

  template <class Enum>
  void read_value(const token& value, std::map<Enum, std::uint64_t>& counts) const {
    object_reader nested{*document_, value};
    constexpr auto enumerator_names = get_enumerator_names(Enum{});
    for (std::size_t i = 0; i < enumerator_names.size(); ++i) {
      if (std::uint64_t count = 0; nested.read_member(enumerator_names[i], count))
        counts[static_cast<Enum>(i)] = count;
    }
  }

  void read_value(const token& value, statistics::flags& upper_bounds) const {
    for_each_element(value, [&](const token& element) {
      for (const auto& [name, flag] : upper_bound_flags)
        upper_bounds.*flag = upper_bounds.*flag || read_string(element) == name;
    });
  }

  static void read_value(const token& value, std::vector<bucket>& distribution) {
    distribution.reserve(std::min(value.descendant_count, model::max_bucket_index + 1));
    unsigned bucket_index = 0;
    for_each_element(value, [&](const token& element) {
      const auto count = read_integer<std::int64_t>(element);
      if (bucket_index > model::max_bucket_index ||
          count < -std::int64_t{model::max_bucket_index}) {
        throw parse_error{"exceeds the maximum bucket index"};
      }
      if (count > 0)
        distribution.push_back(
            {model::get_bucket_midpoint(bucket_index), static_cast<std::uint64_t>(count)});
      bucket_index += count < 0 ? static_cast<unsigned>(-count) : 1;
    });
  }

  const document* document_;
  const token* object_;
  const token* search_start_;
  std::uint64_t key_filter_ = 0;
};

}  // namespace gputime::output::json
