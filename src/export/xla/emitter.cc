#include "export/xla/emitter.h"

#include <ranges>
#include <set>

#include "export/xla/rules.h"
#include "formats/tf/data_type.h"
#include "formats/tf/op_defs.h"
#include "ir/axes.h"
#include "support/errors.h"
#include "support/text.h"

namespace tensorferry::xla {
namespace {

using tf::DataType;

std::string node_of(const std::string& edge) { return edge.substr(0, edge.find(':')); }

}  // namespace

Ints fixed_sizes_of(Value value, DataType dtype) {
  Ints sizes;
  for (const Dim size : value.shape()) sizes.push_back(size.is_constant() ? size.value() : -1);
  if (is_complex(dtype)) sizes.pop_back();
  return sizes;
}

Wires Emitter::write(const Graph& graph, const Wires& inputs,
                     const std::vector<DataType>& results) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value param = graph.main.params.at(i);
    Wire x = inputs[i];
    if (is_complex(x.dtype)) {
      const DataType real = tf::data_type_for(param.dtype());
      x = op("Pack", {op("Real", {x}, {}, real), op("Imag", {x}, {}, real)},
             {{"axis", tf::integer_attr(-1)}});
    }
    learn_shape(param.shape(), wires_[param] = x);
  }
  for (const Node* node : graph.main.nodes) {
    const Wires written = emit(*this, *node);
    for (size_t i = 0; i < written.size(); ++i) {
      learn_shape(node->types.at(i).shape, wires_[node->results()[i]] = written[i]);
    }
  }
  Wires outputs = wires(graph.main.results);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!is_complex(results.at(i))) continue;
    const Wire last = integer(graph.main.results[i].rank() - 1);
    const auto take = [&](int index) { return op("GatherV2", {outputs[i], integer(index), last}); };
    outputs[i] = op("Complex", {take(0), take(1)}, {}, results[i]);
  }
  return outputs;
}

std::vector<tf::NewNode> Emitter::finish(const Wires& results) {
  std::set<std::string> needed;
  for (const Wire& result : results) needed.insert(node_of(result.edge));
  for (const tf::NewNode& node : std::views::reverse(nodes_)) {
    if (!needed.contains(node.name)) continue;
    for (const std::string& input : node.inputs) needed.insert(node_of(input));
  }
  std::erase_if(nodes_, [&](const tf::NewNode& node) { return !needed.contains(node.name); });
  return std::move(nodes_);
}

Wires Emitter::op_with_results(std::string_view op, const Wires& inputs, tf::NewAttrs attrs,
                               DataType result) {
  const tf::OpDef& def = *tf::find_op_def(op);
  std::map<std::string_view, DataType> types;
  const auto set_type = [&](const tf::ArgDef& arg, DataType dtype) {
    types[arg.type_attr] = dtype;
    // Defaults are left out, since an older TensorFlow may not know the attribute.
    if (dtype != arg.dtype) attrs.emplace(arg.type_attr, tf::type_attr(dtype));
  };
  size_t position = 0;
  for (const tf::ArgDef& arg : def.inputs) {
    const size_t count = arg.list_attr.empty() ? 1 : inputs.size() + 1 - def.inputs.size();
    if (!arg.list_attr.empty()) attrs.emplace(arg.list_attr, tf::integer_attr(count));
    set_type(arg, inputs.at(position).dtype);
    position += count;
  }
  if (result != DataType::kInvalid) set_type(def.outputs.front(), result);

  tf::NewNode node{fmt::format("{}{}_{}", site_.prefix, op, nodes_.size()),
                   std::string(op),
                   {},
                   std::move(attrs),
                   site_.like};
  for (const Wire& input : inputs) node.inputs.push_back(input.edge);
  std::string key = fmt::format("{} {}", op, join(node.inputs));
  for (const auto& [name, value] : node.attrs) key += tf::map_entry(name, value);
  const auto [known, is_new] = written_.try_emplace(key);
  if (!is_new) return known->second;

  for (const tf::ArgDef& arg : def.outputs) {
    const bool is_given = !arg.type_attr.empty() && types.contains(arg.type_attr);
    known->second.push_back({site_.in_function
                                 ? fmt::format("{}:{}:0", node.name, arg.name)
                                 : fmt::format("{}:{}", node.name, known->second.size()),
                             is_given ? types[arg.type_attr] : arg.dtype});
  }
  const auto is_new_node = [&](const Wire& input) { return input.edge.starts_with(site_.prefix); };
  if (std::ranges::none_of(inputs, is_new_node)) node.inputs = chain(node.inputs, site_.after);
  nodes_.push_back(std::move(node));
  return known->second;
}

Wire Emitter::op(std::string_view op, const Wires& inputs, tf::NewAttrs attrs, DataType result) {
  return op_with_results(op, inputs, std::move(attrs), result).front();
}

Wires Emitter::wires(const Values& values) const {
  Wires found;
  for (const Value value : values) found.push_back(wire(value));
  return found;
}

