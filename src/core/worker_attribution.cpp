#include "core/worker_attribution.hpp"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/operation_attribution.hpp"
#include "core/recorder_pool.hpp"
#include "core/wait_detector.hpp"

namespace gputime::core {
namespace {

thread_local wait_detector calling_thread_waits;
thread_local bool is_nested_in_other_thread = false;  // Of the thread's latest outermost region.

/// Lists in `frames` the invocations of `thread` that accept operations, outermost first. Hold its
/// lock. Only the owner may follow the links of the stack, so the start times give the order.
void list_accepting_frames(thread_recorder& thread, std::vector<detail::frame*>& frames) {
  frames.clear();
  for (detail::frame& open : thread.stack.get_frames()) {
    if (open.is_published && open.attribution.accepts_operations &&
        (open.is_nvtx_range() || !open.overlaps_other_work())) {
      frames.push_back(&open);
    }
  }
  std::ranges::sort(frames, {}, [](const detail::frame* open) {
    return std::pair{open->metadata.start_time, open->node->depth};
  });
}

bool names_stream_of(const detail::frame& open, const submitted_operation& operation) {
  if (!open.is_gpu() || open.is_nvtx_range() || open.record->device != operation.device ||
      operation.stream == CU_STREAM_PER_THREAD) {
    return false;
  }
  return std::ranges::count(open.attribution.named_streams, operation.stream) > 0;
}

/// Delivers one operation of the calling thread to other threads.
class operation_distributor {
 public:
  operation_distributor(const submitted_operation& operation, backend_kind kind,
                        const operation_receiver& receive)
      : operation_{operation}, kind_{kind}, receive_{receive} {}

  /// Gives it to the innermost invocation of `thread` that satisfies `predicate`, if there is one.
  template <class Predicate>
  void deliver_to_thread(thread_recorder& thread, operation_relation relation,
                         const Predicate& predicate) {
    if (&thread == thread_recorder::current || !thread.activity.has_open_invocation()) return;
    std::vector<detail::frame*>& frames = thread_recorder::current->other_thread_frames;
    const std::lock_guard guard{thread.sink.lock};
    list_accepting_frames(thread, frames);
    while (!frames.empty() && !predicate(*frames.back())) frames.pop_back();
    thread_backend* const backend = thread.backends.find(kind_);
    if (frames.empty() || backend == nullptr) return;
    for (detail::frame* open : frames) begin_attribution(*open, *backend, operation_.device);
    receive_(*backend, frames.back()->attribution.handle, relation);
    ++delivery_count;
  }

  std::size_t delivery_count = 0;

 private:
  const submitted_operation& operation_;
  backend_kind kind_;
  const operation_receiver& receive_;
};

}  // namespace

bool prepare_to_share_operation(const shared_state& shared) {
  thread_recorder* const self = thread_recorder::current;
  const bool is_in_region = self != nullptr && find_attribution_target(self->stack) != nullptr;
  if (is_in_region && !is_nested_in_other_thread) return false;
  if (std::ranges::none_of(*shared.recorders, [self](const thread_recorder& other) {
        return &other != self && other.activity.has_open_invocation();
      })) {
    return false;
  }
  if (self == nullptr) shared.recorders->attach_calling_thread();
  return true;
}

std::size_t share_operation(const shared_state& shared, const submitted_operation& operation,
                            backend_kind kind, const operation_receiver& receive) {
  using enum operation_relation;
  thread_recorder& self = *thread_recorder::current;
  const recorder_pool& recorders = *shared.recorders;
  const bool is_in_region = find_attribution_target(self.stack) != nullptr;
  operation_distributor distributor{operation, kind, receive};
  const auto deliver_to_all = [&](operation_relation relation, const auto& predicate) {
    if (is_in_region || distributor.delivery_count > 0) return;
    for (thread_recorder& other : recorders)
      distributor.deliver_to_thread(other, relation, predicate);
  };

  if (thread_recorder* waiting_thread =
          calling_thread_waits.on_launch(recorders, self, operation.stream, operation.is_kernel)) {
    distributor.deliver_to_thread(*waiting_thread, is_in_region ? nested : direct,
                                  [](const detail::frame&) { return true; });
  }
  deliver_to_all(direct,
                 [&](const detail::frame& open) { return names_stream_of(open, operation); });
  deliver_to_all(concurrent, [](const detail::frame& open) { return open.is_gpu(); });
  return distributor.delivery_count;
}

region_node& find_outermost_parent(const shared_state& shared, thread_recorder& worker) {
  region_node* parent = &worker.tree.get_root();
  thread_recorder* const waiting_thread =
      calling_thread_waits.on_outermost_region(*shared.recorders, worker);
  is_nested_in_other_thread = waiting_thread != nullptr;
  if (waiting_thread == nullptr) return *parent;

  std::vector<std::string> reversed_path;
  {
    const std::lock_guard guard{waiting_thread->sink.lock};
    list_accepting_frames(*waiting_thread, worker.other_thread_frames);
    if (worker.other_thread_frames.empty()) return *parent;
    for (const region_node* node = worker.other_thread_frames.back()->node; node->depth > 0;
         node = &node->get_listed_parent()) {
      reversed_path.push_back(node->name);
    }
  }
  for (const std::string& name : reversed_path | std::views::reverse | std::views::take(max_depth))
    parent = &worker.tree.get_child(*parent, name);
  return *parent;
}

}  // namespace gputime::core
