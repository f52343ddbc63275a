#include "support/launcher.hpp"

#include <gputime/detail/environment.hpp>

#include <sys/utsname.h>
#include <unistd.h>

namespace gputime::support {
namespace {

std::string get_first_environment_value(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::string_view value = detail::get_environment_value(name);
    if (!value.empty()) return std::string{value};
  }
  return {};
}

/// @return Such as "1234.0"; empty outside srun, because one job can contain many runs.
std::string get_slurm_step_id() {
  const std::string step = get_first_environment_value({"SLURM_STEP_ID"});
  return step.empty() ? step : get_first_environment_value({"SLURM_JOB_ID"}) + "." + step;
}

}  // namespace

// The job's identifier comes from the launcher that provides the rank. That of an enclosing
// launcher can differ between the nodes of one run, as Slurm's step does under mpirun.
rank_info get_rank_info() {
  using detail::get_first_environment_integer;
  // RANK is a generic name, so it counts only together with WORLD_SIZE.
  rank_info torch{get_first_environment_integer({"RANK"}),
                  get_first_environment_integer({"WORLD_SIZE"}),
                  get_first_environment_value({"TORCHELASTIC_RUN_ID"})};
  const bool has_torch_variables = torch.rank && torch.rank_count;
  // torchrun takes precedence: all its workers inherit the MPI rank of their node, if it has one.
  if (has_torch_variables && !torch.job_id.empty()) return torch;

  // MPI launchers take precedence over Flux and Slurm, because their ranks inherit the variables of
  // the task that started them. SLURM_NTASKS is not used: a batch script has it too, whereas only
  // srun sets SLURM_STEP_NUM_TASKS.
  if (const auto rank =
          get_first_environment_integer({"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMIX_RANK",
                                         "PMI_RANK", "PALS_RANKID"})) {
    return {.rank = rank,
            .rank_count = get_first_environment_integer({"OMPI_COMM_WORLD_SIZE",
                                                         "MV2_COMM_WORLD_SIZE", "PMI_SIZE",
                                                         "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"}),
            .job_id = get_first_environment_value(
                {"PMIX_NAMESPACE", "PALS_APID", "PMI_JOBID", "FLUX_JOB_ID"}),
            .is_mpi_rank = true};
  }
  if (has_torch_variables) return torch;
  // Flux often runs inside a Slurm step.
  if (const auto rank = get_first_environment_integer({"FLUX_TASK_RANK"})) {
    return {rank, get_first_environment_integer({"FLUX_JOB_SIZE"}),
            get_first_environment_value({"FLUX_JOB_ID"})};
  }
  if (const auto rank = get_first_environment_integer({"SLURM_PROCID"})) {
    return {rank, get_first_environment_integer({"SLURM_STEP_NUM_TASKS"}), get_slurm_step_id()};
  }
  return {};
}

process_identity get_process_identity(bool is_forked_child) {
  return {::getpid(), get_rank_info(), is_forked_child};
}

std::string get_host_name() {
  utsname system_info{};
  ::uname(&system_info);
  return std::data(system_info.nodename);
}

}  // namespace gputime::support
