// The adapters in gputime/with, tested against the real cuBLAS and cuSPARSE.
#include <gputime/gputime.hpp>
#include <gputime/with/cublas.hpp>
#include <gputime/with/cusparse.hpp>

#include <support/assertions.hpp>
#include <support/kernels.cuh>
#include <support/platform.hpp>

#include <atomic>

using test::catch_error;
using test::contains_text;

namespace {

constexpr int matrix_size = 256;

template <class T>
T* allocate_zero_matrix() {
  T* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, sizeof(T) * matrix_size * matrix_size));
  GPUTIME_CHECK(cudaMemset(memory, 0, sizeof(T) * matrix_size * matrix_size));
  return memory;
}

void prewarm_with(const gputime::device_warm_up& warm_up) {
  test::skip_without_gpu();
  const auto report = gputime::prewarm_current_device(warm_up);
  INFO(report);
  REQUIRE(report.ok());
}

/// If `call` loaded a module, it would wait for the running kernel and leave the stream idle.
template <class Call>
void check_loads_nothing(const Call& call) {
  test::launch_spin(test::long_kernel_duration);
  call();
  test::busy_wait(test::long_kernel_duration / 100);
  CHECK(test::is_stream_busy());
  GPUTIME_CHECK(cudaDeviceSynchronize());
}

}  // namespace

TEST_CASE("checks name cuBLAS and cuSPARSE statuses and give CUDA's advice", "[libraries]") {
  GPUTIME_CHECK(CUBLAS_STATUS_SUCCESS);
  GPUTIME_CHECK(CUSPARSE_STATUS_SUCCESS);

  const auto cublas_error = catch_error([] { GPUTIME_CHECK(CUBLAS_STATUS_ALLOC_FAILED); });
  CHECK(cublas_error.code() == CUBLAS_STATUS_ALLOC_FAILED);
  CHECK_THAT(cublas_error.what(),
             contains_text("CUBLAS_STATUS_ALLOC_FAILED") && contains_text("Allocate less"));
  const auto cusparse_error = catch_error([] { GPUTIME_CHECK(CUSPARSE_STATUS_ALLOC_FAILED); });
  CHECK(cusparse_error.code() == CUSPARSE_STATUS_ALLOC_FAILED);
  CHECK_THAT(cusparse_error.what(),
             contains_text("CUSPARSE_STATUS_ALLOC_FAILED") && contains_text("Allocate less"));

  CHECK_THAT(catch_error([] { GPUTIME_CHECK(CUBLAS_STATUS_ARCH_MISMATCH); }).what(),
             contains_text("-arch="));
  CHECK_THAT(catch_error([] { GPUTIME_CHECK(CUSPARSE_STATUS_ARCH_MISMATCH); }).what(),
             contains_text("-arch="));
  // This status has the same value as cudaErrorInvalidConfiguration, whose advice must not appear.
  CHECK_THAT(catch_error([] { GPUTIME_CHECK(CUSPARSE_STATUS_ZERO_PIVOT); }).what(),
             !contains_text("shape"));
}

TEST_CASE("a library's warm-up throws without calling the error handler", "[libraries]") {
  std::atomic<int> handled_count{0};
  gputime::on_error([&handled_count](const gputime::error&) { ++handled_count; });
  CHECK_THROWS_AS(gputime::warm_cublas(999), gputime::error);
  CHECK_THROWS_AS(gputime::warm_cusparse(999), gputime::error);
  CHECK(handled_count == 0);
}

TEST_CASE("after warm_cublas a first matrix product loads nothing", "[libraries]") {
  prewarm_with(gputime::warm_cublas);
  cublasHandle_t handle = nullptr;
  GPUTIME_CHECK(cublasCreate(&handle));
  const float* const a = allocate_zero_matrix<float>();
  float* const c = allocate_zero_matrix<float>();
  const float alpha = 1;
  const float beta = 0;
  check_loads_nothing([&] {
    GPUTIME_CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, matrix_size, matrix_size,
                              matrix_size, &alpha, a, matrix_size, a, matrix_size, &beta, c,
                              matrix_size));
  });
  GPUTIME_CHECK(cublasDestroy(handle));
}

TEST_CASE("after warm_cusparse a first conversion loads nothing", "[libraries]") {
  prewarm_with(gputime::warm_cusparse);
  cusparseHandle_t handle = nullptr;
  GPUTIME_CHECK(cusparseCreate(&handle));
  const int* const row_indices = allocate_zero_matrix<int>();
  int* const row_offsets = allocate_zero_matrix<int>();
  check_loads_nothing([&] {
    GPUTIME_CHECK(
        cusparseXcoo2csr(handle, row_indices, 1'024, 64, row_offsets, CUSPARSE_INDEX_BASE_ZERO));
  });
  GPUTIME_CHECK(cusparseDestroy(handle));
}

TEST_CASE("the libraries' warm-ups leak no memory and preserve a pending error", "[libraries]") {
  const auto get_free_bytes_after_warm_up = [] {
    gputime::warm_cublas(0);
    gputime::warm_cusparse(0);
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    GPUTIME_CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    return free_bytes;
  };
  test::skip_without_gpu();
  test::leave_error_pending();
  // The first warm-up loads the libraries' modules, which stay in device memory.
  const std::size_t initial_free_bytes = get_free_bytes_after_warm_up();
  get_free_bytes_after_warm_up();
  CHECK(get_free_bytes_after_warm_up() + (std::size_t{16} << 20U) > initial_free_bytes);
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}

TEST_CASE("under a budget, every timed call of a cuBLAS region has its kernels", "[libraries]") {
  test::skip_without_gpu();
  gputime::settings settings = gputime::current_settings();
  settings.clock = gputime::gpu_clock::automatic;
  settings.budget = 0.01;
  gputime::configure(settings);
  REQUIRE(gputime::prewarm_current_device().ok());
  cublasHandle_t handle = nullptr;
  GPUTIME_CHECK(cublasCreate(&handle));
  float* const values = allocate_zero_matrix<float>();
  const float factor = 2;
  for (int call = 0; call < 2'000; ++call) {
    GPUTIME_REGION("axpy");
    for (int i = 0; i < 20; ++i)
      GPUTIME_CHECK(cublasSaxpy(handle, matrix_size, &factor, values, 1, values + matrix_size, 1));
  }
  const gputime::profile profile = gputime::snapshot();
  GPUTIME_CHECK(cublasDestroy(handle));

  REQUIRE(profile.regions.size() == 1);
  const auto& region = profile.regions.front();
  CHECK(region.untimed > 0);
  CHECK(region.anchored == region.calls - region.untimed);
  REQUIRE(region.gpu);
  CHECK(region.gpu->min > std::chrono::microseconds{20});  // No kernel takes less than 1 µs.
}
