#include "analysis/merge/membership.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace gputime::analysis {
namespace {

/// Every job of one process has rank 0, as has a batch script, so that rank does not identify it.
bool may_have_one_rank(const merged_ranks& members) {
  return members.job_size ? members.job_size == 1 : members.job.empty();
}

}  // namespace

std::uint64_t compute_digest(const profile& data) {
  std::uint64_t hash = 0xcbf29ce484222325;
  const auto add_word = [&](std::uint64_t word) {
    for (unsigned shift = 0; shift < 64; shift += 8)
      hash = (hash ^ ((word >> shift) & 0xffU)) * 0x100000001b3;
  };
  const auto add_time = [&](duration time) {
    add_word(std::bit_cast<std::uint64_t>(time.count()));
  };
  add_time(data.wall);
  for (const region& region : data.regions) {
    add_word(region.calls);
    add_time(region.gpu ? region.gpu->total : duration{});
    add_time(region.host ? region.host->total : duration{});
  }
  return hash >> 11U;
}

bool has_unlisted_members(const profile& data) {
  return data.ranks && data.ranks->included.empty() && data.ranks->digests.empty();
}

merged_ranks get_membership(const profile& data) {
  merged_ranks members;
  if (data.ranks) {
    merge_membership(members, *data.ranks);
  } else {
    members.count = 1;
    if (const int rank = data.environment.rank.value_or(-1); rank >= 0) {
      members.job_size = data.environment.ranks;
      members.job = data.environment.job;
      members.included = {{rank, rank}};
      if (rank == 0 && may_have_one_rank(members)) members.digests = {compute_digest(data)};
    }
  }
  if (members.included.empty() && members.digests.empty()) members.digests = {compute_digest(data)};
  return members;
}

void merge_membership(merged_ranks& into, const merged_ranks& more) {
  into.count += more.count;
  into.job_size = std::max(into.job_size, more.job_size);
  if (into.job.empty()) into.job = more.job;
  into.included.insert(into.included.end(), more.included.begin(), more.included.end());
  into.included = coalesce_ranges(std::move(into.included));
  into.digests.insert(into.digests.end(), more.digests.begin(), more.digests.end());
}

std::vector<rank_range> coalesce_ranges(std::vector<rank_range> ranges) {
  std::ranges::sort(ranges, {}, &rank_range::first);
  std::vector<rank_range> coalesced;
  for (const rank_range& range : ranges) {
    if (coalesced.empty() || range.first > std::int64_t{coalesced.back().last} + 1) {
      coalesced.push_back(range);
    } else {
      coalesced.back().last = std::max(coalesced.back().last, range.last);
    }
  }
  return coalesced;
}

std::uint64_t count_ranks(const std::vector<rank_range>& ranges) {
  std::uint64_t rank_count = 0;
  for (const auto& [first, last] : ranges)
    rank_count += static_cast<std::uint64_t>(std::int64_t{last} - first + 1);
  return rank_count;
}

std::vector<rank_range> find_missing_ranks(const merged_ranks& members) {
  const bool has_digest_of_rank_0 = may_have_one_rank(members) && !members.included.empty() &&
                                    members.included.front().first == 0;
  if (members.digests.size() > (has_digest_of_rank_0 ? 1U : 0U)) return {};
  std::vector<rank_range> missing;
  std::int64_t next_rank = 0;
  const auto add_ranks_below = [&](int end_rank) {
    if (next_rank < end_rank) missing.push_back({static_cast<int>(next_rank), end_rank - 1});
  };
  for (const rank_range& range : members.included) {
    add_ranks_below(range.first);
    next_rank = std::int64_t{range.last} + 1;
  }
  add_ranks_below(members.job_size.value_or(0));
  return missing;
}

}  // namespace gputime::analysis
