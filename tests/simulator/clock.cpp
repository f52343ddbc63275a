// The virtual clock. Interposes the C library functions that read the clock, sleep or wait with a
// timeout, and those that create, join and wake threads, which propagate the time.
//
// A sanitizer's interceptors call these functions, sometimes from inside its allocator or before it
// has registered the thread. Therefore nothing here allocates, uses a pthread lock or calls an
// inline library function, for which the linker might select an instrumented copy.
#include "clock.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <ctime>

namespace sim::detail {
namespace {

constexpr std::int64_t ns_per_second = 1'000'000'000;
constexpr std::int64_t clock_read_cost_ns = 4;  // Nonzero so that polling loops terminate.
constexpr int max_thread_count = 4'096;

/// Outlives its thread, so that pthread_join can read the final clock value.
struct alignas(64) thread_record {
  std::int64_t clock_ns;
  bool in_use;
  pthread_t id;
  void* (*routine)(void*);
  void* argument;
};

thread_record thread_records[max_thread_count];
bool records_locked;
std::int64_t origin_ns;
std::int64_t main_thread_clock_ns;
std::int64_t last_semaphore_post_ns;
// Looked up at load, because dlsym is not safe in a signal handler or during another thread's fork.
int (*real_sem_post)(sem_t*);
int (*real_sem_timedwait)(sem_t*, const timespec*);
[[gnu::tls_model("initial-exec")]] thread_local std::int64_t* thread_clock_ns =
    &main_thread_clock_ns;
[[gnu::tls_model("initial-exec")]] thread_local std::int64_t sleep_time_ns = 0;
[[gnu::tls_model("initial-exec")]] thread_local std::int64_t condition_wait_ns = 0;

void lock_records() {
  while (__atomic_test_and_set(&records_locked, __ATOMIC_ACQUIRE)) syscall(SYS_sched_yield);
}

void unlock_records() { __atomic_clear(&records_locked, __ATOMIC_RELEASE); }

std::int64_t to_ns(const timespec& time) { return (time.tv_sec * ns_per_second) + time.tv_nsec; }

timespec to_timespec(std::int64_t ns) { return {ns / ns_per_second, ns % ns_per_second}; }

std::int64_t read_real_clock_ns(clockid_t clock) {
  timespec time{};
  syscall(SYS_clock_gettime, clock, &time);
  return to_ns(time);
}

void advance_thread_clock_to(std::int64_t time_ns) {
  if (time_ns > *thread_clock_ns) *thread_clock_ns = time_ns;
}

/// Advances the virtual clock by `duration_ns`. Sleeps for 1% of that in real time, and at most
/// 1 ms, which lets other threads run.
void simulate_sleep(std::int64_t duration_ns) {
  if (duration_ns <= 0) return;
  *thread_clock_ns += duration_ns;
  sleep_time_ns += duration_ns;
  const timespec real_sleep =
      to_timespec(duration_ns < ns_per_second / 10 ? duration_ns / 100 : ns_per_second / 1'000);
  syscall(SYS_nanosleep, &real_sleep, nullptr);
}

int account_for_condition_wait(int status, std::int64_t duration_ns) {
  if (status == ETIMEDOUT && duration_ns > 0) {
    *thread_clock_ns += duration_ns;
    condition_wait_ns += duration_ns;
  }
  return status;
}

template <class Function>
Function* find_next_symbol(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

thread_record* find_thread_record(pthread_t id) {
  for (thread_record& record : thread_records) {
    if (record.in_use && record.id == id) return &record;
  }
  return nullptr;
}

thread_record* find_unused_record() {
  for (thread_record& record : thread_records) {
    if (!record.in_use) return &record;
  }
  return nullptr;
}

void* start_thread(void* argument) {
  auto* record = static_cast<thread_record*>(argument);
  thread_clock_ns = &record->clock_ns;
  return record->routine(record->argument);
}

// The clock starts at the real time so that waits which are not interposed, such as std::future's,
// have approximately correct deadlines.
[[gnu::constructor]] void initialize_clock() {
  origin_ns = main_thread_clock_ns = read_real_clock_ns(CLOCK_MONOTONIC);
  pthread_atfork(nullptr, nullptr, unlock_records);
  real_sem_post = find_next_symbol<int(sem_t*)>("sem_post");
  real_sem_timedwait = find_next_symbol<int(sem_t*, const timespec*)>("sem_timedwait");
}

}  // namespace

std::int64_t& get_thread_clock_ns() { return *thread_clock_ns; }

std::int64_t get_condition_wait_ns() {
  return thread_clock_ns == &main_thread_clock_ns ? 0 : condition_wait_ns;
}

std::int64_t get_clock_origin_ns() { return origin_ns; }

extern "C" {

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (clock == CLOCK_THREAD_CPUTIME_ID) {
    *time = to_timespec(*thread_clock_ns - origin_ns - sleep_time_ns);
    return 0;
  }
  if (clock != CLOCK_MONOTONIC) return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  *time = to_timespec(*thread_clock_ns += clock_read_cost_ns);
  return 0;
}

int nanosleep(const timespec* requested, timespec* /*remaining*/) {
  simulate_sleep(to_ns(*requested));
  return 0;
}

int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* /*remaining*/) {
  const std::int64_t current_ns =
      clock == CLOCK_MONOTONIC ? *thread_clock_ns : read_real_clock_ns(clock);
  simulate_sleep(to_ns(*time) - (flags == TIMER_ABSTIME ? current_ns : 0));
  return 0;
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  auto* const real_wait =
      find_next_symbol<int(pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*)>(
          "pthread_cond_clockwait");
  if (clock != CLOCK_MONOTONIC) return real_wait(condition, mutex, clock, deadline);

  const std::int64_t timeout_ns = to_ns(*deadline) - *thread_clock_ns;
  const timespec real_deadline =
      to_timespec(read_real_clock_ns(clock) + (timeout_ns > 0 ? timeout_ns : 0));
  return account_for_condition_wait(real_wait(condition, mutex, clock, &real_deadline), timeout_ns);
}

// A libstdc++ built for an old C library, such as conda's, waits on CLOCK_REALTIME.
int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                           const timespec* deadline) {
  auto* const real_wait = find_next_symbol<int(pthread_cond_t*, pthread_mutex_t*, const timespec*)>(
      "pthread_cond_timedwait");
  const std::int64_t timeout_ns = to_ns(*deadline) - read_real_clock_ns(CLOCK_REALTIME);
  return account_for_condition_wait(real_wait(condition, mutex, deadline), timeout_ns);
}

int sem_post(sem_t* semaphore) noexcept {
  __atomic_store_n(&last_semaphore_post_ns, *thread_clock_ns, __ATOMIC_RELAXED);
  return real_sem_post(semaphore);
}

int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  const int status = real_sem_timedwait(semaphore, deadline);
  if (status == 0)
    advance_thread_clock_to(__atomic_load_n(&last_semaphore_post_ns, __ATOMIC_RELAXED));
  return status;
}

int pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) noexcept {
  auto* const real_create =
      find_next_symbol<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)>(
          "pthread_create");
  int status = EAGAIN;
  lock_records();
  if (thread_record* record = find_unused_record()) {
    *record = {*thread_clock_ns, false, {}, routine, argument};
    status = real_create(id, attributes, start_thread, record);
    if (status == 0) {
      // If a record still has this id, it belongs to a detached thread that has exited.
      if (thread_record* stale_record = find_thread_record(*id)) stale_record->in_use = false;
      record->id = *id;
      record->in_use = true;
    }
  }
  unlock_records();
  return status;
}

int pthread_join(pthread_t id, void** result) {
  lock_records();
  thread_record* record = find_thread_record(id);
  if (record != nullptr) record->id = {};  // After the join, a new thread may reuse the id.
  unlock_records();

  const int status = find_next_symbol<int(pthread_t, void**)>("pthread_join")(id, result);
  if (record != nullptr && status == 0) {
    advance_thread_clock_to(record->clock_ns);
    lock_records();
    record->in_use = false;
    unlock_records();
  }
  return status;
}

}  // extern "C"
}  // namespace sim::detail
