// The symbols are those that nvcc 13.0 emits for a file named my__Z1k-2.cu.
#include "support/kernel_name.hpp"

#include <catch2/catch_test_macros.hpp>

#include <utility>

TEST_CASE("a kernel has the same name with and without relocatable device code") {
  const std::string prefix = "__nv_static_34__1583215a_12_my__Z1k_2_cu_e24a0c86_";
  for (const auto& [symbol, expected_name] :
       {std::pair{"_Z5plaini", "plain"},
        {"_ZN2ns5innerEv", "ns::inner"},
        {"_ZN7gputime6detail2stIfEEvPT_", "gputime::detail::st<float>"},
        {"_Z4eachIN45_GLOBAL__N__1583215a_12_my__Z1k_2_cu_e24a0c862opEEvT_", "each<op>"},
        {"_ZN7gputime6detail45_GLOBAL__N__1583215a_12_my__Z1k_2_cu_e24a0c8612probe_kernelEv",
         "gputime::detail::probe_kernel"}}) {
    CHECK(gputime::support::demangle_kernel_name(symbol) == expected_name);
    CHECK(gputime::support::demangle_kernel_name((prefix + symbol).c_str()) == expected_name);
  }
}

TEST_CASE("a kernel's name has no module identifier") {
  CHECK(gputime::support::demangle_kernel_name(
            "_Z4eachIZN43_INTERNAL_1583215a_12_my__Z1k_2_cu_e24a0c861gEvEUlvE_EvT_") ==
        "each<g()::{lambda()#1}>");
  CHECK(gputime::support::demangle_kernel_name("_ZN13MY_INTERNAL_x1kEv") == "MY_INTERNAL_x::k");
}

TEST_CASE("a symbol that is not mangled, or has a truncated prefix, is unchanged") {
  for (const char* symbol : {"", "f", "_Z", "__nv_static_", "__nv_static_x", "__nv_static_34__1583",
                             "__nv_static_2_ab_", "__nv_static_99999999999999999999_a__Z1fv"}) {
    CHECK(gputime::support::demangle_kernel_name(symbol) == symbol);
  }
}
