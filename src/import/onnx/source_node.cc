#include "import/onnx/source_node.h"

#include <algorithm>

#include "import/onnx/operands.h"

namespace tensorferry::onnx {

template <typename Kind>
Kind SourceNode::read(std::string_view name, std::optional<Kind> usual) const {
  const auto found = setting_.attributes.find(name);
  if (found == setting_.attributes.end()) {
    if (!usual) refuse("attribute '{}' is missing", name);
    return *std::move(usual);
  }
  read_.insert(found->first);
  const Kind* value = std::get_if<Kind>(&found->second->value);
  require(value != nullptr, "attribute '{}' is of the wrong kind", name);
  return *value;
}

bool SourceNode::has_input(int64_t position) const {
  return position < input_count() && !is_no_value(operand(position));
}

Value SourceNode::input(int64_t position) const {
  require(has_input(position), "operand {} is missing", position);
  return SourceOp::input(position);
}

Value SourceNode::optional_input(int64_t position) const {
  return has_input(position) ? input(position) : Value();
}

Value SourceNode::list(std::string_view attribute, int64_t position) const {
  return has(attribute) ? import().builder().vector(to_dims(integers(attribute))) : list(position);
}

Value SourceNode::list(int64_t position) const {
  Builder& b = import().builder();
  if (!has_input(position)) return {};
  require(is_integer(input(position).dtype()), "operand {} is not of integers", position);
  return b.flatten(b.cast(input(position), DType::kI64));
}

bool SourceNode::wants_output(int64_t position) const {
  return position < output_count() && setting_.is_wanted[position];
}

bool SourceNode::has(std::string_view name) const { return setting_.attributes.contains(name); }

int64_t SourceNode::integer(std::string_view name, std::optional<int64_t> usual) const {
  return read(name, usual);
}

bool SourceNode::flag(std::string_view name, bool usual) const {
  return integer(name, usual ? 1 : 0) != 0;
}

double SourceNode::real(std::string_view name, std::optional<double> usual) const {
  // A default is a float too, as it would be in the file.
  return static_cast<float>(read(name, usual));
}

std::string_view SourceNode::text(std::string_view name,
                                  std::optional<std::string_view> usual) const {
  return read(name, usual);
}

std::string_view SourceNode::choice(std::string_view name,
                                    std::initializer_list<std::string_view> words) const {
  const std::string_view word = text(name, *words.begin());
  require(std::ranges::count(words, word) > 0, "{} '{}' is not supported", name, word);
  return word;
}

DType SourceNode::dtype(std::string_view name, std::optional<DType> usual) const {
  return usual && integer(name, 0) == 0 ? *usual : element_type_coded(integer(name)).dtype();
}

const StoredTensor& SourceNode::tensor(std::string_view name) const {
  return *read<std::shared_ptr<const StoredTensor>>(name, {});
}

Ints SourceNode::integers(std::string_view name) const { return read<Ints>(name, Ints()); }

Reals SourceNode::reals(std::string_view name) const { return read<Reals>(name, Reals()); }

std::vector<std::string> SourceNode::texts(std::string_view name) const {
  return read<std::vector<std::string>>(name, std::vector<std::string>());
}

Ints SourceNode::integers(std::string_view name, int64_t count, int64_t usual) const {
  Ints values = integers(name);
  if (values.empty()) values.assign(count, usual);
  require(std::ssize(values) == count, "attribute '{}' has {} values, not {}", name, values.size(),
          count);
  return values;
}

const StoredGraph& SourceNode::subgraph(std::string_view name) const {
  return *read<std::shared_ptr<const StoredGraph>>(name, {});
}

void SourceNode::require_all_read(const std::vector<std::string_view>& harmless) const {
  for (const auto& [name, attribute] : setting_.attributes) {
    // Tools leave notes of their own under such names.
    const bool is_note = name.starts_with('_');
    require(is_note || read_.contains(name) || std::ranges::count(harmless, name) > 0,
            "attribute '{}' is not supported", name);
  }
}

}  // namespace tensorferry::onnx
