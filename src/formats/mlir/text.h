#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/common/output.h"
#include "ir/graph.h"

// The text form of MLIR, as far as a module of one function needs it.
namespace tensorferry::mlir {

/// "tensor<?x3xf32>", or with `is_complex` "tensor<?x3xcomplex<f32>>".
std::string type_text(const Type& type, bool is_complex = false);

/// In quotes, with every byte escaped that is not printable ASCII.
std::string string_literal(std::string_view text);

/// "[1, 2]".
std::string list_of(const Ints& values);
/// "array<i64: 1, 2>".
std::string array_of(const Ints& values);

/// Text, with tensors in between that become dense literals only as they are written.
struct Module {
  struct Literal {
    std::string text_before;
    /// Of numbers, or a single boolean.
    Tensor value;
  };
  std::vector<Literal> literals;
  std::string text_after;
};

void write_model(const Module& module, const Output& output);

}  // namespace tensorferry::mlir
