#pragma once

#include "ir/builder.h"

// Lets the decomposition of an elementwise op be a plain function of its operands.
namespace tensorferry {

template <Value (*kFunction)(Builder&, Value)>
Values unary(Builder& b, const Node& node) {
  return {kFunction(b, node.input(0))};
}

template <Value (*kFunction)(Builder&, Value, Value)>
Values binary(Builder& b, const Node& node) {
  return {kFunction(b, node.input(0), node.input(1))};
}

}  // namespace tensorferry
