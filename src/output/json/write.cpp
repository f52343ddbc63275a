#include "model/histogram.hpp"
#include "output/json/fields.hpp"
#include "output/json/json.hpp"
#include "support/json_writer.hpp"

#include <algorithm>
#include <type_traits>

namespace gputime::output {
namespace json {
namespace {

/// Writes a profile's members through the operations that fields.hpp describes.
class profile_writer {
 public:
  template <class T>
  using reference = const T&;

  explicit profile_writer(const support::text_sink& sink) : json_{sink} {}

  void write_profile(const profile& data) {
    json_.write_object([&] {
      visit_required("format", format_version);
      visit_fields(*this, data);
    });
    json_.end_document();
  }

  template <class T>
  void visit_required(std::string_view key, const T& member) {
    if (json_.get_depth() == 1) json_.break_line();
    json_.write_key(key);
    write_value(member);
  }

  template <class T, class... Default>
  void visit_defaulted(std::string_view key, const T& member, const Default&... /*default_value*/) {
    visit_required(key, member);
  }

  template <class T>
  void visit_sparse(std::string_view key, const T& member, const T& default_value = {}) {
    if (member != default_value) visit_required(key, member);
  }

  template <class T>
  void visit_sparse(std::string_view key, const std::optional<T>& member) {
    if (member) visit_required(key, *member);
  }

  template <class T>
  void visit_sparse(std::string_view key, const std::vector<T>& member) {
    if (!member.empty()) visit_required(key, member);
  }

  template <class T>
  static const T* visit_flattened(std::string_view /*key*/, const std::optional<T>& member) {
    return member ? &*member : nullptr;
  }

  void visit_null(std::string_view key) { json_.write_key(key).write_null(); }

  template <class Function>
  void visit_object(std::string_view key, const Function& visit_members) {
    json_.write_key(key).write_object([&] { visit_members(*this); });
  }

 private:
  template <class T>
  void write_element(const T& value) {
    if (json_.get_depth() <= 3) json_.break_line(2);  // One line for each region or trace event.
    write_value(value);
  }

  template <class T>
  void write_value(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      json_.write_value(get_enumerator_name(value));
    } else if constexpr (std::is_arithmetic_v<T> || std::is_convertible_v<T, std::string_view>) {
      json_.write_value(value);
    } else {
      json_.write_object([&] { visit_fields(*this, value); });
    }
  }

  void write_value(duration time) { json_.write_value(time.count()); }

  template <class T>
  void write_value(const std::optional<T>& value) {
    value ? write_value(*value) : json_.write_null();
  }

  template <class T>
  void write_value(const std::vector<T>& elements) {
    json_.write_array([&] {
      for (const T& element : elements) write_element(element);
    });
  }

  void write_value(const std::array<std::uint32_t, 3>& extent) {
    write_value(std::vector(extent.begin(), extent.end()));
  }

  template <class Enum>
  void write_value(const std::map<Enum, std::uint64_t>& counts) {
    json_.write_object([&] {
      for (const auto& [enumerator, count] : counts) {
        json_.write_member(get_enumerator_name(enumerator), count);
      }
    });
  }

  void write_value(const statistics::flags& upper_bounds) {
    json_.write_array([&] {
      for (const auto& [key, flag] : upper_bound_flags) {
        if (upper_bounds.*flag) write_element(key);
      }
    });
  }

  /// Writes the call count of each bucket from index 0, with -n for a run of n empty buckets.
  void write_value(const std::vector<bucket>& distribution) {
    std::vector<std::int64_t> counts;
    std::int64_t next_index = 0;
    for (const bucket& histogram_bucket : distribution) {
      const std::int64_t index = model::get_bucket_index(histogram_bucket.time);
      if (index > next_index) counts.push_back(next_index - index);
      if (index >= next_index) counts.push_back(0);
      counts.back() += static_cast<std::int64_t>(histogram_bucket.calls);
      next_index = std::max(next_index, index + 1);
    }
    write_value(counts);
  }

  support::json_writer json_;
};

}  // namespace
}  // namespace json

void write_json(const profile& data, const support::text_sink& sink) {
  json::profile_writer{sink}.write_profile(data);
}

}  // namespace gputime::output
