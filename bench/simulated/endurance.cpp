#include <harness/long_run.hpp>
#include <harness/suite.hpp>

namespace bench {
namespace {

const registration endurance{"endurance", needs::gpu, [] { long_run("simulated", 100); }};

}  // namespace
}  // namespace bench
