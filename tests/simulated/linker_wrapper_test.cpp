// What the linker wrappers report to the operation observer.
//
// Compiled alone, because it needs CUDA's deprecated declarations without their warnings.
#define CUDA_ENABLE_DEPRECATED

#include <gputime/detail/process_state.hpp>

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <catch2/catch_test_macros.hpp>
#include <simulator/shared_library.hpp>
#include <simulator/sim.hpp>
#include <support/recording_observer.hpp>

#include <array>
#include <csetjmp>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "intercept/calls/table_macros.hpp"

// Declares the per-thread variants, which CUDA's headers declare only under another name.
extern "C" {
decltype(cudaLaunchKernel) __cudaLaunchKernel;
#define GPUTIME_FUNCTION(symbol, suffix, count, describer) \
  GPUTIME_IF_VARIANT##suffix(decltype(symbol) symbol##suffix;)
#define GPUTIME_STREAM_CREATION(symbol, count)
#define GPUTIME_CUSTOM(symbol)
#include "intercept/calls/driver_functions.inc"
#include "intercept/calls/runtime_functions.inc"
#undef GPUTIME_FUNCTION
}

namespace {

using gputime::detail::call_kind;
using gputime::detail::call_source;
using gputime::detail::observed_call;

template <class Observer>
struct installed : std::tuple<Observer> {
  installed() { gputime::detail::get_process_state().observer = &get_observer(); }
  ~installed() { gputime::detail::get_process_state().observer = nullptr; }
  Observer& get_observer() { return std::get<0>(*this); }
};

/// Leaves the wrapper at the call's entry, so that the CUDA function need not exist and its
/// arguments need not be valid.
struct escaping_observer final : gputime::detail::operation_observer {
  void on_call_enter(const observed_call& call, call_source /*source*/) noexcept override {
    last_call = call;
    std::longjmp(return_point, 1);
  }
  void on_call_exit(bool /*has_succeeded*/) noexcept override {}

