#pragma once

#include <gputime/profile.hpp>

#include <vector>

namespace gputime::analysis {

/// The warm-up in a region's GPU time or in its host time: the amount by which slow first calls, of
/// the region or of those nested in it, exceed a typical call. A region's "parts" are its children
/// and its operations.
struct warm_up_time {
  duration total{};
  /// What to subtract from the region's total before dividing a part by it. This is below `total`
  /// if the parts would otherwise exceed the region, or if the whole region is warm-up.
  duration excluded_from_base{};
  /// The portion of `excluded_from_base` that is in none of the parts.
  duration outside_parts{};
  /// The parts contain warm-up that could not be assigned to any of them.
  bool is_approximate = false;
  /// A call of a part that is longer than this was made during a slow first call.
  duration max_steady_call = duration::max();
};

/// A region of a profile, with links to its parent, its children and its device.
struct profile_node {
  const gputime::region* region = nullptr;
  const gputime::region* parent = nullptr;    ///< Null for a root.
  const profile_node* parent_node = nullptr;  ///< The node of `parent`.
  std::vector<const profile_node*> children;
  /// The parent path exists on several devices, none of them this region's. `parent` is only one
  /// candidate, and each candidate may contain some of this region's calls.
  bool is_parent_ambiguous = false;
  /// Some GPU region nested in this path is on another device or inside a host region, so its time
  /// cannot be compared with this region's.
  bool has_indirect_gpu_work = false;
  /// This region or a descendant has a GPU time or an operation, or a call whose work is unknown.
  bool may_have_gpu_work = false;
  /// An NVTX range with no GPU work that appears to be internal to a library: it or an enclosing
  /// range with no GPU work has a qualified name, as in "domain:name" or "aten::view".
  bool is_library_host_range = false;
  const device_profile* device = nullptr;  ///< Null if the profile lists no device for the region.
  /// The time for which the GPU is known to have been busy, from the region's own measurements or
  /// from its children's.
  duration gpu_time_lower_bound{};
  warm_up_time gpu_warm_up;
  warm_up_time host_warm_up;
};

}  // namespace gputime::analysis
