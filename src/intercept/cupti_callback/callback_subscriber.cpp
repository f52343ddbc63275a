#include "intercept/cupti_callback/callback_subscriber.hpp"

// The headers of callback ids have no include guards in CUDA 12.4.
#include <cupti.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <initializer_list>
#include <utility>

#include "core/region_record.hpp"
#include "intercept/cupti_callback/driver_call_decoder.hpp"
#include "support/exception_logging.hpp"
#include "support/kernel_name.hpp"
#include "support/text.hpp"

namespace gputime::intercept::cupti_callback {
namespace {

struct thread_call_state {
  // Of the driver call in progress.
  unsigned depth = 0;  ///< A driver call may make others, which count as part of it.
  detail::host_time entry_time;
  bool has_loaded_module = false;
  bool has_created_context = false;

  detail::host_time last_launch_return_time;
  std::uint32_t last_failed_correlation_id =
      0;  ///< The driver and the runtime both report a failure.
  std::optional<std::uint32_t> cached_context_id;
  std::uint32_t cached_device = 0;
};
thread_local thread_call_state call_state;

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [name](std::string_view prefix) { return name.starts_with(prefix); });
}

int get_return_status(const CUpti_CallbackData& call) {
  return *static_cast<const int*>(call.functionReturnValue);
}

void print_launch(const CUpti_CallbackData& call, bool is_kernel) {
  const std::string name = is_kernel && call.symbolName != nullptr
                               ? support::demangle_kernel_name(call.symbolName)
                               : call.functionName;
  const std::string line = fmt::format("gputime: launch {}\n", support::escape_text(name));
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace

// By name, to cover every version and per-thread variant that the loaded CUPTI knows.
callback_subscriber::function_kind callback_subscriber::classify_function(std::string_view name) {
  if (name.starts_with("cuLaunchHostFunc")) return function_kind::ignored;
  if (name.starts_with("cuLaunch")) return function_kind::kernel_launch;
  if (name.starts_with("cuGraphLaunch")) return function_kind::graph_launch;
  if (starts_with_any(name, {"cuMemcpy", "cuMemset"})) return function_kind::memory_operation;
  if (conditional_graph_tracker::is_tracked_function(name)) return function_kind::graph_lifetime;
  if (starts_with_any(name, {"cuDevicePrimaryCtxRetain", "cuCtxCreate"})) {
    return function_kind::context_creation;
  }
  const bool loads_code = starts_with_any(name, {"cuModuleLoad", "cuLibraryLoad", "cuFuncLoad",
                                                 "cuLibraryGetModule", "cuKernelGetFunction"});
  return loads_code ? function_kind::code_loading : function_kind::ignored;
}

void callback_subscriber::subscribe() {
  const auto callback = [](void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                           const void* data) {
    support::invoke_and_log_exceptions(
        [&] { static_cast<callback_subscriber*>(self)->handle_callback(domain, id, data); });
  };
  // A later CUPTI of the same major version knows more functions than this header.
  function_kinds_.resize(std::size_t{2} * CUPTI_DRIVER_TRACE_CBID_SIZE);
  cupti_.require_success(cupti_.subscribe(&subscriber_, callback, this));
  for (CUpti_CallbackId id = 1; id < function_kinds_.size(); ++id) {
    const char* name = nullptr;
    if (cupti_.get_callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS) continue;
    function_kinds_[id] = classify_function(name);
    if (function_kinds_[id] != function_kind::ignored) {
      cupti_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  }
  for (const auto id : {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                        CUPTI_CBID_RESOURCE_MODULE_LOADED}) {
    cupti_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  cupti_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
}

void callback_subscriber::enable_runtime_callbacks(bool prints_launches) {
  prints_launches_ = prints_launches;
  for (CUpti_CallbackId id = 1; id < CUPTI_RUNTIME_TRACE_CBID_SIZE; ++id) {
    const char* name = nullptr;
    if (cupti_.get_callback_name(CUPTI_CB_DOMAIN_RUNTIME_API, id, &name) == CUPTI_SUCCESS &&
        starts_with_any(
            name, {"cudaLaunchKernel", "__cudaLaunchKernel", "cudaLaunchCooperativeKernel"})) {
      cupti_.enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RUNTIME_API, id);
    }
  }
  const std::lock_guard lock{start_up_mutex_};
  driver_start_time_ = detail::get_host_time();
}

start_up_cost callback_subscriber::get_start_up_cost() const {
  const std::lock_guard lock{start_up_mutex_};
  return start_up_;
}

void callback_subscriber::handle_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                          const void* data) {
  if (is_disabled_.load(std::memory_order_relaxed)) return;
  if (domain == CUPTI_CB_DOMAIN_STATE) return listener_.on_fatal_error();
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return handle_resource_callback(id);
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  const bool is_entering = call.callbackSite == CUPTI_API_ENTER;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
    if (!is_entering) report_launch_error(call);
  } else if (is_entering) {
    if (call_state.depth++ == 0) handle_enter(function_kinds_[id], call);
  } else if (call_state.depth > 0) {
    if (--call_state.depth == 0) handle_exit(id, call);
  }
}

