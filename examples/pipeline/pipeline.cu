// Uploads frames, applies two filters and downloads the results: first sequentially on one stream,
// then overlapped, with one stream per stage.
//
// It shows regions on several streams, and a limit of timing with CUDA events. While another stream
// copies, recording an event takes longer than a small kernel, so the overlapped filters are marked
// `≤`. Run it again with GPUTIME_CLOCK=cupti to see that they take as long as the sequential ones.
#include <gputime/gputime.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <iostream>
#include <memory>

#include "cuda_resources.hpp"

namespace {

constexpr unsigned width = 1024;
constexpr unsigned pixel_count = width * width;
constexpr std::size_t frame_bytes = pixel_count * sizeof(float);
constexpr int frame_count = 500;

__global__ void blur(const float* source, float* destination) {
  const unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int y = -4; y <= 4; ++y) {
    for (int x = -4; x <= 4; ++x) sum += source[(pixel + y * width + x) % pixel_count];
  }
  destination[pixel] = sum / 81;
}

__global__ void brighten(float* image) {
  const unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x;
  image[pixel] = sqrtf(image[pixel]);
}

auto allocate_pinned_frame() {
  float* memory = nullptr;
  GPUTIME_CHECK(cudaMallocHost(&memory, frame_bytes));
  return std::shared_ptr<float>{memory, cudaFreeHost};
}

auto make_event() {
  cudaEvent_t event = nullptr;
  GPUTIME_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return std::shared_ptr<CUevent_st>{event, cudaEventDestroy};
}

/// The buffers of one frame in flight.
struct frame_buffers {
  std::shared_ptr<float> source = allocate_pinned_frame();
  std::shared_ptr<float> result = allocate_pinned_frame();
  device_array<float> raw = allocate_device_array<float>(pixel_count);
  device_array<float> filtered = allocate_device_array<float>(pixel_count);
  std::shared_ptr<CUevent_st> stage_done = make_event();
};

using frame_ring = std::array<frame_buffers, 3>;

struct stage_streams {
  cudaStream_t upload;
  cudaStream_t filter;
  cudaStream_t download;
};

void copy_frame(const char* name, float* destination, const float* source, cudaStream_t stream) {
  GPUTIME_REGION(name, stream);
  GPUTIME_CHECK(cudaMemcpyAsync(destination, source, frame_bytes, cudaMemcpyDefault, stream));
}

void filter_frame(const frame_buffers& frame, cudaStream_t stream) {
  gputime::scoped_timer phase{"blur", stream};
  GPUTIME_LAUNCH(
      blur<<<pixel_count / 256, 256, 0, stream>>>(frame.raw.get(), frame.filtered.get()));
  phase.next("brighten");
  GPUTIME_LAUNCH(brighten<<<pixel_count / 256, 256, 0, stream>>>(frame.filtered.get()));
}

// The wait is outside the stages' regions; inside one, it would count towards that stage's time.
void add_stream_dependency(const frame_buffers& frame, cudaStream_t producer,
                           cudaStream_t consumer) {
  GPUTIME_CHECK(cudaEventRecord(frame.stage_done.get(), producer));
  GPUTIME_CHECK(cudaStreamWaitEvent(consumer, frame.stage_done.get()));
}

void process_frames(const char* name, const frame_ring& ring, stage_streams streams) {
  gputime::scoped_timer pipeline_timer{name, streams.upload};
  pipeline_timer.also(streams.download);  // The last frame ends on the download stream.
  for (int frame_index = 0; frame_index < frame_count; ++frame_index) {
    const frame_buffers& frame = ring[frame_index % ring.size()];
    GPUTIME_CHECK(cudaEventSynchronize(frame.stage_done.get()));
    copy_frame("upload", frame.raw.get(), frame.source.get(), streams.upload);
    add_stream_dependency(frame, streams.upload, streams.filter);
    filter_frame(frame, streams.filter);
    add_stream_dependency(frame, streams.filter, streams.download);
    copy_frame("download", frame.result.get(), frame.filtered.get(), streams.download);
    GPUTIME_CHECK(cudaEventRecord(frame.stage_done.get(), streams.download));
  }
  pipeline_timer.stop();
  GPUTIME_CHECK(cudaStreamSynchronize(streams.download));
}

/// Runs the pipeline on frames whose pixels are all 0.25, and returns whether all become 0.5.
bool run_and_verify(const char* name, stage_streams streams) {
  const frame_ring ring;
  for (const frame_buffers& frame : ring) {
    std::fill_n(frame.source.get(), pixel_count, 0.25F);
    std::fill_n(frame.result.get(), pixel_count, 0.0F);
  }
  process_frames(name, ring, streams);
  return std::all_of(ring.begin(), ring.end(), [](const frame_buffers& frame) {
    return std::all_of(frame.result.get(), frame.result.get() + pixel_count,
                       [](float gray) { return std::abs(gray - 0.5F) < 1e-5F; });
  });
}

}  // namespace

int main() try {
  gputime::prewarm_current_device();
  const std::array owned_streams{make_stream(), make_stream(), make_stream()};
  cudaStream_t first_stream = owned_streams[0].get();
  const bool is_correct =
      run_and_verify("sequential", {first_stream, first_stream, first_stream}) &&
      run_and_verify("overlapped", {first_stream, owned_streams[1].get(), owned_streams[2].get()});
  std::cout << (is_correct ? "Every pixel is correct.\n" : "Some pixels are wrong.\n");
  return is_correct ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
