#include "core/duration_accumulator.hpp"

#include <algorithm>
#include <cmath>

#include "model/slow_calls.hpp"

namespace gputime::core {
namespace {

/// Whether `value` must be shown as an upper bound: `lower_bound` is further below it than the
/// histogram's buckets and the GPU clock's resolution explain.
bool is_loose_bound(duration value, duration lower_bound) {
  return value - lower_bound > std::max(0.01 * value, duration{100});
}

/// Student's t for 95%, to within 20% for two samples and a few percent from five.
double compute_student_t(double sample_count) {
  const double degrees = sample_count - 1;
  return 1.96 + 2.4 / degrees + 8 / (degrees * degrees * degrees);
}

}  // namespace

void duration_accumulator::distribution::add(duration time, std::uint64_t added_count) {
  buckets.add(time, added_count);
  count += added_count;
  sum += time * static_cast<double>(added_count);
  min = std::min(min, time);
  max = std::max(max, time);
}

void duration_accumulator::distribution::merge(const distribution& other) {
  buckets.merge(other.buckets);
  count += other.count;
  sum += other.sum;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
}

duration duration_accumulator::distribution::compute_quantile(double fraction) const {
  return model::compute_quantile(buckets.get_buckets(), fraction, min, max);
}

void duration_accumulator::weighted_sums::merge(const weighted_sums& other) {
  w += other.w;
  wx += other.wx;
  ww += other.ww;
  wwx += other.wwx;
  wwxx += other.wwxx;
}

void duration_accumulator::work_sums::add(double amount, const detail::time_sample& time,
                                          std::uint64_t count) {
  const auto n = static_cast<double>(count);
  if (amount > 0) merge({{n * amount, count, n * time.value, false}, n * time.lower_bound});
}

void duration_accumulator::work_sums::merge(const work_sums& other) {
  total.amount += other.total.amount;
  total.calls += other.total.calls;
  total.time += other.total.time;
  time_lower_bound += other.time_lower_bound;
}

std::optional<declared_work> duration_accumulator::work_sums::summarize() const {
  if (total.time <= duration::zero()) return std::nullopt;
  return declared_work{total.amount, total.calls, total.time,
                       is_loose_bound(total.time, time_lower_bound)};
}

void duration_accumulator::subsequent_invocations::add(const detail::time_sample& time,
                                                       const invocation_metadata& metadata,
                                                       std::uint64_t count) {
  if (time.is_upper_bound && !lower_bounds) lower_bounds = values;
  if (lower_bounds) lower_bounds->add(time.lower_bound, count);
  values.add(time.value, count);
  bytes.add(metadata.bytes, time, count);
  flops.add(metadata.flops, time, count);
  if (slowest.size() < statistics::max_slowest_count || time.value > slowest.back().time) {
    model::insert_slow_call(
        slowest,
        {metadata.number, metadata.tag, metadata.start_time.time_since_epoch(), time.value,
         std::min(time.lower_bound, time.value - time.max_idle_time), metadata.host_duration,
         metadata.off_cpu_duration, metadata.nested_count, metadata.busy_duration});
  }
}

void duration_accumulator::subsequent_invocations::merge(const subsequent_invocations& other) {
  if (other.lower_bounds && !lower_bounds) lower_bounds = values;
  if (lower_bounds) lower_bounds->merge(other.get_lower_bounds());
  values.merge(other.values);
  bytes.merge(other.bytes);
  flops.merge(other.flops);
  for (const slow_call& call : other.slowest) model::insert_slow_call(slowest, call);
  sampled.merge(other.sampled);
}

void duration_accumulator::add(const detail::time_sample& time, const invocation_metadata& metadata,
                               std::uint64_t count) {
  if (metadata.is_first) {
    first_ = {time, metadata};
  } else {
    subsequent_.get_mutable().add(time, metadata, count);
  }
  if (time.is_upper_bound) bounded_count_ += count;
  if (metadata.preceding_skipped_count > 0) {
    const auto n = static_cast<double>(count);
    const double w = metadata.preceding_skipped_count;
    const double x = time.value.count();
    subsequent_.get_mutable().sampled.merge(
        {n * w, n * w * x, n * w * w, n * w * w * x, n * w * w * x * x});
  }
}

void duration_accumulator::merge(const duration_accumulator& other) {
  if (other.subsequent_.is_allocated()) subsequent_.get_mutable().merge(*other.subsequent_);
  if (other.first_) subsequent_.get_mutable().add(other.first_->time, other.first_->metadata, 1);
  bounded_count_ += other.bounded_count_;
}

duration duration_accumulator::get_mean() const {
  if (subsequent_->values.count == 0) return first_ ? first_->time.value : duration{};
  return subsequent_->values.sum / static_cast<double>(subsequent_->values.count);
}

std::optional<std::int64_t> duration_accumulator::get_slowest_tag() const {
  if (!subsequent_->slowest.empty()) return subsequent_->slowest.front().tag;
  return first_ ? first_->metadata.tag : std::nullopt;
}

std::optional<statistics> duration_accumulator::summarize(detail::host_time origin) const {
  if (get_count() == 0) return std::nullopt;
  const detail::time_sample first = first_ ? first_->time : detail::time_sample{};
  const distribution& lower_bounds = subsequent_->get_lower_bounds();
  statistics result;
  statistics::flags& flags = result.upper_bound;

  result.total = subsequent_->values.sum + first.value;
  result.at_least = lower_bounds.sum + first.lower_bound;
  flags.total = is_loose_bound(result.total, result.at_least);
  if (first_) result.first = first.value;
  flags.first = is_loose_bound(first.value, first.lower_bound);

  const auto set_statistic = [&](duration& value, bool& is_upper_bound, const auto& compute) {
    const bool has_only_first = subsequent_->values.count == 0;
    value = has_only_first ? first.value : compute(subsequent_->values);
    is_upper_bound =
        is_loose_bound(value, has_only_first ? first.lower_bound : compute(lower_bounds));
  };
  using input = const distribution&;
  set_statistic(result.median, flags.median,
                [](input times) { return times.compute_quantile(0.5); });
  set_statistic(result.p95, flags.p95, [](input times) { return times.compute_quantile(0.95); });
  set_statistic(result.mean, flags.mean,
                [](input times) { return times.sum / static_cast<double>(times.count); });
  set_statistic(result.min, flags.min, [](input times) { return times.min; });
  set_statistic(result.max, flags.max, [](input times) { return times.max; });

  result.distribution = subsequent_->values.buckets.get_buckets();

  // Another thread's first invocation includes one-time costs too, so it is no evidence of a stall.
  for (slow_call call : subsequent_->slowest) {
    call.began -= origin.time_since_epoch();
    if (call.number != 1) result.slowest.push_back(call);
  }
  const auto summarize_work = [&](work_sums sums, double invocation_metadata::* amount) {
    if (sums.total.calls == 0 && first_) sums.add(first_->metadata.*amount, first, 1);
    return sums.summarize();
  };
  result.bytes = summarize_work(subsequent_->bytes, &invocation_metadata::bytes);
  result.flops = summarize_work(subsequent_->flops, &invocation_metadata::flops);
  return result;
}

std::optional<estimate> duration_accumulator::estimate_total(std::uint64_t skipped_count) const {
  if (skipped_count == 0 || get_count() == 0) return std::nullopt;
  const duration timed_total = subsequent_->values.sum + (first_ ? first_->time.value : duration{});
  const auto skipped = static_cast<double>(skipped_count);
  const weighted_sums& sums = subsequent_->sampled;
  const double n = sums.w > 0 ? sums.w * sums.w / sums.ww : 0;  // Kish's effective sample size.
  if (n < 2) return estimate{timed_total + skipped * get_mean(), skipped * get_mean()};

  const double mean = sums.wx / sums.w;
  const double squared_deviations =
      std::max(0.0, sums.wwxx - 2 * mean * sums.wwx + mean * mean * sums.ww) * n / (n - 1);
  const double margin = compute_student_t(n) * std::sqrt(squared_deviations) / sums.w;
  return estimate{timed_total + duration{skipped * mean}, duration{skipped * margin}};
}

}  // namespace gputime::core
