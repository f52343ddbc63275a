#pragma once

#include <gputime/check.hpp>
#include <gputime/compare.hpp>
#include <gputime/device.hpp>
#include <gputime/measure.hpp>
#include <gputime/merge.hpp>
#include <gputime/prewarm.hpp>
#include <gputime/profile.hpp>
#include <gputime/region.hpp>
#include <gputime/settings.hpp>
#include <gputime/stopwatch.hpp>
