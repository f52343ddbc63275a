#include <harness/suite.hpp>
#include <support/kernels.hpp>
#include <support/untuned_kernels.hpp>
#include <support/workloads.hpp>

#include <gputime/check.hpp>
#include <gputime/detail/benchmark/l2_flusher.hpp>

#include <cublas_v2.h>
#include <cusparse.h>

namespace bench {
namespace {

/// The array is never freed; it lives until the process exits.
template <class T, class Generator>
T* make_device_array(int count, Generator generate_value) {
  std::vector<T> host_values(static_cast<std::size_t>(count));
  std::generate(host_values.begin(), host_values.end(),
                [&, i = 0]() mutable { return generate_value(i++); });
  const std::size_t bytes = host_values.size() * sizeof(T);
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, bytes));
  GPUTIME_CHECK(cudaMemcpyAsync(memory, host_values.data(), bytes, cudaMemcpyHostToDevice,
                                get_main_stream()));
  synchronize();
  return static_cast<T*>(memory);
}

float* make_float_array() {
  return make_device_array<float>(1 << 22,
                                  [](int i) { return static_cast<float>(i % 1021) / 1021; });
}

void check_library_status(int status) {
  if (status != 0) require(false, "cuBLAS or cuSPARSE returned status " + std::to_string(status));
}

work_function make_sgemm_work(const float* input, float* output) {
  cublasHandle_t handle = nullptr;
  check_library_status(cublasCreate(&handle));
  check_library_status(cublasSetStream(handle, get_main_stream()));
  return [=] {
    constexpr int n = 256;
    const float one = 1;
    const float zero = 0;
    check_library_status(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, input, n,
                                     input, n, &zero, output, n));
  };
}

work_function make_coo_to_csr_work() {
  constexpr int row_count = 1 << 14;
  constexpr int entries_per_row = 16;
  const int* const row_indices = make_device_array<int>(row_count * entries_per_row,
                                                        [](int i) { return i / entries_per_row; });
  int* const offsets = make_device_array<int>(row_count + 1, [](int) { return -1; });
  cusparseHandle_t handle = nullptr;
  check_library_status(cusparseCreate(&handle));
  check_library_status(cusparseSetStream(handle, get_main_stream()));
  return [=] {
    check_library_status(cusparseXcoo2csr(handle, row_indices, row_count * entries_per_row,
                                          row_count, offsets, CUSPARSE_INDEX_BASE_ZERO));
  };
}

}  // namespace

workload_spec make_spin_workload(std::chrono::microseconds duration, const queue_pattern& pattern) {
  return {"spin_" + std::to_string(duration.count()) + "us", pattern,
          [duration] { launch_spin(duration); }};
}

workload_spec make_three_spin_workload() {
  return {"three_spins", busy_stream, [] {
            for (int i = 0; i < 3; ++i) launch_spin(2us);
          }};
}

std::vector<workload_spec> make_small_workloads(const queue_pattern& pattern) {
  static const float* const x = make_float_array();
  static float* const y = make_float_array();
  std::vector<workload_spec> workloads{
      make_spin_workload(1us, pattern),
      make_spin_workload(10us, pattern),
      {"multi_block_spin", pattern, [] { launch_spin(5us, 128, 256); }},
      {"axpy_64k", pattern, [] { launch_axpy(x, y, 1 << 16); }},
      {"axpy_1m", pattern, [] { launch_axpy(x, y, 1 << 20); }},
      {"axpy_4m", pattern, [] { launch_axpy(x, y, 1 << 22); }},
      {"large_arguments", pattern, [] { launch_large_arguments(y); }},
      {"large_shared_memory", pattern, [] { launch_large_shared_memory(y); }}};
  if (pattern.blocking_duration > 0us) {
    static const work_function cublas = make_sgemm_work(x, y);
    static const work_function cusparse = make_coo_to_csr_work();
    workloads.insert(workloads.end(),
                     {{"full_block_spin", pattern, [] { launch_spin(18us, 1, 1024); }},
                      {"cublas", pattern, cublas},
                      {"cusparse", pattern, cusparse},
                      {"thrust", pattern, [] { launch_thrust_transform(x, y, 1 << 19); }}});
  }
  for (const workload_spec& workload : workloads) workload.call();
  synchronize();
  return workloads;
}

std::vector<workload_spec> make_untuned_workloads(const queue_pattern& pattern) {
  static const auto launches = make_untuned_launches(make_float_array(), make_float_array());
  std::vector<workload_spec> workloads;
  for (const auto& [name, launch] : launches) {
    launch();
    workloads.push_back({name, pattern, launch});
  }
  synchronize();
  return workloads;
}

workload_spec make_long_spin_workload(std::chrono::microseconds duration) {
  queue_pattern pattern = busy_stream;
  pattern.calls_per_batch =
      std::clamp(static_cast<int>(20ms / duration), 3, pattern.calls_per_batch);
  return make_spin_workload(duration, pattern);
}

std::vector<workload_spec> make_single_kernel_workloads() {
  std::vector<workload_spec> workloads = make_small_workloads(idle_stream);
  workloads.insert(workloads.end(), {make_long_spin_workload(200us), make_long_spin_workload(2ms)});
  return workloads;
}

workload_spec make_cold_cache_workload(const workload_spec& warm_workload) {
  using gputime::detail::context;
  static auto* const flush = new gputime::detail::l2_flusher{
      *context::from_handle(context::get_stream_context_handle(get_main_stream()))};
  const work_function call = [kernel = warm_workload.call] {
    flush->enqueue_flush(get_main_stream());
    launch_empty(get_main_stream());
    kernel();
  };
  return {warm_workload.name, {"cold", 21, 1ms, 1}, call, true};
}

}  // namespace bench
