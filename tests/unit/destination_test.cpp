#include "output/publish.hpp"

#include "output/destination.hpp"
#include "output/table/table.hpp"
#include "process_helpers.hpp"
#include "profile_builders.hpp"
#include "support/files.hpp"
#include "support/launcher.hpp"
#include "support/temporary_directory.hpp"

#include <gputime/error.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <catch2/catch_test_macros.hpp>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

using namespace gputime;
using namespace unit_test;
using output::write_trigger;
namespace fs = std::filesystem;

namespace {

struct output_fixture {
  [[nodiscard]] std::string get_path(const std::string& name) const {
    return directory.path() / name;
  }
  [[nodiscard]] auto count_files() const {
    return std::distance(fs::directory_iterator{directory.path()}, {});
  }

  std::string publish_and_capture_stderr(const std::vector<std::string>& destinations,
                                         write_trigger trigger) {
    return capture_stream(stderr,
                          [&] { output::publish_profile(data, destinations, trigger, false); });
  }

  support::temporary_directory directory{"gputime-test"};
  profile data = make_profile({make_region({"step"}, 1e6)});
  std::string table = output::format_table(data, false);
};

std::string read_available(int file) {
  std::string text(4096, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(::read(file, text.data(), 4096), 0)));
  return text;
}

}  // namespace

TEST_CASE("a destination is recognized by its name or suffix, case-insensitively") {
  for (const char* valid :
       {"STDERR", "stdout", "None", "a.TXT", "a.Json", "a.csv", "a.html", "a.Trace.json"}) {
    CHECK_NOTHROW(output::parse_destination(valid));
  }
  for (const char* invalid : {"", "run", "a.xml", "a.json/"}) {
    CHECK_THROWS_AS(output::parse_destination(invalid), error);
  }
}

TEST_CASE("placeholders expand") {
  const scoped_environment_variable home{"HOME", "/home/ada"};
  const scoped_environment_variable slurm{"SLURM_PROCID", "0"};
  const scoped_environment_variable mpi{"OMPI_COMM_WORLD_RANK", "3"};
  CHECK(output::expand_path("~/{rank}/{RANK}-{other}~/") == "/home/ada/3/3-{other}~/");
  CHECK(output::expand_path("{pid}") == std::to_string(::getpid()));
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size());
  CHECK(output::expand_path("{host}") == host.data());
  const scoped_environment_variable torchrun{"TORCHELASTIC_RUN_ID", "none"};
  const scoped_environment_variable worker{"RANK", "25"};
  const scoped_environment_variable workers{"WORLD_SIZE", "32"};
  CHECK(output::expand_path("{rank}") == "25");
}

TEST_CASE_METHOD(output_fixture, "a file is replaced through its link, keeping its permissions") {
  fs::create_symlink("real.txt", get_path("link.txt"));
  write(profile{}, get_path("link.txt"));
  fs::permissions(get_path("real.txt"), fs::perms{0640});
  write(data, get_path("link.txt"));
  CHECK(read_file(get_path("real.txt")) == table);
  CHECK(fs::status(get_path("real.txt")).permissions() == fs::perms{0640});
  CHECK(count_files() == 2);
}

