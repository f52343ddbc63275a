#include <harness/process.hpp>
#include <harness/region_metrics.hpp>
#include <support/kernels.hpp>
#include <support/timers.hpp>

#include <gputime/check.hpp>
#include <gputime/region.hpp>
#include <gputime/stopwatch.hpp>

#include <deque>
#include <numeric>
#include <optional>
#include <utility>

namespace bench {
namespace {

class cuda_event {
 public:
  cuda_event() { GPUTIME_CHECK(cudaEventCreate(&handle_)); }
  ~cuda_event() { cudaEventDestroy(handle_); }
  cuda_event(const cuda_event&) = delete;
  cuda_event& operator=(const cuda_event&) = delete;

  void record(cudaStream_t stream, unsigned flags = cudaEventRecordDefault) const {
    GPUTIME_CHECK(cudaEventRecordWithFlags(handle_, stream, flags));
  }

  void synchronize() const { GPUTIME_CHECK(cudaEventSynchronize(handle_)); }

  [[nodiscard]] double get_elapsed_ns(const cuda_event& start) const {
    float milliseconds = 0;
    GPUTIME_CHECK(cudaEventElapsedTime(&milliseconds, start.handle_, handle_));
    return milliseconds * 1e6;
  }

 private:
  cudaEvent_t handle_ = nullptr;
};

/// The base of timers that yield one duration per call.
class per_call_timer : public call_timer {
 public:
  metric_map finish(std::uint64_t /*repeat_count*/) override {
    const double total = std::accumulate(samples_.begin(), samples_.end(), 0.0);
    const auto count = static_cast<double>(samples_.size());
    return {{"median", compute_median(std::exchange(samples_, {}))},
            {"mean", total / count},
            {"bounded", std::exchange(bounded_count_, 0) / count}};
  }

 protected:
  void add_sample(double nanoseconds, bool is_bounded = false) {
    samples_.push_back(nanoseconds);
    if (is_bounded) ++bounded_count_;
  }

 private:
  std::vector<double> samples_;
  int bounded_count_ = 0;
};

class synchronous_timer : public per_call_timer {
 public:
  void time_call(const work_function& call) override {
    const cuda_event start;
    const cuda_event stop;
    start.record(get_main_stream());
    call();
    stop.record(get_main_stream());
    stop.synchronize();
    add_sample(stop.get_elapsed_ns(start));
  }
};

class event_pair_timer : public per_call_timer {
 public:
  event_pair_timer(cudaStream_t stream, unsigned flags) : stream_{stream}, flags_{flags} {}

  void time_call(const work_function& call) override {
    if (used_count_ == pool_.size()) pool_.emplace_back();
    const auto& [start, stop] = pool_[used_count_++];
    start.record(stream_, flags_);
    call();
    stop.record(stream_, flags_);
  }

  void collect() override {
    for (std::size_t i = 0; i < used_count_; ++i)
      add_sample(pool_[i].second.get_elapsed_ns(pool_[i].first));
    used_count_ = 0;
  }

 private:
  cudaStream_t stream_;
  unsigned flags_;
  std::deque<std::pair<cuda_event, cuda_event>> pool_;
  std::size_t used_count_ = 0;
};

class shared_event_timer : public call_timer {
 public:
  void time_call(const work_function& call) override {
    if (used_count_ == pool_.size()) pool_.emplace_back();
    pool_[used_count_++].record(get_main_stream());
    call();
  }

  void collect() override { used_count_ = 0; }

 private:
  std::deque<cuda_event> pool_;
  std::size_t used_count_ = 0;
};

class empty_kernel_timer : public call_timer {
 public:
  void time_call(const work_function& call) override {
    launch_empty(get_main_stream());
    call();
    launch_empty(get_main_stream());
  }
};

class region_timer : public call_timer {
 public:
  region_timer(const char* name, cudaStream_t stream) : name_{name}, stream_{stream} {}

  void time_call(const work_function& call) override {
    ++call_count_;
    GPUTIME_REGION(name_, stream_);
    call();
  }

  metric_map finish(std::uint64_t repeat_count) override {
    return read_region_and_reset(std::string{name_}, std::exchange(call_count_, 0) * repeat_count);
  }

 protected:
  std::string_view name_;
  cudaStream_t stream_;
  std::uint64_t call_count_ = 0;
};

class phase_timer : public region_timer {
 public:
  phase_timer() : region_timer{"phase", get_main_stream()} {}

  void time_call(const work_function& call) override {
    ++call_count_;
    if (active_timer_) {
      active_timer_->next(name_);
    } else {
      active_timer_.emplace(name_, stream_);
    }
    call();
  }

  void collect() override { active_timer_.reset(); }

 private:
  std::optional<gputime::scoped_timer> active_timer_;
};

class stopwatch_timer : public per_call_timer {
 public:
  void time_call(const work_function& call) override {
    gputime::stopwatch& stopwatch = stopwatches_.emplace_back(get_main_stream());
    call();
    stopwatch.stop();
  }

  void collect() override {
    for (auto& stopwatch : stopwatches_)
      add_sample(stopwatch.elapsed().count(), stopwatch.is_upper_bound());
    stopwatches_.clear();
  }

 private:
  std::deque<gputime::stopwatch> stopwatches_;
};

class separated_timer : public call_timer {
 public:
  separated_timer(work_function separator, timer_ptr inner)
      : separator_{std::move(separator)}, inner_{std::move(inner)} {}

  void time_call(const work_function& call) override {
    separator_();
    inner_->time_call(call);
  }
  void collect() override { inner_->collect(); }
  metric_map finish(std::uint64_t repeat_count) override { return inner_->finish(repeat_count); }

 private:
  work_function separator_;
  timer_ptr inner_;
};

}  // namespace

timer_ptr separate_with_host_work(timer_ptr inner) {
  constexpr std::chrono::nanoseconds delay{200};
  return std::make_unique<separated_timer>([delay] { busy_wait(delay); }, std::move(inner));
}

timer_ptr separate_with_kernel(timer_ptr inner) {
  return std::make_unique<separated_timer>([] { launch_empty(get_main_stream()); },
                                           std::move(inner));
}

timer_ptr make_null_timer() { return std::make_unique<call_timer>(); }

timer_ptr make_synchronous_timer() { return std::make_unique<synchronous_timer>(); }

timer_ptr make_event_pair_timer(cudaStream_t stream) {
  return std::make_unique<event_pair_timer>(stream, cudaEventRecordDefault);
}

timer_ptr make_event_node_timer() {
  return std::make_unique<event_pair_timer>(get_main_stream(), cudaEventRecordExternal);
}

timer_ptr make_empty_kernel_timer() { return std::make_unique<empty_kernel_timer>(); }

timer_ptr make_shared_event_timer() { return std::make_unique<shared_event_timer>(); }

timer_ptr make_region_timer(const char* name, cudaStream_t stream) {
  return std::make_unique<region_timer>(name, stream);
}

timer_ptr make_phase_timer() { return std::make_unique<phase_timer>(); }

timer_ptr make_stopwatch_timer() { return std::make_unique<stopwatch_timer>(); }

}  // namespace bench