  static inline std::jmp_buf return_point;
  static inline observed_call last_call;
};

/// Returns what the wrapper of `function` reports. An `escaping_observer` must be installed.
template <class Status, class... Parameters>
observed_call intercept_call(Status (*function)(Parameters...),
                             std::type_identity_t<Parameters>... arguments) {
  if (setjmp(escaping_observer::return_point) == 0) {
    function(arguments...);
    FAIL("the function is not wrapped");
  }
  return escaping_observer::last_call;
}

/// Classifies a function independently of the tables. The first matching substring decides.
call_kind get_expected_kind(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, call_kind>, 18> kinds{{
      {"HostFunc", call_kind::host_function},
      {"AddCallback", call_kind::host_function},
      {"GraphLaunch", call_kind::graph},
      {"Launch", call_kind::kernel},
      {"Memcpy", call_kind::copy},
      {"Memset", call_kind::memset},
      {"Prefetch", call_kind::prefetch},
      {"Wait", call_kind::stream_wait},
      {"BatchMemOp", call_kind::stream_wait},
      {"llocAsync", call_kind::allocation},
      {"PoolAsync", call_kind::allocation},
      {"FreeAsync", call_kind::allocation},
      {"Free", call_kind::synchronization},
      {"DeviceSynchronize", call_kind::device_synchronization},
      {"ThreadSynchronize", call_kind::device_synchronization},
      {"Synchronize", call_kind::synchronization},
      {"BeginCapture", call_kind::capture_begin},
      {"StreamDestroy", call_kind::stream_destruction},
  }};
  if (name == "cuCtxSynchronize") return call_kind::device_synchronization;
  for (const auto& [substring, kind] : kinds) {
    if (name.contains(substring)) return kind;
  }
  FAIL("no kind is expected for " << name);
  return {};
}

const auto example_stream = reinterpret_cast<cudaStream_t>(0x5'0000);

/// Returns a zero argument, unless it can hold `stream`.
template <class Parameter>
Parameter make_argument([[maybe_unused]] cudaStream_t stream) {
  if constexpr (std::is_same_v<Parameter, cudaStream_t>) {
    return stream;
  } else if constexpr (std::is_same_v<Parameter, const cudaLaunchConfig_t*>) {
    static cudaLaunchConfig_t config{};
    config.stream = stream;
    return &config;
  } else if constexpr (std::is_same_v<Parameter, const CUlaunchConfig*>) {
    static CUlaunchConfig config{};
    config.hStream = stream;
    return &config;
  } else {
    return {};
  }
}

void check_reported_calls(std::string_view name, bool has_stream_parameter,
                          const observed_call& on_stream, const observed_call& on_stream_zero) {
  CAPTURE(name);
  const call_kind kind = get_expected_kind(name);
  CHECK(on_stream.kind == kind);
  const bool takes_stream = has_stream_parameter || name.contains("KernelEx");
  cudaStream_t default_stream = name.contains("_pt") ? cudaStreamPerThread : cudaStreamLegacy;
  if ((kind == call_kind::synchronization || kind == call_kind::device_synchronization) &&
      !takes_stream)
    default_stream = nullptr;
  CHECK(on_stream_zero.stream == default_stream);
  CHECK(on_stream.stream == (takes_stream ? example_stream : default_stream));
  if (kind == call_kind::copy) CHECK(on_stream.is_async == name.contains("Async"));
}

template <class Status, class... Parameters>
void check_wrapper(std::string_view name, Status (*function)(Parameters...)) {
  check_reported_calls(name, (std::is_same_v<Parameters, cudaStream_t> || ...),
                       intercept_call(function, make_argument<Parameters>(example_stream)...),
                       intercept_call(function, make_argument<Parameters>(nullptr)...));
}

using endpoint_values = std::pair<const void*, bool>;
using copy_values = std::tuple<endpoint_values, endpoint_values, std::size_t>;

/// Returns the destination, the source and the byte count of the copy that `function` reports.
template <class Status, class... Parameters>
copy_values intercept_copy(Status (*function)(Parameters...),
                           std::type_identity_t<Parameters>... arguments) {
  const observed_call call = intercept_call(function, arguments...);
  return {{call.destination.address, call.destination.is_device},
          {call.source.address, call.source.is_device},
          call.byte_count};
}

constexpr CUdeviceptr target_address = 0x1000;
constexpr CUdeviceptr origin_address = 0x2000;
void* const target = reinterpret_cast<void*>(target_address);
void* const origin = reinterpret_cast<void*>(origin_address);
const endpoint_values any_target{target, false};
const endpoint_values device_target{target, true};
const endpoint_values any_origin{origin, false};
const endpoint_values device_origin{origin, true};
const endpoint_values opaque{nullptr, true};

}  // namespace

TEST_CASE_METHOD(installed<escaping_observer>,
                 "every listed function is wrapped, and reports its kind and stream",
                 "[wrappers]") {
#define GPUTIME_FUNCTION(symbol, suffix, count, describer) \
  check_wrapper(#symbol, symbol);                          \
  GPUTIME_IF_VARIANT##suffix(check_wrapper(#symbol #suffix, symbol##suffix);)
#include "intercept/calls/driver_functions.inc"
#include "intercept/calls/runtime_functions.inc"
#undef GPUTIME_FUNCTION
}

TEST_CASE_METHOD(installed<escaping_observer>, "a launch is dependent only if it allows overlap",
                 "[wrappers]") {
  for (const int is_allowed : {0, 1}) {
    const call_kind expected = is_allowed != 0 ? call_kind::dependent_kernel : call_kind::kernel;
    std::array<cudaLaunchAttribute, 2> attributes{};
    attributes[0].id = cudaLaunchAttributePriority;
    attributes[0].val.priority = 1;
    attributes[1].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[1].val.programmaticStreamSerializationAllowed = is_allowed;
    const cudaLaunchConfig_t config{1, 1, 0, nullptr, attributes.data(), 2};
    CHECK(intercept_call(cudaLaunchKernelExC, &config, nullptr, nullptr).kind == expected);

    CUlaunchAttribute attribute{};
    attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attribute.value.programmaticStreamSerializationAllowed = is_allowed;
    const CUlaunchConfig driver_config{1, 1, 1, 1, 1, 1, 0, nullptr, &attribute, 1};
    CHECK(intercept_call(cuLaunchKernelEx, &driver_config, nullptr, nullptr, nullptr).kind ==
          expected);
  }
  CHECK(intercept_call(cudaLaunchKernelExC, nullptr, nullptr, nullptr).kind == call_kind::kernel);
}

TEST_CASE_METHOD(installed<escaping_observer>, "a runtime copy reports its endpoints and size",
                 "[wrappers]") {
  constexpr auto upload = cudaMemcpyHostToDevice;
  constexpr auto download = cudaMemcpyDeviceToHost;
  constexpr auto on_device = cudaMemcpyDeviceToDevice;
  CHECK(intercept_copy(cudaMemcpy, target, origin, 8, upload) ==
        copy_values{device_target, any_origin, 8});
  CHECK(intercept_copy(cudaMemcpy, target, origin, 8, cudaMemcpyDefault) ==
        copy_values{any_target, any_origin, 8});
  CHECK(intercept_copy(cudaMemcpyPeer, target, 1, origin, 2, 8) ==
        copy_values{device_target, device_origin, 8});
  CHECK(intercept_copy(cudaMemcpyToSymbol, target, origin, 8, 3, upload) ==
        copy_values{opaque, any_origin, 8});
  CHECK(intercept_copy(cudaMemcpyFromSymbol, target, origin, 8, 3, on_device) ==
        copy_values{device_target, opaque, 8});
  CHECK(intercept_copy(cudaMemcpyToArray, nullptr, 1, 2, origin, 8, on_device) ==
        copy_values{opaque, device_origin, 8});
  CHECK(intercept_copy(cudaMemcpyFromArray, target, nullptr, 1, 2, 8, download) ==
        copy_values{any_target, opaque, 8});
  CHECK(intercept_copy(cudaMemcpyArrayToArray, nullptr, 1, 2, nullptr, 3, 4, 8, on_device) ==
        copy_values{opaque, opaque, 8});
  CHECK(intercept_copy(cudaMemcpy2D, target, 64, origin, 32, 5, 7, download) ==
        copy_values{any_target, device_origin, 35});
  CHECK(intercept_copy(cudaMemcpy2DToArray, nullptr, 1, 2, origin, 32, 5, 7, upload) ==
        copy_values{opaque, any_origin, 35});
  CHECK(intercept_copy(cudaMemcpy2DFromArray, target, 64, nullptr, 1, 2, 5, 7, download) ==
        copy_values{any_target, opaque, 35});
  CHECK(intercept_copy(cudaMemcpy2DArrayToArray, nullptr, 1, 2, nullptr, 3, 4, 5, 7, on_device) ==
        copy_values{opaque, opaque, 35});

  cudaMemcpy3DParms volume{};
  volume.dstPtr.ptr = target;
  volume.srcPtr.ptr = origin;
  volume.extent = {3, 5, 7};
  volume.kind = upload;
  CHECK(intercept_copy(cudaMemcpy3D, &volume) == copy_values{device_target, any_origin, 105});
  volume.dstArray = static_cast<cudaArray_t>(target);
  CHECK(intercept_copy(cudaMemcpy3D, &volume) == copy_values{opaque, any_origin, SIZE_MAX});
}

TEST_CASE_METHOD(installed<escaping_observer>, "a driver copy reports its endpoints and size",
                 "[wrappers]") {
  CHECK(intercept_copy(cuMemcpy, target_address, origin_address, 8) ==
        copy_values{any_target, any_origin, 8});
  CHECK(intercept_copy(cuMemcpyHtoD, target_address, origin, 8) ==
        copy_values{device_target, any_origin, 8});
  CHECK(intercept_copy(cuMemcpyDtoH, target, origin_address, 8) ==
        copy_values{any_target, device_origin, 8});
  CHECK(intercept_copy(cuMemcpyPeer, target_address, nullptr, origin_address, nullptr, 8) ==
        copy_values{device_target, device_origin, 8});
  CHECK(intercept_copy(cuMemcpyDtoA, nullptr, 1, origin_address, 8) ==
        copy_values{opaque, device_origin, 8});
  CHECK(intercept_copy(cuMemcpyAtoH, target, nullptr, 1, 8) == copy_values{any_target, opaque, 8});
  CHECK(intercept_copy(cuMemcpyAtoA, nullptr, 1, nullptr, 2, 8) == copy_values{opaque, opaque, 8});

  CUDA_MEMCPY3D volume{};  // NOLINT(bugprone-invalid-enum-default-initialization): set below.
  volume.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  volume.dstDevice = target_address;
  volume.srcMemoryType = CU_MEMORYTYPE_HOST;
  volume.srcHost = origin;
  volume.WidthInBytes = 3;
  volume.Height = 5;
  volume.Depth = 7;
  CHECK(intercept_copy(cuMemcpy3D, &volume) == copy_values{device_target, any_origin, 105});
}

TEST_CASE_METHOD(installed<test::recording_observer>,
                 "a wrapper forwards its call, reports the status and makes no other CUDA call",
                 "[wrappers]") {
  const test::recording_observer& observer = get_observer();
  unsigned char* memory = nullptr;
  REQUIRE(cudaMallocHost(reinterpret_cast<void**>(&memory), 1) == cudaSuccess);
  const std::uint64_t initial_call_count = sim::get_total_call_count();
  CHECK(cudaMemsetAsync(memory, 7, 1, nullptr) == cudaSuccess);
  CHECK(*memory == 7);
  sim::fail_next_calls("cuCtxSynchronize", CUDA_ERROR_UNKNOWN);
  CHECK(cuCtxSynchronize() == CUDA_ERROR_UNKNOWN);
  CHECK(sim::get_total_call_count() == initial_call_count + 2);

  REQUIRE(observer.get_kinds() ==
          std::vector{call_kind::memset, call_kind::device_synchronization});
  CHECK(observer.calls[0].reported_by == call_source::linker_wrapper);
  CHECK(observer.calls[0].has_succeeded == true);
  CHECK(observer.calls[1].has_succeeded == false);
}

TEST_CASE_METHOD(installed<test::recording_observer>,
                 "the wrappers report the program's new streams, and no call of a shared library",
                 "[wrappers]") {
  const test::recording_observer& observer = get_observer();
  std::vector<cudaStream_t> streams(4);
  REQUIRE(cudaStreamCreate(streams.data()) == cudaSuccess);
  REQUIRE(cudaStreamCreateWithFlags(&streams[1], 0) == cudaSuccess);
  REQUIRE(cudaStreamCreateWithPriority(&streams[2], 0, 0) == cudaSuccess);
  REQUIRE(cuStreamCreate(&streams[3], 0) == CUDA_SUCCESS);
  CHECK(cudaStreamCreate(nullptr) == cudaErrorInvalidValue);
  sim::shared_library::compute_dot_product({}, sim::shared_library::create_stream());
  CHECK(gputime::detail::get_process_state().own_streams == streams);
  CHECK(observer.calls.empty());
  REQUIRE(cudaStreamDestroy(streams.back()) == cudaSuccess);
  streams.pop_back();
  CHECK(gputime::detail::get_process_state().own_streams == streams);
}
