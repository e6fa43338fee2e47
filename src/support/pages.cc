#include "support/pages.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>

#include "support/os/memory.h"

namespace tensorferry {
namespace {

/// Reading one byte maps its neighbours too, but none outside its aligned stretch of this size.
constexpr uintptr_t kStretchSize = uintptr_t{2} << 20;
constexpr size_t kMostStretches = 12;

struct Stretch {
  const char* start = nullptr;
  size_t size = 0;
};

struct Pages {
  std::mutex mutex;
  std::map<const char*, std::string_view, std::greater<>> mappings;  // By start, highest first.
  std::deque<Stretch> resident;                                      // The last read is last.

  /// Empty if there is none.
  [[nodiscard]] std::string_view mapping_at(const char* address) const {
    const auto found = mappings.lower_bound(address);
    if (found == mappings.end() || !std::less()(address, found->first + found->second.size())) {
      return {};
    }
    return found->second;
  }

  void keep(Stretch stretch) {
    std::erase_if(resident, [&](Stretch other) { return other.start == stretch.start; });
    resident.push_back(stretch);
    if (resident.size() <= kMostStretches) return;
    os::release_pages({resident.front().start, resident.front().size});
    resident.pop_front();
  }
};

/// Never destroyed, as a file may be unmapped while the process ends.
Pages& pages() {
  static Pages& instance = *new Pages;
  return instance;
}

Stretch stretch_at(const char* address, std::string_view mapping) {
  const size_t into_stretch = reinterpret_cast<uintptr_t>(address) % kStretchSize;
  const size_t into_mapping = address - mapping.data();
  const size_t before = std::min(into_stretch, into_mapping);
  const size_t after = std::min(kStretchSize - into_stretch, mapping.size() - into_mapping);
  return {address - before, before + after};
}

}  // namespace

void watch_pages(std::string_view mapping) {
  const std::scoped_lock lock(pages().mutex);
  pages().mappings.emplace(mapping.data(), mapping);
}

void forget_pages(std::string_view mapping) {
  const std::scoped_lock lock(pages().mutex);
  std::erase_if(pages().resident, [&](Stretch stretch) {
    return pages().mapping_at(stretch.start).data() == mapping.data();
  });
  pages().mappings.erase(mapping.data());
}

void mark_read(std::string_view bytes) {
  const std::scoped_lock lock(pages().mutex);
  const char* next = bytes.data();
  const std::string_view mapping = pages().mapping_at(next);
  if (mapping.empty()) return;
  while (next < bytes.data() + bytes.size()) {
    const Stretch stretch = stretch_at(next, mapping);
    pages().keep(stretch);
    next = stretch.start + stretch.size;
  }
}

void read_in_steps(std::string_view bytes, const std::function<void(std::string_view)>& read) {
  for (size_t at = 0; at < bytes.size(); at += kStretchSize) {
    read(bytes.substr(at, kStretchSize));
    mark_read(bytes.substr(at, kStretchSize));
  }
}

}  // namespace tensorferry
