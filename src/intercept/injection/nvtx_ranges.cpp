#include "intercept/injection/nvtx_ranges.hpp"

#include <gputime/detail/environment.hpp>
#include <gputime/region.hpp>

#include <pthread.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "config/domain_list.hpp"
#include "intercept/injection/options.hpp"
#include "intercept/injection/step_counter.hpp"
#include "session/injection_api.hpp"
#include "support/reconstruct_object.hpp"
#include "support/run_state_directory.hpp"

namespace gputime::intercept::injection {
namespace {

/// Bounds memory in a program that never ends its ranges.
constexpr std::size_t max_open_ranges = 4'096;

struct open_range {
  detail::frame* region = nullptr;  ///< Null if the options omit the range.
  bool is_named_step = false;
};

struct range_stack {
  bool is_domain_selected = true;
  std::vector<open_range> ranges{};
  std::size_t ignored_count = 0;  ///< Ranges past `max_open_ranges`, which are the innermost.

  [[nodiscard]] int get_depth() const { return static_cast<int>(ranges.size() + ignored_count); }
};

struct thread_ranges {
  std::map<domain_name, range_stack> stacks;
  int region_depth = 0;  ///< The number of pushed ranges that have a region, in all domains.
  bool is_in_pushed_step = false;
  std::string name;  ///< Kept for its capacity.

  void close_top_range(range_stack& stack) {
    const open_range range = stack.ranges.back();
    stack.ranges.pop_back();
    if (range.is_named_step) is_in_pushed_step = false;
    if (range.region == nullptr) return;
    --region_depth;
    detail::close_region(*range.region);
  }
};

// A plain pointer, so that it stays usable in the program's static destructors.
thread_local thread_ranges* current_thread_ranges = nullptr;

void close_thread_ranges(void* /*ranges*/) {
  for (auto& [domain, stack] : current_thread_ranges->stacks) {
    while (!stack.ranges.empty()) current_thread_ranges->close_top_range(stack);
  }
  delete std::exchange(current_thread_ranges, nullptr);
}

struct process_ranges {
  const bool keeps_full_names = detail::get_environment_switch(full_names_variable, false);
  const int max_depth =
      detail::get_first_environment_integer({max_depth_variable}).value_or(INT_MAX);
  const int skipped_step_count =
      detail::get_first_environment_integer({skip_steps_variable}).value_or(0);
  const std::vector<std::string> selected_domains =
      config::parse_domain_list(detail::get_environment_value(domains_variable));
  const std::optional<support::run_state_directory> run_state =
      support::run_state_directory::from_environment();
  pthread_key_t thread_exit_key{};

  /// Keeps other threads from ending a started range while the warm-up is discarded.
  std::mutex warm_up_mutex;
  std::atomic<int> started_step_count{0};

