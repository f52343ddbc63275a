// Trains a three-layer perceptron on cuBLAS to classify noisy copies of ten random patterns.
#include <real_programs/kernels.hpp>
#include <real_programs/programs.hpp>
#include <real_programs/reference/recorder.hpp>

#include <gputime/with/cublas.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "cuda_resources.hpp"

namespace real_programs {
namespace {

constexpr int batch_size = 256;
constexpr int feature_count = 256;
constexpr int class_count = 10;
constexpr std::size_t batch_element_count = std::size_t{batch_size} * feature_count;

/// Sample `i` belongs to class `i % class_count`.
std::vector<float> generate_samples(std::minstd_rand& rng) {
  GPUTIME_HOST_REGION("generate samples");
  std::uniform_real_distribution<float> distribution{-1, 1};
  std::vector<float> patterns(std::size_t{class_count} * feature_count);
  for (float& value : patterns) value = 0.5F * distribution(rng);
  std::vector<float> samples(patterns.size() * 200);
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i] = patterns[i % patterns.size()] + distribution(rng);
  return samples;
}

device_array<float> allocate_matrix(int rows, int columns) {
  return allocate_device_array<float>(static_cast<std::size_t>(rows) *
                                      static_cast<std::size_t>(columns));
}

struct dense_layer {
  const char* name;
  int input_width;
  int width;
  /// A column-major `width` by `input_width` matrix of weights, then a column of biases.
  device_array<float> parameters = allocate_matrix(width, input_width + 1);
  device_array<float> gradient = allocate_matrix(width, input_width + 1);
  device_array<float> velocity = allocate_matrix(width, input_width + 1);
  device_array<float> output = allocate_matrix(width, batch_size);
  device_array<float> output_gradient = allocate_matrix(width, batch_size);

  [[nodiscard]] int get_weight_count() const { return width * input_width; }
  [[nodiscard]] int get_parameter_count() const { return get_weight_count() + width; }
};

class perceptron_trainer {
 public:
  explicit perceptron_trainer(cudaStream_t stream) : stream_{stream} {
    GPUTIME_CHECK(cublasCreate(&blas_));
    GPUTIME_CHECK(cublasSetStream(blas_, stream));
    PROGRAM_REGION("setup", stream);
    samples_ = generate_samples(rng_);
    fill_values(ones_.get(), batch_size, 1, stream);
    for (const dense_layer& layer : layers_) initialize_layer(layer);
  }

  ~perceptron_trainer() { cublasDestroy(blas_); }
  perceptron_trainer(const perceptron_trainer&) = delete;
  perceptron_trainer& operator=(const perceptron_trainer&) = delete;

  void run_step() {
    load_batch();
    run_forward_pass();
    {
      PROGRAM_REGION("loss", stream_);
      compute_softmax_loss(layers_.back().output.get(), labels_.get(), losses_.get(),
                           layers_.back().output_gradient.get(), class_count, batch_size, stream_);
    }
    run_backward_pass();
    PROGRAM_REGION("update", stream_);
    for (const dense_layer& layer : layers_) {
      apply_momentum_step(layer.parameters.get(), layer.velocity.get(), layer.gradient.get(), 0.01F,
                          layer.get_parameter_count(), stream_);
    }
  }

  float read_mean_loss() {
    PROGRAM_REGION("log loss", stream_);
    return compute_sum(losses_.get(), batch_size, stream_) / batch_size;
  }

 private:
  static constexpr float one = 1;
  static constexpr float zero = 0;

  void initialize_layer(const dense_layer& layer) {
    PROGRAM_REGION("initialize layer", stream_);
    const float limit = std::sqrt(6.0F / static_cast<float>(layer.input_width));
    std::uniform_real_distribution<float> distribution{-limit, limit};
    std::vector<float> values(static_cast<std::size_t>(layer.get_parameter_count()));
    std::generate_n(values.begin(), layer.get_weight_count(), [&] { return distribution(rng_); });
    upload(values, layer.parameters, stream_);
    GPUTIME_CHECK(cudaMemsetAsync(layer.velocity.get(), 0, values.size() * sizeof(float), stream_));
  }

