#include "support/temporary_directory.hpp"

#include "process_helpers.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <filesystem>
#include <fstream>

using gputime::support::temporary_directory;
namespace fs = std::filesystem;

TEST_CASE("a temporary directory is unique and private, and is removed with its contents") {
  fs::path path;
  {
    const temporary_directory directory{"example"};
    path = directory.path();
    CHECK(path.filename().string().starts_with("example-"));
    CHECK(path != temporary_directory{"example"}.path());
    CHECK(fs::status(path).permissions() == fs::perms::owner_all);
    fs::create_directory(path / "nested");
    std::ofstream{path / "nested" / "file"} << "content";
  }
  CHECK_FALSE(fs::exists(path));
}

TEST_CASE("a temporary directory is created under TMPDIR, which the error message names") {
  const temporary_directory parent;
  const unit_test::scoped_environment_variable existing{"TMPDIR", parent.path().c_str()};
  CHECK(temporary_directory{}.path().parent_path() == parent.path());

  const std::string missing_path = parent.path() / "missing\x1b";
  const unit_test::scoped_environment_variable missing{"TMPDIR", missing_path.c_str()};
  CHECK_THROWS_WITH(
      temporary_directory{},
      Catch::Matchers::EndsWith("missing?\": No such file or directory. Set TMPDIR."));
}
