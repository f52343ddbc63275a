// Command-line parsing. CLI11 is slow to compile, so no other file includes it.
#include "cli/commands.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <exception>
#include <iostream>
#include <memory>

namespace gputime::cli {
namespace {

class command_line {
 public:
  command_line() {
    app_.set_version_flag("--version", "gputime " GPUTIME_VERSION);
    app_.require_subcommand(1);
    app_.failure_message([](const CLI::App* app, const CLI::Error& failure) {
      // If no subcommand was given, print the help, which lists them.
      if (app->get_subcommands().empty()) return failure.what() + ("\n\n" + app->help());
      return CLI::FailureMessage::simple(app, failure);
    });
    add_run();
    add_report();
    add_compare();
    add_merge();
    add_devices();
    add_doctor();
  }

  int execute(int argc, char** argv) {
    arguments_.assign(argv, argv + argc);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& failure) {
      return app_.exit(failure) == 0 ? 0 : usage_error_exit_code;
    }
    return exit_code_;
  }

 private:
  template <class Options>
  struct subcommand {
    CLI::App& parser;
    Options& options;
  };

  template <class Options>
  subcommand<Options> add_command(const char* name, const char* summary,
                                  int (*run_command)(const Options&)) {
    const auto options = std::make_shared<Options>();
    CLI::App* const parser = app_.add_subcommand(name, summary);
    parser->callback([this, run_command, options] { exit_code_ = run_command(*options); });
    return {*parser, *options};
  }

  void add_run() {
    auto [parser, options] =
        add_command("run", "Time a CUDA program, however it was built", run_program);
    parser.add_option("-o,--output", options.outputs, "Also write the profile here; repeatable")
        ->allow_extra_args(false)
        ->type_name("FILE");
    parser.add_flag("--notify", options.notify, "Print each launch");
    parser.add_flag("--full-names", options.full_names, "Keep step numbers in NVTX ranges' names");
    add_number(parser, "--skip-steps", options.skip_steps,
               "Leave out the first N steps: NVTX ranges named like step, iteration or batch");
    parser
        .add_option("--domains", options.domains,
                    "Keep only the NVTX ranges of these domains, such as default,NCCL")
        ->allow_extra_args(false)
        ->type_name("LIST");
    add_number(parser, "--max-depth", options.max_depth, "Keep only N levels of NVTX ranges");
    CLI::Option* const command = parser.add_option("PROGRAM", "The program and its arguments");
    command->required()->expected(1, -1)->allow_extra_args()->take_all();
    parser.positionals_at_end();
    copy_trailing_arguments(parser, *command, options.command);
  }

  /// Stores the text, because CLI11 would accept an empty one, and read "010" as octal.
  static void add_number(CLI::App& parser, const char* name, std::optional<std::string>& text,
                         const char* description) {
    const auto store_text = [&text](const std::string& value) { text = value; };
    parser.add_option_function<std::string>(name, store_text, description)->type_name("N");
  }

  /// Copies the values of `positional` from the end of `argv` to `arguments`. CLI11 would parse
  /// "[a,b]" as a list, so it is used only to count them.
  void copy_trailing_arguments(const CLI::App& parser, CLI::Option& positional,
                               std::vector<std::string>& arguments) {
    positional.each([this, &parser, &positional, &arguments](const std::string& /*argument*/) {
      if (!arguments.empty()) return;
      const auto& parsed = parser.parse_order();
      arguments.assign(arguments_.end() - std::ranges::count(parsed, &positional),
                       arguments_.end());
    });
  }

  static void add_outputs(CLI::App& parser, std::vector<std::string>& outputs) {
    parser
        .add_option(
            "-o,--output", outputs,
            "A .txt, .json, .csv, .html or .trace.json file instead of stdout; may be repeated")
        ->allow_extra_args(false)
        ->type_name("FILE");
  }

  void add_report() {
    auto [parser, options] =
        add_command("report", "Show or convert a saved profile", report_profile);
    parser.add_option("profile", options.input, "A saved profile")
        ->required()
        ->type_name("RUN.json");
    add_outputs(parser, options.outputs);
  }

  void add_compare() {
    auto [parser, options] = add_command(
        "compare", "Compare two saved profiles; exit 1 for a regression", compare_profiles);
    parser.add_option("old", options.before, "The baseline")->required()->type_name("OLD.json");
    parser.add_option("new", options.after, "The profile to compare with the baseline")
        ->required()
        ->type_name("NEW.json");
    parser
        .add_option("--threshold", options.threshold, "The smallest slowdown that is a regression")
        ->capture_default_str()
        ->type_name("PERCENT");
    parser.add_flag("--allow-missing", options.allow_missing, "Accept regions that are gone");
    parser.add_flag("--markdown", options.markdown, "Print Markdown");
  }

  void add_merge() {
    auto [parser, options] =
        add_command("merge", "Make one profile from those of several ranks", merge_profiles);
    parser.add_option("profiles", options.inputs, "Saved profiles")
        ->required()
        ->type_name("RANK.json");
    add_outputs(parser, options.outputs);
  }

  void add_devices() {
    auto [parser, options] =
        add_command("devices", "List the GPUs that CUDA can see", list_devices);
    parser.add_flag("--json", options.json, "Print JSON");
  }

  void add_doctor() {
    auto [parser, options] = add_command(
        "doctor", "Check this machine for conditions that distort timings", diagnose_system);
    parser.add_flag("--json", options.json, "Print JSON");
  }

  std::vector<std::string> arguments_;
  CLI::App app_{"Times CUDA programs, and reads their saved profiles.", "gputime"};
  int exit_code_ = 0;
};

}  // namespace
}  // namespace gputime::cli

int main(int argc, char** argv) {
  try {
    return gputime::cli::command_line{}.execute(argc, argv);
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return gputime::cli::usage_error_exit_code;
  }
}
