// A program that does not link gputime. Its arguments name actions, which it runs in order.
// Some have a parameter, as in "push=name". Those between "fork" and "join" run in a child process.
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <support/kernels.cuh>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

void abort_unless(bool condition) {
  if (!condition) std::abort();
}

void launch_kernel() { test::launch_spin(std::chrono::microseconds{20}); }

void launch_and_synchronize() {
  launch_kernel();
  abort_unless(cudaDeviceSynchronize() == cudaSuccess);
}

void copy_to_device() {
  std::array<char, 4096> host_memory{};
  void* device_memory = nullptr;
  abort_unless(cudaMalloc(&device_memory, host_memory.size()) == cudaSuccess);
  abort_unless(cudaMemcpy(device_memory, host_memory.data(), host_memory.size(),
                          cudaMemcpyHostToDevice) == cudaSuccess);
  abort_unless(cudaFree(device_memory) == cudaSuccess);
}

/// The first range begins before CUDA is initialized.
void run_numbered_steps() {
  nvtxRangePushA("main");
  for (int step = 0; step < 5; ++step) {
    nvtxRangePushA(("step " + std::to_string(step)).c_str());
    nvtxRangePushA(("aten::mm, seq = 4, op_id = " + std::to_string(step)).c_str());
    launch_kernel();
    nvtxRangePop();
    test::launch_spin(std::chrono::milliseconds{step == 3 ? 20 : 0});
    nvtxRangePop();
  }
  nvtxRangePop();
  cudaDeviceSynchronize();
}

nvtxEventAttributes_t make_event_attributes(nvtxMessageType_t type, nvtxMessageValue_t message) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = type;
  event.message = message;
  return event;
}

/// Opens a range with each NVTX API variant, around one launch each.
void use_range_variants() {
  const auto launch_and_pop = [](int level) {
    launch_kernel();
    abort_unless(level == 0 && nvtxRangePop() == 0);
  };
  const auto launch_and_end = [](nvtxRangeId_t range) {
    launch_kernel();
    nvtxRangeEnd(range);
  };
  nvtxMessageValue_t message{};
  launch_and_pop(nvtxRangePushW(L"wide é€😀"));
  message.ascii = "push event";
  nvtxEventAttributes_t event = make_event_attributes(NVTX_MESSAGE_TYPE_ASCII, message);
  launch_and_pop(nvtxRangePushEx(&event));
  event = make_event_attributes(NVTX_MESSAGE_UNKNOWN, {});
  launch_and_pop(nvtxRangePushEx(&event));
  launch_and_end(nvtxRangeStartA("start"));
  launch_and_end(nvtxRangeStartW(L"start wide"));
  message.unicode = L"start event";
  event = make_event_attributes(NVTX_MESSAGE_TYPE_UNICODE, message);
  launch_and_end(nvtxRangeStartEx(&event));

  nvtxDomainHandle_t domain = nvtxDomainCreateW(L"solver");
  message.registered = nvtxDomainRegisterStringA(domain, "registered");
  event = make_event_attributes(NVTX_MESSAGE_TYPE_REGISTERED, message);
  const nvtxRangeId_t range = nvtxDomainRangeStartEx(domain, &event);
  launch_kernel();
  nvtxDomainRangeEnd(domain, range);
  nvtxDomainDestroy(domain);
  cudaDeviceSynchronize();
}

/// Opens ranges that overlap without nesting, or that end on another thread.
void use_overlapping_ranges() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  nvtxMessageValue_t message{};
  message.registered = nvtxDomainRegisterStringW(domain, L"inner");
  const nvtxEventAttributes_t event = make_event_attributes(NVTX_MESSAGE_TYPE_REGISTERED, message);
  nvtxRangePushA("outer");
  abort_unless(nvtxDomainRangePushEx(domain, &event) == 0);
  launch_kernel();
  abort_unless(nvtxRangePop() == 0);
  launch_kernel();
  abort_unless(nvtxDomainRangePop(nvtxDomainCreateA("solver")) == 0);

  const nvtxRangeId_t range = nvtxRangeStartA("cross-thread");
  launch_kernel();
  std::thread{[range] {
    nvtxRangeEnd(range);
    nvtxRangePushA("abandoned");
  }}.join();
  launch_and_synchronize();
}

void misuse_nvtx() {
  const auto push_and_pop = [] {
    abort_unless(nvtxRangePushA("at exit") == 0 && nvtxRangePop() == 0);
  };
  abort_unless(std::atexit(push_and_pop) == 0);
  abort_unless(nvtxRangePop() < 0);
  const nvtxRangeId_t range = nvtxRangeStartA(nullptr);
  for (const nvtxRangeId_t range_id : {range, range, nvtxRangeId_t{0}, range + 99}) {
    nvtxRangeEnd(range_id);
  }
  constexpr int level_count = 5'000;
  for (int level = 0; level < level_count; ++level) abort_unless(nvtxRangePushA("deep") == level);
  for (int level = level_count; level-- > 0;) abort_unless(nvtxRangePop() == level);
  nvtxRangePushA("after");
  launch_and_synchronize();
  nvtxRangePop();
}

