#include "support/os/posix/truncation_guard.h"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>

namespace tensorferry::os {

/// The handler can take no lock, so slots are used again but never freed.
struct TruncationGuard::Slot {
  std::atomic<const char*> start;
  std::atomic<size_t> size;
  std::atomic<std::atomic<bool>*> gave_zeros;
  Slot* next = nullptr;
  Slot* next_free = nullptr;
};

namespace {

using Slot = TruncationGuard::Slot;

std::atomic<Slot*> all_slots;
struct sigaction host_action;

std::mutex slots_mutex;
Slot* free_slots = nullptr;
int guard_count = 0;
bool is_handling = false;

/// All of the mapping becomes zeros, as nothing that is read from it will be used.
bool zero_mapping_at(const void* address) {
  for (Slot* slot = all_slots; slot != nullptr; slot = slot->next) {
    const char* start = slot->start;
    const size_t size = slot->size;
    const size_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start);
    if (start == nullptr || offset >= size || start != slot->start) continue;
    *slot->gave_zeros.load() = true;
    return ::mmap(const_cast<char*>(start), size, PROT_READ,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

void on_bus_error(int signal, siginfo_t* info, void* context) {
  const int code = errno;
  const bool is_fault = info->si_code == BUS_ADRERR || info->si_code == BUS_OBJERR;
  const bool is_ours = is_fault && zero_mapping_at(info->si_addr);
  errno = code;
  if (is_ours) return;
  if (host_action.sa_handler == SIG_DFL || host_action.sa_handler == SIG_IGN) {
    ::sigaction(signal, &host_action, nullptr);
    ::raise(signal);
  } else if ((host_action.sa_flags & SA_SIGINFO) != 0) {
    host_action.sa_sigaction(signal, info, context);
  } else {
    host_action.sa_handler(signal);
  }
}

void start_handling() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  is_handling = ::sigaction(SIGBUS, &action, &host_action) == 0;
}

/// A handler that was set after ours stays, and may pass signals on to ours.
void stop_handling() {
  struct sigaction current{};
  ::sigaction(SIGBUS, nullptr, &current);
  if (current.sa_sigaction == on_bus_error) {
    ::sigaction(SIGBUS, &host_action, nullptr);
    is_handling = false;
  }
}

}  // namespace

TruncationGuard::TruncationGuard(std::string_view mapping, std::atomic<bool>& gave_zeros) {
  const std::scoped_lock lock(slots_mutex);
  if (free_slots == nullptr) all_slots = free_slots = new Slot{.next = all_slots};
  slot_ = free_slots;
  free_slots = slot_->next_free;
  slot_->gave_zeros = &gave_zeros;
  slot_->size = mapping.size();
  slot_->start = mapping.data();
  ++guard_count;
  if (!is_handling) start_handling();
}

TruncationGuard::~TruncationGuard() {
  const std::scoped_lock lock(slots_mutex);
  slot_->start = nullptr;
  slot_->next_free = free_slots;
  free_slots = slot_;
  if (--guard_count == 0) stop_handling();
}

}  // namespace tensorferry::os
