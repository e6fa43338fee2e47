#pragma once

#include <memory>

#include "export/onnx/rules.h"
#include "support/errors.h"

namespace tensorferry::onnx::openvino {

void change_float_rules(Rules& rules);
void change_integer_rules(Rules& rules);
void change_tensor_rules(Rules& rules);

/// x / y of integers, rounded down.
Name exact_floor_quotient(Emitter& e, const Name& x, const Name& y, DType dtype);

/// Whether it is one such constant, of either sign.
bool is_power_of_two(Value x);

Refusal needs_64_bits(DType dtype);

/// Refuses the values that plainly need more than 32 bits. Where an int64 only may, the graph gets
/// a check, which fails the run if it does.
Graph keep_to_32_bits(const Graph& graph);

/// Spells out the rounding that something reads, and that OpenVINO would skip or change.
Graph keep_rounding(const Graph& graph);

/// OpenVINO works out bounds for whatever follows from shapes alone. It gets them wrong, and then
/// drops an Abs of negative numbers, so those are written otherwise.
Graph keep_magnitudes(const Graph& graph);

std::unique_ptr<Emitter> make_emitter(const Graph& graph, int opset, const Rules& rules);

}  // namespace tensorferry::onnx::openvino
