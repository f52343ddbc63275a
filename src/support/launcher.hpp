// The environment variables in which mpirun, srun, flux or torchrun identifies this process.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace gputime::support {

struct rank_info {
  std::optional<int> rank;
  std::optional<int> rank_count;  ///< Empty if the launcher does not provide it.
  std::string job_id;             ///< Equal on all ranks of a run; empty if not provided.
  bool is_mpi_rank = false;       ///< An MPI launcher provided `rank`.

  /// Rank 0 of an MPI job of unknown size is assumed not to be the only rank.
  [[nodiscard]] bool is_multi_rank() const {
    return rank > 0 || rank_count > 1 || (is_mpi_rank && !rank_count);
  }
};

/// @return This process's rank, and the job's size and identifier. All are empty outside a
/// launcher.
rank_info get_rank_info();

/// What determines the names of a process's output files.
struct process_identity {
  pid_t pid = 0;
  rank_info launcher;
  bool is_forked_child = false;
};

/// @return The identity of this process.
process_identity get_process_identity(bool is_forked_child = false);

/// @return The node name that `uname` reports.
std::string get_host_name();

}  // namespace gputime::support
