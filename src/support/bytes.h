#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace tensorferry {

/// Immutable bytes that keep their storage alive: a heap block, or a part of a mapped file.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::shared_ptr<const void> owner, std::string_view view)
      : owner_(std::move(owner)), view_(view) {}
  explicit Bytes(std::string content) {
    auto owned = std::make_shared<const std::string>(std::move(content));
    view_ = *owned;
    owner_ = std::move(owned);
  }

  /// `part` must lie inside this view.
  [[nodiscard]] Bytes share(std::string_view part) const { return {owner_, part}; }
  [[nodiscard]] std::string_view view() const { return view_; }
  [[nodiscard]] const char* data() const { return view_.data(); }
  [[nodiscard]] size_t size() const { return view_.size(); }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_;
};

}  // namespace tensorferry