void callback_subscriber::handle_resource_callback(CUpti_CallbackId id) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    call_state.has_loaded_module = true;
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    call_state.has_created_context = true;
    listener_.on_context_created();
  } else {
    const std::lock_guard lock{start_up_mutex_};
    if (driver_start_time_) start_up_.driver = detail::get_host_time() - *driver_start_time_;
  }
}

void callback_subscriber::handle_enter(function_kind kind, const CUpti_CallbackData& call) {
  if (is_launch(kind) && prints_launches_.load(std::memory_order_relaxed)) {
    print_launch(call, kind == function_kind::kernel_launch);
  }
  call_state.has_loaded_module = call_state.has_created_context = false;
  if (is_launch(kind)) listener_.on_launch_enter(call.correlationId);
  call_state.entry_time = detail::get_host_time();
}

void callback_subscriber::handle_exit(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const function_kind kind = function_kinds_[id];
  const detail::host_time now = detail::get_host_time();
  if (is_launch(kind)) report_launch(id, call, now);
  if (kind == function_kind::graph_lifetime && get_return_status(call) == 0) {
    conditional_graphs_.handle_call(call.functionName, call.functionParams);
  }
  if (kind != function_kind::code_loading && !call_state.has_loaded_module &&
      !call_state.has_created_context) {
    return;
  }

  const duration elapsed = now - call_state.entry_time;
  if (!call_state.has_created_context) listener_.on_code_loaded(elapsed);
  const std::lock_guard lock{start_up_mutex_};
  if (call_state.has_created_context) {
    start_up_.contexts = start_up_.contexts.value_or(duration{}) + elapsed;
  } else {
    start_up_.loading += elapsed;
  }
}

void callback_subscriber::report_launch(CUpti_CallbackId id, const CUpti_CallbackData& call,
                                        detail::host_time now) {
  const function_kind kind = function_kinds_[id];
  const detail::host_time entry_time = call_state.entry_time;
  const duration host_gap = entry_time - std::exchange(call_state.last_launch_return_time, now);
  listener_.on_launch_exit(
      {.correlation_id = call.correlationId,
       .stream = decode_driver_call(id, call.functionParams).stream,
       .has_succeeded = get_return_status(call) == 0,
       .is_graph = kind == function_kind::graph_launch,
       .is_kernel = kind == function_kind::kernel_launch,
       .is_adjacent = host_gap < now - entry_time,
       .is_conditional_graph = kind == function_kind::graph_launch &&
                               conditional_graphs_.is_conditional_launch(call.functionParams),
       .entry_time = entry_time,
       .return_time = now},
      get_device(call));
  report_launch_error(call);
}

void callback_subscriber::report_launch_error(const CUpti_CallbackData& call) {
  const int status = get_return_status(call);
  if (status != 0 && std::exchange(call_state.last_failed_correlation_id, call.correlationId) !=
                         call.correlationId) {
    listener_.on_launch_error(status, get_device(call));
  }
}

int callback_subscriber::get_device(const CUpti_CallbackData& call) const {
  if (call.context == nullptr) return core::no_device;
  if (call_state.cached_context_id != call.contextUid) {
    if (cupti_.get_device_id(call.context, &call_state.cached_device) != CUPTI_SUCCESS) {
      return core::no_device;
    }
    call_state.cached_context_id = call.contextUid;
  }
  return static_cast<int>(call_state.cached_device);
}

}  // namespace gputime::intercept::cupti_callback
