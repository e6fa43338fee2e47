#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// The messages in which XLA's ops say what each axis is for.
namespace tensorferry::tf {

/// The positions of the axes. Each list is a permutation.
struct ConvolutionAxes {
  std::vector<int64_t> input;   // Batch, space, channels.
  std::vector<int64_t> filter;  // Space, input channels, output channels.
  std::vector<int64_t> output;  // Batch, space, channels.
};

ConvolutionAxes parse_convolution_axes(std::string_view message);

/// The axes of the two operands, in pairs.
struct DotAxes {
  std::vector<int64_t> left_contracted;
  std::vector<int64_t> right_contracted;
  std::vector<int64_t> left_batch;
  std::vector<int64_t> right_batch;
};

DotAxes parse_dot_axes(std::string_view message);

/// Those of a gather, or of a scatter, whose message has the same fields under other names.
struct SliceAxes {
  std::vector<int64_t> window;
  std::vector<int64_t> collapsed;
  std::vector<int64_t> operand_batch;
  std::vector<int64_t> index_batch;
  std::vector<int64_t> indexed;
  int64_t index_vector = 0;
};

SliceAxes parse_slice_axes(std::string_view message);

}  // namespace tensorferry::tf