void redirect_stderr_to_full_pipe() {
  std::array<int, 2> pipe_descriptors{};
  abort_unless(pipe2(pipe_descriptors.data(), O_NONBLOCK) == 0);
  while (write(pipe_descriptors[1], "x", 1) == 1) continue;
  dup2(pipe_descriptors[1], STDERR_FILENO);
}

std::vector<nvtxDomainHandle_t> pushed_domains;
std::vector<nvtxRangeId_t> started_ranges;

/// @param label "name", or "domain:name".
void push_range(const std::string& label) {
  const std::size_t colon = label.find(':');
  pushed_domains.push_back(
      colon == std::string::npos ? nullptr : nvtxDomainCreateA(label.substr(0, colon).c_str()));
  nvtxMessageValue_t message{};
  message.ascii = label.c_str() + (colon == std::string::npos ? 0 : colon + 1);
  const nvtxEventAttributes_t event = make_event_attributes(NVTX_MESSAGE_TYPE_ASCII, message);
  nvtxDomainRangePushEx(pushed_domains.back(), &event);
}

void pop_range() {
  abort_unless(nvtxDomainRangePop(pushed_domains.back()) >= 0);
  pushed_domains.pop_back();
}

void start_range(const std::string& name) {
  started_ranges.push_back(nvtxRangeStartA(name.c_str()));
}

void end_range() {
  nvtxRangeEnd(started_ranges.back());
  started_ranges.pop_back();
}

void launch_in_distinct_ranges(const std::string& range_count) {
  for (int index = 0; index < std::stoi(range_count); ++index) {
    nvtxRangePushA(("layer " + std::to_string(index)).c_str());
    launch_kernel();
    nvtxRangePop();
  }
}

/// Makes a copy, and waits until this process's checkpoint has it, and so all earlier operations.
void wait_for_checkpoint() {
  copy_to_device();
  const std::string path =
      std::getenv("GPUTIME_RUN_DIRECTORY") + ("/" + std::to_string(getpid())) + ".record0";
  // The first checkpoint with the copy may have read the regions before their records arrived.
  std::string first_with_copy;
  for (;; poll(nullptr, 0, 10)) {  // The simulator does not shorten `poll`.
    std::ifstream file{path};
    const std::string checkpoint{std::istreambuf_iterator<char>{file}, {}};
    if (checkpoint.find("to device") == std::string::npos) continue;
    if (first_with_copy.empty()) first_with_copy = checkpoint;
    if (checkpoint != first_with_copy) return;
  }
}

/// @return True in the child, and false in the parent once the child has ended.
bool fork_and_wait() {
  const pid_t child = fork();
  abort_unless(child == 0 || waitpid(child, nullptr, 0) == child);
  return child == 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> actions{
      {"initialize", [] { abort_unless(cudaFree(nullptr) == cudaSuccess); }},
      {"launch", launch_and_synchronize},
      {"copy", copy_to_device},
      {"steps", run_numbered_steps},
      {"range-variants", use_range_variants},
      {"overlapping-ranges", use_overlapping_ranges},
      {"nvtx-errors", misuse_nvtx},
      {"pop", pop_range},
      {"end", end_range},
      {"checkpoint", wait_for_checkpoint},
      {"join", [] { std::exit(0); }},
      {"pause", [] { pause(); }},
      {"fail", [] { std::exit(7); }},
      {"_exit", [] { _exit(0); }},
      {"fill-stderr", redirect_stderr_to_full_pipe},
      {"term", [] { abort_unless(std::raise(SIGTERM) == 0); }},
      {"kill", [] { abort_unless(std::raise(SIGKILL) == 0); }}};
  const std::map<std::string, void (*)(const std::string&)> actions_with_parameter{
      {"push", push_range},
      {"start", start_range},
      {"layers", launch_in_distinct_ranges},
      {"touch", [](const std::string& path) { abort_unless(std::ofstream{path}.good()); }},
      {"spin-ms", [](const std::string& text) {
         test::launch_spin(std::chrono::milliseconds{std::stoi(text)});
       }}};
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    if (const std::size_t equals = argument.find('='); equals != std::string::npos) {
      actions_with_parameter.at(argument.substr(0, equals))(argument.substr(equals + 1));
    } else if (argument != "fork") {
      actions.at(argument)();
    } else if (!fork_and_wait()) {
      while (argv[i] != std::string{"join"}) ++i;
    }
  }
}
