// The ways in which two values of a metric combine when threads or ranks are merged. Each is
// associative, and all but `first_non_empty` are commutative.
#pragma once

#include <gputime/profile.hpp>

#include <algorithm>
#include <map>
#include <optional>

namespace gputime::model {

/// Keeps the kind with the higher precedence: host < gpu < graph < loose.
///
/// A region with any GPU call is a GPU region, and one with any replay is a graph region. `loose`
/// is highest because the analysis must never treat unrelated operations as calls of one region.
///
/// @param into The kind so far, which receives the result.
/// @param more The kind of further calls.
constexpr void merge_kind(region_kind& into, region_kind more) noexcept {
  constexpr auto get_precedence = [](region_kind kind) {
    switch (kind) {
      case region_kind::host:
        return 0;
      case region_kind::gpu:
        return 1;
      case region_kind::graph:
        return 2;
      case region_kind::loose:
        return 3;
    }
    return 0;
  };
  if (get_precedence(more) > get_precedence(into)) into = more;
}

/// Combines two backends: `none` is the identity, and two different backends give `mixed`.
///
/// @param into The backend so far, which receives the result.
/// @param more The backend that timed further calls.
constexpr void merge_backend(backend_kind& into, backend_kind more) noexcept {
  if (more == into || more == backend_kind::none) return;
  into = into == backend_kind::none ? more : backend_kind::mixed;
}

/// Function objects that are called as `aggregate(into, more)`.
namespace aggregation {

/// Adds numbers and durations, optional ones where present, and maps key by key.
struct sum {
  template <class T>
  void operator()(T& into, const T& more) const {
    into += more;
  }

  template <class T>
  void operator()(std::optional<T>& into, const std::optional<T>& more) const {
    if (more) into = into.value_or(T{}) + *more;
  }

  template <class Key, class T>
  void operator()(std::map<Key, T>& into, const std::map<Key, T>& more) const {
    for (const auto& [key, value] : more) into[key] += value;
  }
};

/// Keeps the smaller value. An empty optional is ignored.
struct min {
  template <class T>
  void operator()(T& into, const T& more) const {
    into = std::min(into, more);
  }

  template <class T>
  void operator()(std::optional<T>& into, const std::optional<T>& more) const {
    if (more && (!into || *more < *into)) into = more;
  }
};

/// Keeps the larger value. An empty optional is ignored, as it compares less than any value.
struct max {
  template <class T>
  void operator()(T& into, const T& more) const {
    into = std::max(into, more);
  }
};

/// Logical or.
struct any {
  void operator()(bool& into, bool more) const { into = into || more; }
};

/// Keeps `into` unless it is empty.
struct first_non_empty {
  template <class T>
  void operator()(T& into, const T& more) const {
    if (into.empty()) into = more;
  }
};

/// Applies `merge_kind`.
struct kind_precedence {
  void operator()(region_kind& into, region_kind more) const { merge_kind(into, more); }
};

/// Applies `merge_backend`.
struct same_or_mixed {
  void operator()(backend_kind& into, backend_kind more) const { merge_backend(into, more); }
};

}  // namespace aggregation
}  // namespace gputime::model
