#include "import/lowering/fourier.h"

#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {
namespace {

Operand fft(Builder& b, const Operation& op) {
  const std::string kind = op.text("fft_type");
  const Dims lengths = to_dims(op.integers("fft_length"));
  require(!lengths.empty(), "it transforms no axis");
  if (kind == "RFFT") return as_operand(lowering::real_fft(b, op.input(0), lengths));
  if (kind == "IRFFT") return lowering::inverse_real_fft(b, op.complex_input(0), lengths);
  require(kind == "FFT" || kind == "IFFT", "'{}' is no kind of Fourier transform", kind);
  return as_operand(lowering::fft(b, op.complex_input(0), std::ssize(lengths), kind == "IFFT"));
}

}  // namespace

void register_fourier_ops(Registry& ops) { ops.add("stablehlo.fft", fft); }

}  // namespace tensorferry::stablehlo
