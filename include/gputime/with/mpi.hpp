// Merges the profiles of an MPI job's ranks. The program must link gputime::gputime and MPI.
#pragma once

#include <gputime/detail/rank_serialization.hpp>
#include <gputime/error.hpp>
#include <gputime/profile.hpp>

#include <mpi.h>

#include <array>
#include <climits>
#include <cstddef>
#include <exception>
#include <functional>
#include <string>

namespace gputime {
namespace detail {

inline void check_mpi_status(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw error{std::string{"gputime: cannot gather profiles: "} + text.data()};
}

/// Owns a duplicate of a communicator, so that gputime's messages cannot match the program's.
class mpi_channel {
 public:
  explicit mpi_channel(MPI_Comm communicator) {
    int is_initialized = 0;
    int is_finalized = 0;
    MPI_Initialized(&is_initialized);
    MPI_Finalized(&is_finalized);
    if (is_initialized == 0 || is_finalized != 0) {
      throw error{"gputime: call mpi::gather() after MPI_Init and before MPI_Finalize"};
    }
    if (communicator == MPI_COMM_NULL) {
      throw error{"gputime: mpi::gather() was called with MPI_COMM_NULL"};
    }
    int is_intercommunicator = 0;
    check_mpi_status(MPI_Comm_test_inter(communicator, &is_intercommunicator));
    if (is_intercommunicator != 0) {
      throw error{"gputime: mpi::gather() was called with an intercommunicator"};
    }
    check_mpi_status(MPI_Comm_rank(communicator, &rank_));
    check_mpi_status(MPI_Comm_size(communicator, &rank_count_));
    check_mpi_status(MPI_Comm_dup(communicator, &communicator_));
  }
  mpi_channel(const mpi_channel&) = delete;
  mpi_channel& operator=(const mpi_channel&) = delete;
  ~mpi_channel() { MPI_Comm_free(&communicator_); }

  [[nodiscard]] int get_rank() const { return rank_; }
  [[nodiscard]] int get_rank_count() const { return rank_count_; }

  void send(const std::string& text, int destination_rank) const {
    check_mpi_status(MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR,
                              destination_rank, 0, communicator_));
  }

  [[nodiscard]] std::string receive(int source_rank) const {
    MPI_Status status;
    int length = 0;
    check_mpi_status(MPI_Probe(source_rank, 0, communicator_, &status));
    check_mpi_status(MPI_Get_count(&status, MPI_CHAR, &length));
    std::string text(static_cast<std::size_t>(length), '\0');
    check_mpi_status(
        MPI_Recv(text.data(), length, MPI_CHAR, source_rank, 0, communicator_, MPI_STATUS_IGNORE));
    return text;
  }

  /// Replaces `text` on every rank with that of rank 0.
  void broadcast(std::string& text) const {
    int length = static_cast<int>(text.size());
    check_mpi_status(MPI_Bcast(&length, 1, MPI_INT, 0, communicator_));
    text.resize(static_cast<std::size_t>(length));
    check_mpi_status(MPI_Bcast(text.data(), length, MPI_CHAR, 0, communicator_));
  }

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int rank_count_ = 0;
};

/// A serialized profile is a JSON object. Any other `text` is an error message, which is sent
/// instead of a profile so that no rank waits forever.
inline bool is_serialized_profile(const std::string& text) { return text.rfind('{', 0) == 0; }

/// Returns the result of `serialize`, or an error message that names `rank` if it fails.
inline std::string serialize_or_describe_error(int rank,
                                               const std::function<std::string()>& serialize) {
  try {
    std::string text = serialize();
    // MPI element counts have type `int`.
    if (text.size() > INT_MAX) throw error{"its serialized profile exceeds 2 GiB"};
    return text;
  } catch (const std::exception& exception) {
    return "gputime: cannot gather profiles, because of rank " + std::to_string(rank) + ": " +
           exception.what();
  }
}

/// Merges the ranks' profiles along a binomial tree to rank 0, which broadcasts the result.
inline profile gather_profiles(MPI_Comm communicator,
                               const std::function<profile()>& get_local_profile) {
  const mpi_channel channel{communicator};
  const int rank = channel.get_rank();
  std::string text = serialize_or_describe_error(
      rank, [&] { return serialize_rank_profile(get_local_profile(), rank); });
  for (int stride = 1; stride < channel.get_rank_count(); stride *= 2) {
    if ((rank & stride) != 0) {
      channel.send(text, rank - stride);
      break;
    }
    if (rank + stride >= channel.get_rank_count()) continue;
    const std::string received_text = channel.receive(rank + stride);
    if (!is_serialized_profile(text)) continue;
    text = is_serialized_profile(received_text)
               ? serialize_or_describe_error(
                     rank, [&] { return merge_serialized_profiles(text, received_text); })
               : received_text;
  }
  channel.broadcast(text);
  if (!is_serialized_profile(text)) throw error{text};
  return deserialize_merged_profile(text);
}

}  // namespace detail

namespace mpi {

/// Merges the `snapshot()` of every rank. This is a collective operation: all ranks of the
/// communicator must call it. It is a tree reduction, so a rank holds at most two profiles.
///
///     const gputime::profile all = gputime::mpi::gather(MPI_COMM_WORLD);
///     if (rank == 0) std::cout << all;
///
/// @param communicator An intracommunicator.
/// @return The merged profile, on every rank.
/// @throws gputime::error on every rank if any rank cannot serialize or merge its profile. Also if
///   MPI is not active, `communicator` is null or an intercommunicator, or an MPI call fails.
inline profile gather(MPI_Comm communicator) {
  return detail::gather_profiles(communicator, snapshot);
}

/// Merges the given profile of every rank, as `gather(communicator)` merges snapshots.
///
/// @param communicator An intracommunicator.
/// @param local_profile This rank's profile.
/// @return The merged profile, on every rank.
/// @throws gputime::error in the same cases as `gather(communicator)`.
inline profile gather(MPI_Comm communicator, const profile& local_profile) {
  return detail::gather_profiles(communicator, [&] { return local_profile; });
}

}  // namespace mpi
}  // namespace gputime
