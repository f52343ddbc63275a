// Runs on four ranks. Every rank must reach each collective call, so no REQUIRE may precede one.
#include <gputime/with/mpi.hpp>

#include <output/publish.hpp>
#include <support/child_process.hpp>
#include <support/launcher.hpp>
#include <support/platform.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <iostream>

using namespace std::chrono_literals;

namespace {

constexpr int rank_count = 4;

int get_world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

/// @return A profile with one call of 2^rank seconds, so that a total identifies the ranks in it.
gputime::profile make_rank_profile() {
  gputime::profile local_profile;
  gputime::region& region = local_profile.regions.emplace_back();
  region.path = {"not UTF-8: \xff"};
  region.kind = gputime::region_kind::host;
  region.calls = 1;
  region.host.emplace().total = std::chrono::seconds{1 << get_world_rank()};
  return local_profile;
}

bool is_within_5_percent(gputime::duration time, gputime::duration expected) {
  return std::abs(time / expected - 1) < 0.05;
}

}  // namespace

TEST_CASE("gather names the slow rank, and keeps a region that only one rank has") {
  test::skip_without_gpu();
  const int rank = get_world_rank();
  const cudaStream_t stream = test::make_prewarmed_stream();
  // One rank runs at a time, because the ranks may share a GPU.
  for (int active_rank = 0; active_rank < rank_count; ++active_rank) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (active_rank != rank) continue;
    for (int step = 0; step < 21; ++step) {
      GPUTIME_REGION("step", stream);
      test::launch_spin(rank == 2 ? 5ms : 1ms, stream);
    }
    if (rank == 3) {
      GPUTIME_REGION("boundary", stream);
      test::launch_spin(1ms, stream);
    }
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  const gputime::profile merged = gputime::mpi::gather(MPI_COMM_WORLD);
  if (rank == 0) std::cout << merged;

  REQUIRE(merged.ranks);
  CHECK(merged.ranks->count == rank_count);
  CHECK(merged.ranks->job_size == rank_count);
  CHECK(merged.ranks->missing.empty());
  const gputime::region step = test::get_region(merged, "step");
  test::check_timed(step, 84, 1ms);
  CHECK(is_within_5_percent(step.gpu->p95, 5ms));
  const gputime::rank_spread spread = step.ranks.value().gpu.value();
  CHECK(is_within_5_percent(spread.min.total, 21ms));
  CHECK(is_within_5_percent(spread.mean, 42ms));
  CHECK(is_within_5_percent(spread.max.total, 105ms));
  CHECK(spread.max.rank == 2);
  CHECK(spread.max.host == gputime::support::get_host_name());
  CHECK(test::get_region(merged, "boundary").ranks.value().count == 1);
  CHECK(test::count_findings(merged, "imbalance") == 1);
}

TEST_CASE("gather works on communicators of any size, and never matches the program's receives") {
  const int rank = get_world_rank();
  MPI_Comm communicator = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? 0 : 1, rank, &communicator);
  int received = -1;
  MPI_Request any_message = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, communicator, &any_message);
  const gputime::profile merged = gputime::mpi::gather(communicator, make_rank_profile());
  MPI_Send(&rank, 1, MPI_INT, rank == 0 ? 0 : rank - 1, 0, communicator);
  MPI_Wait(&any_message, MPI_STATUS_IGNORE);
  MPI_Comm_free(&communicator);

  CHECK(received == rank);
  CHECK(merged.ranks.value().missing.empty());
  REQUIRE(merged.regions.size() == 1);
  CHECK(merged.regions[0].host.value().total == (rank == 0 ? 1s : 14s));
  CHECK(merged.regions[0].ranks.value().host.value().max.rank == (rank == 0 ? 0 : 2));
}

TEST_CASE("if one rank fails, all throw and none hangs") {
  gputime::profile local_profile = make_rank_profile();
  if (get_world_rank() == 3) local_profile.regions[0].failed = 2;
  CHECK_THROWS_AS(gputime::mpi::gather(MPI_COMM_WORLD, local_profile), gputime::error);
  CHECK_THROWS_AS(gputime::mpi::gather(MPI_COMM_NULL, local_profile), gputime::error);
}

TEST_CASE("under the real launcher, a rank's file has the rank in its name and contents") {
  const gputime::support::temporary_directory directory;
  gputime::output::publish_profile(gputime::snapshot(), {directory.path() / "run.json"},
                                   gputime::output::write_trigger::exit, false);
  const gputime::profile saved =
      gputime::read(directory.path() / ("run-" + std::to_string(get_world_rank()) + ".json"));
  CHECK(saved.environment.rank == get_world_rank());
  CHECK(saved.environment.ranks == rank_count);
  CHECK(saved.environment.job == gputime::support::get_rank_info().job_id);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Catch::Session session;
  session.configData().runOrder = Catch::TestRunOrder::Declared;  // The same on every rank.
  const int status = session.run(argc, argv);
  MPI_Finalize();
  return status == 0 ? 0 : 1;
}