Wire Emitter::ensure_shape(const Wire& x, Value like) {
  return op("EnsureShape", {x}, {{"shape", tf::shape_attr(fixed_sizes_of(like, x.dtype))}});
}

Wire Emitter::constant(const Tensor& tensor) {
  const DataType dtype = tf::data_type_for(tensor.dtype());
  const std::string value = tf::tensor_attr(dtype, tensor.shape(), tensor.bytes().view());
  return op("Const", {}, {{"value", value}}, dtype);
}

Wire Emitter::cast(const Wire& x, DType dtype) {
  const DataType to = tf::data_type_for(dtype);
  return x.dtype == to ? x : op("Cast", {x}, {}, to);
}

Wire Emitter::reshape(const Wire& x, const Ints& shape) {
  return op("Reshape", {x, integers(shape)});
}

Wire Emitter::integers(const Ints& values, const Ints& shape) {
  const bool fit = std::ranges::all_of(values, [](int64_t n) { return std::in_range<int32_t>(n); });
  require(fit, "a size is beyond XLA's 32 bits");
  return constant(Tensor::of_ints(DType::kI32, shape, values));
}

Wire Emitter::scalar_size(Dim size) {
  return size.is_constant() ? constant(Tensor::of_ints(DType::kI64, {}, {size.value()}))
                            : reshape(vector({size}), {});
}

Wire Emitter::shape(const Dims& sizes) {
  return is_static(sizes) ? integers(to_ints(sizes)) : cast(vector(sizes), DType::kI32);
}

Wire Emitter::shape_from(Value x, const Dims& sizes) {
  if (is_static(sizes)) return shape(sizes);
  const auto product_of_axes = [&](Dim size) {
    for (int64_t first = 0; first < x.rank() && !size.is_constant(); ++first) {
      for (int64_t end = first + 1; end <= x.rank(); ++end) {
        if (product(part(x.shape(), first, end)) != size) continue;
        Wire total = element_of(shape_of(wire(x)), first);
        for (const int64_t axis : axis_range(first + 1, end)) {
          total = op("Mul", {total, element_of(shape_of(wire(x)), axis)});
        }
        return total;
      }
    }
    return vector({size});
  };
  Wires parts;
  for (const Dim size : sizes) parts.push_back(product_of_axes(size));
  return cast(join_sizes(parts), DType::kI32);
}

Wire Emitter::fixed_sizes(const Ints& values) {
  const Wire sizes = constant(Tensor::of_ints(DType::kI64, {std::ssize(values)}, values));
  if (values.size() == 1 && values[0] < 0) negative_sizes_[sizes.edge] = values[0];
  return sizes;
}

Wire Emitter::shape_of(const Wire& tensor) { return op("Shape", {tensor}, {}, DataType::kInt64); }

Wire Emitter::element_of(const Wire& sizes, int64_t index) {
  return op("Slice", {sizes, integers({index}), integers({1})});
}

// XLA finds the bound of a size from the bounds of its parts. It cannot see through FloorDiv or a
// choice, and it takes every factor and quotient to be positive.
Wire Emitter::combine_sizes(SizeOp size_op, const Wire& left, const Wire& right) {
  const auto negated = [&](const Wire& x) { return op("Sub", {fixed_sizes({0}), x}); };
  const auto at_least_zero = [&](const Wire& x) { return op("Maximum", {x, fixed_sizes({0})}); };
  switch (size_op) {
    case SizeOp::kAdd:
      return op("AddV2", {left, right});
    case SizeOp::kSub:
      return op("Sub", {left, right});
    case SizeOp::kMul: {
      const auto negative = negative_sizes_.find(right.edge);
      if (negative == negative_sizes_.end()) return op("Mul", {left, right});
      return negated(op("Mul", {left, fixed_sizes({(-Dim(negative->second)).value()})}));
    }
    case SizeOp::kMin:
      return op("Minimum", {left, right});
    case SizeOp::kMax:
      return op("Maximum", {left, right});
    case SizeOp::kQuotient:
      return op("Div", {left, right});
    case SizeOp::kFloorDiv: {
      const Wire divisor = op("Maximum", {right, negated(right)});
      const Wire dividend = op("Mul", {left, op("Div", {right, divisor})});
      const Wire rounding = op("Sub", {divisor, fixed_sizes({1})});
      const Wire below = op("AddV2", {at_least_zero(negated(dividend)), rounding});
      return op("Sub",
                {op("Div", {at_least_zero(dividend), divisor}), op("Div", {below, divisor})});
    }
    case SizeOp::kBroadcast: {
      const Wire unless_empty = op("Minimum", {op("Minimum", {left, right}), fixed_sizes({1})});
      return op("Mul", {op("Maximum", {left, right}), unless_empty});
    }
  }
  return {};
}

Wire Emitter::join_sizes(const Wires& parts) {
  return parts.size() == 1 ? parts.front() : op("ConcatV2", chain(parts, {integer(0)}));
}

}  // namespace tensorferry::xla
