#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include <string_view>

namespace gputime::intercept::cupti_callback {

/// The CUPTI functions that gputime calls. The library is loaded at run time, and only on request.
struct cupti_library {
  /// @throws gputime::error Saying why CUPTI cannot be used.
  static cupti_library load();

  /// Returns whether `load` mapped the library at `path`, rather than found it mapped.
  static bool is_loaded_by_gputime(std::string_view path) noexcept;

  /// @throws gputime::error Likewise, unless `status` is `CUPTI_SUCCESS`.
  void require_success(CUptiResult status) const;

  decltype(&cuptiGetVersion) get_version;
  decltype(&cuptiGetResultString) get_result_string;
  decltype(&cuptiGetDeviceId) get_device_id;
  decltype(&cuptiFinalize) finalize;
  decltype(&cuptiGetStreamIdEx) get_stream_id;

  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiUnsubscribe) unsubscribe;
  decltype(&cuptiGetCallbackName) get_callback_name;
  decltype(&cuptiEnableCallback) enable_callback;

  decltype(&cuptiActivityRegisterTimestampCallback) register_timestamp_callback;
  decltype(&cuptiActivityRegisterCallbacks) register_buffer_callbacks;
  decltype(&cuptiActivitySetAttribute) set_activity_attribute;
  decltype(&cuptiActivityEnable) enable_activity;
  decltype(&cuptiActivityDisable) disable_activity;
  decltype(&cuptiActivityFlushAll) flush_activities;
  decltype(&cuptiActivityGetNextRecord) get_next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) get_dropped_record_count;
};

}  // namespace gputime::intercept::cupti_callback
