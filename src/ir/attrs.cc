#include "ir/attrs.h"

#include <algorithm>
#include <stdexcept>

#include "support/hash.h"

namespace tensorferry {
namespace {

template <typename Simple>
size_t hash_of(const Simple& value) {
  return std::hash<Simple>()(value);
}

size_t hash_of(Dim dim) { return dim.hash(); }
size_t hash_of(const Tensor& tensor) { return tensor.hash(); }

size_t hash_of(const WindowAxis& axis) {
  return mix(mix(mix(axis.kernel, axis.stride), axis.rate), mix(axis.low.hash(), axis.high.hash()));
}

template <typename Item>
size_t hash_of(const std::vector<Item>& items) {
  size_t hash = 0;
  for (const Item& item : items) hash = mix(hash, hash_of(item));
  return hash;
}

}  // namespace

// Out of line, because the variant's code would otherwise be compiled in every translator.
Attrs::Attrs() = default;
Attrs::Attrs(std::initializer_list<Attr> attrs) : attrs_(attrs) {}
Attrs::Attrs(const Attrs& other) = default;
Attrs::Attrs(Attrs&& other) noexcept = default;
Attrs::~Attrs() = default;

Attrs& Attrs::operator=(Attrs other) noexcept {
  attrs_.swap(other.attrs_);
  return *this;
}

const AttrValue& Attrs::at(std::string_view name) const {
  const auto found = std::ranges::find(attrs_, name, &Attr::name);
  if (found == attrs_.end()) throw std::logic_error("no attribute " + std::string(name));
  return found->value;
}

bool Attrs::flag(std::string_view name) const {
  const auto found = std::ranges::find(attrs_, name, &Attr::name);
  return found != attrs_.end() && std::get<bool>(found->value);
}

int64_t Attrs::integer(std::string_view name) const { return std::get<int64_t>(at(name)); }
double Attrs::real(std::string_view name) const { return std::get<double>(at(name)); }
const Ints& Attrs::ints(std::string_view name) const { return std::get<Ints>(at(name)); }
const Dims& Attrs::dims(std::string_view name) const { return std::get<Dims>(at(name)); }
const Tensor& Attrs::tensor(std::string_view name) const { return std::get<Tensor>(at(name)); }
DType Attrs::dtype() const { return std::get<DType>(at("dtype")); }
const Window& Attrs::window() const { return std::get<Window>(at("window")); }

const std::string& Attrs::text(std::string_view name) const {
  return std::get<std::string>(at(name));
}

Attrs Attrs::with(std::string_view name, AttrValue value) const {
  Attrs changed = *this;
  const auto found = std::ranges::find(changed.attrs_, name, &Attr::name);
  if (found == changed.attrs_.end()) {
    changed.attrs_.push_back({name, std::move(value)});
  } else {
    found->value = std::move(value);
  }
  return changed;
}

Dims Attrs::symbolic_dims() const {
  Dims found;
  for (const Attr& attr : attrs_) {
    if (const auto* dims = std::get_if<Dims>(&attr.value)) {
      found.insert(found.end(), dims->begin(), dims->end());
    } else if (const auto* window = std::get_if<Window>(&attr.value)) {
      for (const WindowAxis& axis : *window) found.insert(found.end(), {axis.low, axis.high});
    }
  }
  std::erase_if(found, [](Dim dim) { return dim.is_constant(); });
  return found;
}

size_t Attrs::hash() const {
  size_t hash = 0;
  for (const Attr& attr : attrs_) {
    hash = mix(hash, std::visit([](const auto& value) { return hash_of(value); }, attr.value));
  }
  return hash;
}

bool Attrs::operator==(const Attrs& other) const { return attrs_ == other.attrs_; }

}  // namespace tensorferry
