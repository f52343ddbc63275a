#pragma once

#include <gputime/detail/export.hpp>
#include <gputime/detail/runtime_hooks.hpp>
#include <gputime/error.hpp>

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace gputime::detail {

class context;
class kernel_source;
class operation_observer;

/// State shared by the executable and all plugins of a process. It is never destroyed.
struct process_state {
  std::once_flag library_init_flag;
  std::atomic<runtime_hooks*> hooks{nullptr};          ///< Null until the compiled library starts.
  std::atomic<operation_observer*> observer{nullptr};  ///< Null unless events time regions.
  std::atomic<bool> regions_disabled{false};
  std::atomic<bool> has_launched{false};          ///< A wrapper has launched a kernel or a graph.
  std::atomic<context*> newest_context{nullptr};  ///< Head of the list of all known contexts.

  enum class switch_state : std::uint8_t { unset, off, on };
  std::atomic<switch_state> sync_after_launch{switch_state::unset};

  std::mutex mutex;  ///< Guards the members below, and insertion into the context list.
  std::function<void(const error&)> error_handler;
  std::vector<kernel_source*> kernel_sources;
  /// The live streams that wrapped calls created, and that wrapped calls will therefore destroy.
  std::vector<CUstream_st*> own_streams;
};

// An inline variable would be duplicated in every plugin that hides its symbols or links gputime
// statically. Instead, each executable or shared object emits an ELF note that holds the offset of
// a pointer slot, and all slots point to the same process_state. The note's type is the layout
// version of that state and of the interfaces it points to; it appears in both functions below.
using state_slot = std::atomic<process_state*>;

/// Appends to `slots` the slot of each gputime note in the loaded `object`.
inline void collect_state_slots(const dl_phdr_info& object, std::vector<state_slot*>& slots) {
  struct note_prefix {
    ElfW(Nhdr) header { 8, 4, 2 };  // Name size, descriptor size, type.
    char name[8] = "gputime";       // NOLINT(modernize-avoid-c-arrays): ELF's layout.
  } const expected;
  for (int i = 0; i < object.dlpi_phnum; ++i) {
    const ElfW(Phdr) & segment = object.dlpi_phdr[i];
    if (segment.p_type != PT_NOTE || segment.p_align != 4) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader reports addresses as integers.
    char* const notes = reinterpret_cast<char*>(object.dlpi_addr + segment.p_vaddr);
    for (std::size_t offset = 0; offset + sizeof expected < segment.p_memsz; offset += 4) {
      if (std::memcmp(notes + offset, &expected, sizeof expected) != 0) continue;
      char* const descriptor = notes + offset + sizeof expected;
      std::int32_t slot_offset = 0;
      std::memcpy(&slot_offset, descriptor, sizeof slot_offset);
      slots.push_back(reinterpret_cast<state_slot*>(descriptor + slot_offset));
    }
  }
}

/// Finds the process's state, or creates it, and stores its address in every slot.
GPUTIME_LOCAL __attribute__((noinline)) inline process_state* find_or_create_process_state() {
  asm(".pushsection .note.gputime, \"a\", %note\n"
      ".balign 4\n .long 8, 4, 2\n .asciz \"gputime\"\n .long 1f - .\n"
      ".popsection\n"
      ".pushsection .bss\n .balign 8\n 1: .zero 8\n .popsection");

  // The outer dl_iterate_phdr holds the loader's lock, so no object is unloaded and no other thread
  // runs this function until the slots are written.
  process_state* shared_state = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* result) {
        std::vector<state_slot*> slots;
        dl_iterate_phdr(
            [](dl_phdr_info* object, std::size_t, void* slot_list) {
              collect_state_slots(*object, *static_cast<std::vector<state_slot*>*>(slot_list));
              return 0;
            },
            &slots);
        process_state* state = nullptr;
        for (const state_slot* slot : slots) {
          if (state == nullptr) state = slot->load();
        }
        if (state == nullptr) state = new process_state;
        for (state_slot* slot : slots) slot->store(state);
        *static_cast<process_state**>(result) = state;
        return 1;
      },
      static_cast<void*>(&shared_state));
  return shared_state;
}

GPUTIME_LOCAL inline process_state& get_process_state() {
  static process_state* const state = find_or_create_process_state();
  return *state;
}

/// Prevents the calling plugin from being unloaded. Call it before a thread or a handler is given
/// the plugin's code to run.
GPUTIME_LOCAL inline void prevent_unload() noexcept {
  static const char local_symbol = 0;
  Dl_info object{};
  if (dladdr(&local_symbol, &object) != 0) {
    dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  dlerror();
}

}  // namespace gputime::detail