TEST_CASE_METHOD(output_fixture, "a failed write leaves the old file and nothing else") {
  write(data, get_path("run.txt"));
  const auto fail_halfway = [](const support::text_sink& sink) {
    sink(std::string(200'000, 'x'));
    throw std::bad_alloc{};
  };
  CHECK_THROWS_AS(support::write_file(get_path("run.txt"), fail_halfway), std::bad_alloc);
  CHECK(read_file(get_path("run.txt")) == table);
  CHECK(count_files() == 1);

  fs::create_directory(get_path("directory.json"));
  fs::create_symlink("loop.json", get_path("loop.json"));
  for (const char* name : {"directory.json", "loop.json", "missing/run.json"}) {
    CHECK_THROWS_AS(write(data, get_path(name)), error);
  }
}

TEST_CASE_METHOD(output_fixture,
                 "a process that is killed during a write leaves only the old file") {
  const int unnamed_file = ::open(directory.path().c_str(), O_WRONLY | O_TMPFILE, 0600);
  if (unnamed_file < 0) SKIP("the file system does not support O_TMPFILE");
  ::close(unnamed_file);
  write(data, get_path("run.txt"));
  const pid_t child = ::fork();
  if (child == 0) {
    support::write_file(get_path("run.txt"), [](const support::text_sink& sink) {
      sink(std::string(200'000, 'x'));
      static_cast<void>(std::raise(SIGKILL));
    });
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  CHECK(WTERMSIG(status) == SIGKILL);
  CHECK(read_file(get_path("run.txt")) == table);
  CHECK(count_files() == 1);
}

TEST_CASE_METHOD(output_fixture, "an earlier run's files are replaced once, in every format") {
  settings configuration;
  for (const char* name : {"a.txt", "a.html", "a.csv", "a.trace.json", "a.json"}) {
    configuration.output.push_back(get_path(name));
    std::ofstream{get_path(name)} << "from an earlier run";
  }
  output::replace_stale_files(configuration, false);
  for (const std::string& path : configuration.output) {
    CHECK_FALSE(contains(read_file(path), "from an earlier run"));
  }
  CHECK(read(get_path("a.json")).partial == "no report");
  CHECK(contains(read_file(get_path("a.txt")), "Partial report (no report)"));

  write(data, get_path("a.txt"));
  output::replace_stale_files(configuration, false);
  CHECK(read_file(get_path("a.txt")) == table);
}

TEST_CASE_METHOD(output_fixture, "only a file that this process would write is replaced as stale") {
  settings configuration;
  configuration.output = {get_path("a.txt"), get_path("absent.txt"), get_path("pipe.txt")};
  write(data, get_path("a.txt"));
  write(data, get_path("a-1.txt"));
  REQUIRE(::mkfifo(get_path("pipe-1.txt").c_str(), 0600) == 0);
  const int reader = ::open(get_path("pipe-1.txt").c_str(), O_RDONLY | O_NONBLOCK);
  output::replace_stale_files(configuration, true);
  configuration.regions = mode::off;
  output::replace_stale_files(configuration, false);

  configuration.regions = mode::on;
  const scoped_environment_variable rank_count{"SLURM_STEP_NUM_TASKS", "2"};
  const scoped_environment_variable rank{"SLURM_PROCID", "1"};
  output::replace_stale_files(configuration, false);
  CHECK(read_file(get_path("a.txt")) == table);
  CHECK(read_file(get_path("a-1.txt")) != table);
  CHECK(read_available(reader).empty());
  CHECK(count_files() == 3);
  ::close(reader);
}

TEST_CASE_METHOD(output_fixture, "with concurrent writers, a reader sees only complete files") {
  const auto rewrite = [&] {
    for (int i = 0; i < 10; ++i) write(data, get_path("run.txt"));
  };
  rewrite();
  std::thread first_writer{rewrite};
  std::thread second_writer{rewrite};
  for (int i = 0; i < 200; ++i) CHECK(read_file(get_path("run.txt")) == table);
  first_writer.join();
  second_writer.join();
  CHECK(count_files() == 1);
}

TEST_CASE_METHOD(output_fixture, "a FIFO is written directly, without blocking for a reader") {
  REQUIRE(::mkfifo(get_path("pipe.txt").c_str(), 0600) == 0);
  CHECK_THROWS_AS(write(data, get_path("pipe.txt")), error);
  const int reader = ::open(get_path("pipe.txt").c_str(), O_RDONLY | O_NONBLOCK);
  write(data, get_path("pipe.txt"));
  CHECK(read_available(reader) == table);
  ::close(reader);
}

TEST_CASE_METHOD(output_fixture,
                 "at exit each failure prints one line, and the table is printed once") {
  const std::string text = publish_and_capture_stderr(
      {get_path("no/a.json"), "stderr", get_path("no/b.txt"), get_path("c.json")},
      write_trigger::exit);
  const auto format_error = [&](const char* name) {
    return "gputime: cannot write \"" + get_path(name) + "\": No such file or directory\n";
  };
  CHECK(text == format_error("no/a.json") + format_error("no/b.txt") + table);
  CHECK(contains(read_file(get_path("c.json")), "\"format\":1"));
  CHECK(publish_and_capture_stderr({get_path("no/a.json")}, write_trigger::exit) ==
        format_error("no/a.json") + table);
  CHECK(publish_and_capture_stderr({get_path("c.json"), "none"}, write_trigger::exit).empty());
}

TEST_CASE_METHOD(output_fixture,
                 "at an interval only files are written, and a failure is reported once") {
  const std::vector<std::string> outputs{"stderr", get_path("no/a.json"), get_path("b.txt")};
  CHECK(split_lines(publish_and_capture_stderr(outputs, write_trigger::interval)).size() == 1);
  CHECK(publish_and_capture_stderr(outputs, write_trigger::interval).empty());
  CHECK(read_file(get_path("b.txt")) == table);
}

TEST_CASE_METHOD(output_fixture, "a forked child's file names contain its pid exactly once") {
  output::publish_profile(data, {get_path("a.txt"), get_path("{pid}.txt")}, write_trigger::exit,
                          true);
  CHECK(fs::exists(get_path("a-" + std::to_string(::getpid()) + ".txt")));
  CHECK(fs::exists(get_path(std::to_string(::getpid()) + ".txt")));
  CHECK(count_files() == 2);
}

TEST_CASE_METHOD(output_fixture, "ranks write a file each, and only the first prints its table") {
  const scoped_environment_variable ranks{"SLURM_STEP_NUM_TASKS", "3"};
  const auto publish_as_rank = [&](const char* rank_text) {
    const scoped_environment_variable rank{"SLURM_PROCID", rank_text};
    return publish_and_capture_stderr({"stderr", get_path("a.json"), get_path("{Rank}.txt")},
                                      write_trigger::exit);
  };
  data.findings = {{"cold-start", {"step"}, "Prewarm."}};
  const std::string first = publish_as_rank("0");
  CHECK(contains(first, output::format_table(data, false)));
  CHECK(contains(first, "gputime::mpi::gather()"));
  CHECK(publish_as_rank("1").empty());
  data.findings.push_back({"failed-launch", {"step"}, "1 of 10 calls failed."});
  CHECK(publish_as_rank("2") == "gputime: rank 2 on " + support::get_host_name() +
                                    ": failed-launch in step: 1 of 10 calls failed.\n");
  for (const char* name : {"a-0.json", "a-1.json", "a-2.json", "2.txt"})
    CHECK(fs::exists(get_path(name)));
  CHECK(count_files() == 6);
}

TEST_CASE_METHOD(output_fixture,
                 "a batch script's variables or a lone RANK do not imply a multi-rank job") {
  const scoped_environment_variable task{"SLURM_PROCID", "0"};
  const scoped_environment_variable tasks{"SLURM_NTASKS", "4"};
  const scoped_environment_variable stray{"RANK", "7"};
  CHECK(publish_and_capture_stderr({"stderr", get_path("a.json")}, write_trigger::exit) == table);
  CHECK(fs::exists(get_path("a.json")));
}

TEST_CASE_METHOD(output_fixture, "the table follows what the program printed") {
  const std::string text = capture_stream(stdout, [&] {
    std::fputs("buffered", stdout);
    write(data, "stdout");
  });
  CHECK(text == "buffered" + table);
}

TEST_CASE_METHOD(output_fixture, "a closed pipe leaves no signal and no error flag") {
  std::array<int, 2> pipe_descriptors{};
  REQUIRE(::pipe(pipe_descriptors.data()) == 0);
  ::close(pipe_descriptors[0]);
  const auto previous = std::signal(SIGPIPE, SIG_DFL);
  run_with_redirected_stream(stderr, pipe_descriptors[1], [&] {
    output::publish_profile(data, {"stderr"}, write_trigger::exit, false);
  });
  ::close(pipe_descriptors[1]);
  CHECK(std::signal(SIGPIPE, previous) == SIG_DFL);
  CHECK(std::ferror(stderr) == 0);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  CHECK(sigismember(&blocked, SIGPIPE) == 0);
}

TEST_CASE_METHOD(output_fixture,
                 "color is used on a terminal unless TERM or NO_COLOR disables it") {
  const int pty_master = ::posix_openpt(O_RDWR | O_NOCTTY);
  if (pty_master < 0 || ::unlockpt(pty_master) != 0) SKIP("no pseudo-terminal");
  const int pty_slave = ::open(::ptsname(pty_master), O_WRONLY | O_NOCTTY);
  const auto is_colored = [&](const char* term, const char* no_color) {
    const scoped_environment_variable first{"TERM", term};
    const scoped_environment_variable second{"NO_COLOR", no_color};
    run_with_redirected_stream(stderr, pty_slave, [&] { write(profile{}, "stderr"); });
    std::string text;
    while (!contains(text, "recorded.\r\n")) text += read_available(pty_master);
    return contains(text, "\x1b[1m");
  };
  CHECK(is_colored("xterm", nullptr));
  CHECK_FALSE(is_colored("xterm", "1"));
  CHECK_FALSE(is_colored("dumb", nullptr));
  ::close(pty_slave);
  ::close(pty_master);
}
