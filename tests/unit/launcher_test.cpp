#include "support/launcher.hpp"

#include "process_helpers.hpp"

#include <catch2/catch_test_macros.hpp>

#include <list>
#include <utility>

namespace launcher_test {
namespace {

using gputime::support::rank_info;

rank_info get_rank_info_with(std::initializer_list<std::pair<const char*, const char*>> variables) {
  std::list<unit_test::scoped_environment_variable> scopes;
  for (const auto& [name, value] : variables) scopes.emplace_back(name, value);
  return gputime::support::get_rank_info();
}

}  // namespace

TEST_CASE("rank 0 of an MPI job of unknown size is one of several ranks") {
  CHECK(get_rank_info_with({{"PMIX_RANK", "0"}}).is_multi_rank());
  CHECK(get_rank_info_with({{"PALS_RANKID", "0"}}).is_multi_rank());
  CHECK_FALSE(get_rank_info_with({{"PMI_RANK", "0"}, {"PMI_SIZE", "1"}}).is_multi_rank());
  CHECK_FALSE(get_rank_info_with({{"SLURM_PROCID", "0"}}).is_multi_rank());
}

TEST_CASE("Flux's variables take precedence over those of an enclosing Slurm step") {
  const rank_info flux = get_rank_info_with({{"FLUX_TASK_RANK", "5"},
                                             {"FLUX_JOB_SIZE", "8"},
                                             {"FLUX_JOB_ID", "f2a"},
                                             {"SLURM_PROCID", "1"},
                                             {"SLURM_STEP_NUM_TASKS", "2"}});
  CHECK(flux.rank == 5);
  CHECK(flux.rank_count == 8);
  CHECK(flux.job_id == "f2a");
  CHECK(get_rank_info_with({{"PMIX_RANK", "5"}, {"FLUX_JOB_SIZE", "8"}}).rank_count == 8);
}

TEST_CASE("the job's identifier comes from the launcher that provides the rank") {
  const unit_test::scoped_environment_variable job{"SLURM_JOB_ID", "12"};
  const unit_test::scoped_environment_variable task{"SLURM_PROCID", "0"};
  CHECK(get_rank_info_with({}).job_id.empty());
  const unit_test::scoped_environment_variable step{"SLURM_STEP_ID", "3"};
  CHECK(get_rank_info_with({}).job_id == "12.3");
  CHECK(get_rank_info_with({{"PMI_RANK", "1"}}).job_id.empty());
  CHECK(get_rank_info_with({{"PMIX_RANK", "1"}, {"PMIX_NAMESPACE", "a@1"}}).job_id == "a@1");
  CHECK(get_rank_info_with({{"RANK", "1"}, {"WORLD_SIZE", "2"}, {"TORCHELASTIC_RUN_ID", "b"}})
            .job_id == "b");
}

}  // namespace launcher_test
