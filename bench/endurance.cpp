#include <harness/memory_growth.hpp>
#include <harness/suite.hpp>

namespace bench {
namespace {

const benchmark_registration endurance_entry{"endurance", required_hardware::gpu,
                                             [] { benchmark_memory_growth("real", 5); }};

}  // namespace
}  // namespace bench