  void load_batch() {
    PROGRAM_REGION("load batch", stream_);
    for (std::size_t i = 0; i < batch_size; ++i) {
      const std::size_t sample = rng_() % (samples_.size() / feature_count);
      std::copy_n(&samples_[sample * feature_count], feature_count,
                  &host_batch_[i * feature_count]);
      host_labels_[i] = static_cast<int>(sample % class_count);
    }
    upload(host_batch_, batch_, stream_);
    upload(host_labels_, labels_, stream_);
  }

  [[nodiscard]] const float* get_input(std::size_t layer_index) const {
    return layer_index == 0 ? batch_.get() : layers_[layer_index - 1].output.get();
  }

  void run_forward_pass() {
    PROGRAM_REGION("forward", stream_);
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const dense_layer& layer = layers_[i];
      PROGRAM_REGION(layer.name, stream_);
      {
        PROGRAM_REGION("gemm", stream_);
        GPUTIME_CHECK(cublasSgemm(blas_, CUBLAS_OP_N, CUBLAS_OP_N, layer.width, batch_size,
                                  layer.input_width, &one, layer.parameters.get(), layer.width,
                                  get_input(i), layer.input_width, &zero, layer.output.get(),
                                  layer.width));
      }
      PROGRAM_REGION("activation", stream_);
      add_bias(layer.output.get(), layer.parameters.get() + layer.get_weight_count(), layer.width,
               batch_size, i + 1 < layers_.size(), stream_);
    }
  }

  void run_backward_pass() {
    PROGRAM_REGION("backward", stream_);
    for (std::size_t i = layers_.size(); i-- > 0;) {
      const dense_layer& layer = layers_[i];
      const float* const delta = layer.output_gradient.get();
      PROGRAM_REGION(layer.name, stream_);
      {
        PROGRAM_REGION("weight gradient", stream_);
        GPUTIME_CHECK(cublasSgemm(blas_, CUBLAS_OP_N, CUBLAS_OP_T, layer.width, layer.input_width,
                                  batch_size, &one, delta, layer.width, get_input(i),
                                  layer.input_width, &zero, layer.gradient.get(), layer.width));
      }
      {
        PROGRAM_REGION("bias gradient", stream_);
        GPUTIME_CHECK(cublasSgemv(blas_, CUBLAS_OP_N, layer.width, batch_size, &one, delta,
                                  layer.width, ones_.get(), 1, &zero,
                                  layer.gradient.get() + layer.get_weight_count(), 1));
      }
      if (i == 0) continue;
      PROGRAM_REGION("input gradient", stream_);
      float* const input_delta = layers_[i - 1].output_gradient.get();
      GPUTIME_CHECK(cublasSgemm(blas_, CUBLAS_OP_T, CUBLAS_OP_N, layer.input_width, batch_size,
                                layer.width, &one, layer.parameters.get(), layer.width, delta,
                                layer.width, &zero, input_delta, layer.input_width));
      mask_relu_gradient(get_input(i), input_delta, layer.input_width * batch_size, stream_);
    }
  }

  cudaStream_t stream_;
  cublasHandle_t blas_ = nullptr;
  std::minstd_rand rng_{1};
  std::vector<float> samples_;
  std::vector<float> host_batch_ = std::vector<float>(batch_element_count);
  std::vector<int> host_labels_ = std::vector<int>(batch_size);
  device_array<float> batch_ = allocate_device_array<float>(batch_element_count);
  device_array<int> labels_ = allocate_device_array<int>(batch_size);
  device_array<float> losses_ = allocate_device_array<float>(batch_size);
  device_array<float> ones_ = allocate_device_array<float>(batch_size);
  std::array<dense_layer, 3> layers_{
      {{"layer 1", feature_count, 1'024}, {"layer 2", 1'024, 512}, {"layer 3", 512, class_count}}};
};

}  // namespace

void run_training(cudaStream_t stream) {
  perceptron_trainer trainer{stream};
  float loss = 0;
  for (int step = 1; step <= 200; ++step) {
    PROGRAM_REGION("step", stream);
    trainer.run_step();
    if (step % 10 == 0) loss = trainer.read_mean_loss();
  }
  require_below("the final loss", loss, 0.1);  // A random guess has a loss of 2.3.
}

}  // namespace real_programs