  std::mutex mutex;  ///< Guards what follows. Never held across a call that may re-enter NVTX.
  std::set<std::string, std::less<>> interned_texts;
  std::map<std::uint64_t, open_range> started_ranges;
  std::uint64_t last_range_id = 0;
  step_counter steps{static_cast<std::uint64_t>(skipped_step_count)};
};

/// A forked child has a profile of its own, in which the parent's ranges enclose nothing.
void forget_inherited_ranges(process_ranges& process) {
  support::reconstruct_object(process.warm_up_mutex);
  process.steps.restart();
  process.started_ranges.clear();
  process.started_step_count = 0;
  if (current_thread_ranges == nullptr) return;
  for (auto& [domain, stack] : current_thread_ranges->stacks)
    std::ranges::fill(stack.ranges, open_range{});
  current_thread_ranges->region_depth = 0;
  current_thread_ranges->is_in_pushed_step = false;
}

process_ranges& get_process_ranges() {
  static process_ranges* const ranges = [] {
    auto* const created = new process_ranges;
    pthread_key_create(&created->thread_exit_key, close_thread_ranges);
    pthread_atfork([] { get_process_ranges().mutex.lock(); },
                   [] { get_process_ranges().mutex.unlock(); },
                   [] {
                     get_process_ranges().mutex.unlock();
                     forget_inherited_ranges(get_process_ranges());
                   });
    return created;
  }();
  return *ranges;
}

thread_ranges& get_thread_ranges() {
  if (current_thread_ranges == nullptr) {
    current_thread_ranges = new thread_ranges;
    pthread_setspecific(get_process_ranges().thread_exit_key, current_thread_ranges);
  }
  return *current_thread_ranges;
}

range_stack& get_range_stack(domain_name domain) {
  const auto [entry, is_new] = get_thread_ranges().stacks.try_emplace(domain);
  if (is_new) {
    entry->second.is_domain_selected =
        config::is_domain_selected(get_process_ranges().selected_domains,
                                   domain != nullptr ? *domain : config::default_domain);
  }
  return entry->second;
}

bool check_range_limit(std::size_t open_count) {
  if (open_count < max_open_ranges) return true;
  static std::atomic<bool> is_logged{false};
  if (!is_logged.exchange(true)) {
    static_cast<void>(std::fprintf(
        stderr, "gputime: %zu NVTX ranges are open, so more are ignored. Is each one ended?\n",
        open_count));
  }
  return false;
}

void count_step(process_ranges& process, std::string_view name, step_kind kind) {
  std::unique_lock lock{process.mutex};
  const step_counter::result result = process.steps.count_step(name, kind);
  if (result != step_counter::result::unchanged && process.run_state) {
    process.run_state->replace_record(support::record_kind::steps, process.steps.get_progress());
  }
  lock.unlock();
  if (result != step_counter::result::ended_warm_up) return;
  const std::lock_guard warm_up_lock{process.warm_up_mutex};
  session::discard_warm_up();
}

detail::frame* open_range_region(domain_name domain, range_label label) {
  if (!get_process_ranges().keeps_full_names) {
    const range_label extracted = extract_counter(label.name);
    label = {extracted.name, label.tag ? label.tag : extracted.tag};
  }
  if (label.name.empty()) label.name = "(unnamed)";
  if (domain != nullptr) {
    label.name = get_thread_ranges().name.assign(*domain).append(":").append(label.name);
  }
  detail::frame* const region = session::open_nvtx_range(label.name);
  if (region != nullptr && label.tag) detail::tag_region(*region, *label.tag);
  return region;
}

/// A named step counts even if the options omit its range.
open_range begin_range(domain_name domain, const range_stack& stack, range_label label,
                       bool is_in_step) {
  process_ranges& process = get_process_ranges();
  const int depth = get_thread_ranges().region_depth;
  const bool is_selected = stack.is_domain_selected && depth < process.max_depth;
  open_range range;
  if (process.steps.is_counting(step_kind::named) && !is_in_step) {
    const std::string_view name = extract_counter(label.name).name;
    if (const auto step_name = find_step_name(name)) {
      range.is_named_step = true;
      count_step(process, *step_name, step_kind::named);
    } else if (is_selected && depth == 0 && process.steps.is_counting(step_kind::outermost)) {
      count_step(process, name.empty() ? "(unnamed)" : name, step_kind::outermost);
    }
  }
  if (is_selected) range.region = open_range_region(domain, label);
  return range;
}

}  // namespace

const std::string* intern_text(std::string_view text) {
  process_ranges& process = get_process_ranges();
  const std::lock_guard lock{process.mutex};
  return &*process.interned_texts.emplace(text).first;
}

domain_name create_named_domain(std::string_view name) {
  if (name.empty()) return nullptr;
  const domain_name domain = intern_text(name);
  const process_ranges& process = get_process_ranges();
  if (!process.selected_domains.empty() && process.run_state)
    process.run_state->record_domain(*domain);
  return domain;
}

int push_range(domain_name domain, range_label label) {
  thread_ranges& thread = get_thread_ranges();
  range_stack& stack = get_range_stack(domain);
  if (check_range_limit(stack.ranges.size())) {
    const bool is_in_step = thread.is_in_pushed_step || get_process_ranges().started_step_count > 0;
    const open_range range = begin_range(domain, stack, label, is_in_step);
    stack.ranges.push_back(range);
    if (range.region != nullptr) ++thread.region_depth;
    thread.is_in_pushed_step |= range.is_named_step;
  } else {
    ++stack.ignored_count;
  }
  return stack.get_depth() - 1;
}

int pop_range(domain_name domain) {
  range_stack& stack = get_range_stack(domain);
  if (stack.ranges.empty()) return -1;
  if (stack.ignored_count > 0) {
    --stack.ignored_count;
  } else {
    get_thread_ranges().close_top_range(stack);
  }
  return stack.get_depth();
}

std::uint64_t start_range(domain_name domain, range_label label) {
  process_ranges& process = get_process_ranges();
  std::unique_lock lock{process.mutex};
  const std::uint64_t range_id = ++process.last_range_id;
  if (!check_range_limit(process.started_ranges.size())) return range_id;
  lock.unlock();
  const open_range range =
      begin_range(domain, get_range_stack(domain), label, get_thread_ranges().is_in_pushed_step);
  if (range.is_named_step) ++process.started_step_count;
  lock.lock();
  process.started_ranges.emplace(range_id, range);
  return range_id;
}

void end_range(std::uint64_t range_id) {
  process_ranges& process = get_process_ranges();
  std::unique_lock lock{process.mutex};
  const auto entry = process.started_ranges.extract(range_id);
  lock.unlock();
  if (!entry) return;
  if (entry.mapped().is_named_step) --process.started_step_count;
  if (entry.mapped().region == nullptr) return;
  std::unique_lock warm_up_lock{process.warm_up_mutex, std::defer_lock};
  if (process.skipped_step_count > 0) warm_up_lock.lock();
  detail::close_region(*entry.mapped().region);
}

}  // namespace gputime::intercept::injection
