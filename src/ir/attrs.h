#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/tensor.h"
#include "shape/window.h"

namespace tensorferry {

using AttrValue =
    std::variant<bool, int64_t, double, std::string, DType, Ints, Dims, Window, Tensor>;

struct Attr {
  std::string_view name;  // A literal.
  AttrValue value;
  bool operator==(const Attr&) const = default;
};

/// The settings of one node. Sizes are Dims, so no op has a static and a dynamic twin.
class Attrs {
 public:
  Attrs();
  Attrs(std::initializer_list<Attr> attrs);
  Attrs(const Attrs& other);
  Attrs(Attrs&& other) noexcept;
  Attrs& operator=(Attrs other) noexcept;
  ~Attrs();

  /// An absent flag is false.
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name) const;
  [[nodiscard]] double real(std::string_view name) const;
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] const Ints& ints(std::string_view name) const;
  [[nodiscard]] const Dims& dims(std::string_view name) const;
  [[nodiscard]] const Tensor& tensor(std::string_view name) const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Window& window() const;

  [[nodiscard]] Attrs with(std::string_view name, AttrValue value) const;
  [[nodiscard]] const std::vector<Attr>& all() const { return attrs_; }
  /// Every Dim in any attribute that is not a constant.
  [[nodiscard]] Dims symbolic_dims() const;
  [[nodiscard]] size_t hash() const;
  bool operator==(const Attrs& other) const;

 private:
  [[nodiscard]] const AttrValue& at(std::string_view name) const;

  std::vector<Attr> attrs_;
};

}  // namespace tensorferry
