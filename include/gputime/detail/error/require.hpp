#pragma once

#include <gputime/detail/error/error_message.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/detail/error/status_traits.hpp>
#include <gputime/detail/export.hpp>

/// GPUTIME_CHECK for gputime's own calls. A failure always throws `gputime::error`: it does not
/// invoke the program's error handler or mark open regions as failed.
#define GPUTIME_DETAIL_REQUIRE(...) \
  ::gputime::detail::require_success((__VA_ARGS__), GPUTIME_DETAIL_SITE(#__VA_ARGS__))

namespace gputime::detail {

template <class Status>
GPUTIME_MAY_THROW GPUTIME_LOCAL void require_success(Status status, const check_site& site) {
  using traits = status_traits<Status>;
  if (status != traits::success) {
    throw_error(make_check_error(traits::consume_failure(status), site, check_phase::api_call));
  }
}

}  // namespace gputime::detail
