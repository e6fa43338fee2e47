// LiteRT's custom operator for cepstra. Its AudioSpectrogram converts as TensorFlow's op does.
#include "import/lowering/audio.h"

#include <cmath>

#include "import/tflite/builtins.h"

namespace tensorferry::tflite {
namespace {

/// Unlike TensorFlow, LiteRT reads each setting as an integer, and one that is left out as 0.
Value mfcc(Builder& b, const Operation& op) {
  const Settings settings = custom_settings(op.stored());
  const auto whole = [&](std::string_view name) -> int64_t {
    const auto found = settings.find(name);
    if (found == settings.end() || found->second.floats.empty()) return 0;
    const float number = found->second.floats.front();
    require(std::fabs(number) < INT32_MAX / 2.0, "its '{}' is {}", name, number);
    return static_cast<int64_t>(number);
  };
  return lowering::mel_cepstrum(b, op.input(0), op.input(1),
                                {.lowest = static_cast<double>(whole("lower_frequency_limit")),
                                 .highest = static_cast<double>(whole("upper_frequency_limit")),
                                 .mel_channels = whole("filterbank_channel_count"),
                                 .coefficients = whole("dct_coefficient_count")});
}

}  // namespace

void register_audio_ops(Builtins& ops) { ops.add("Mfcc", mfcc); }

}  // namespace tensorferry::tflite
