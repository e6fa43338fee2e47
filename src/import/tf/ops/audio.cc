// Features for speech recognition.
#include "import/lowering/audio.h"

#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

Value audio_spectrogram(Builder& b, const SourceNode& node) {
  return lowering::spectrogram(b, node.input(0),
                               {node.integer("window_size"), node.integer("stride")},
                               node.flag("magnitude_squared"));
}

Value mfcc(Builder& b, const SourceNode& node) {
  return lowering::mel_cepstrum(b, node.input(0), node.input(1),
                                {.lowest = node.real("lower_frequency_limit", 20),
                                 .highest = node.real("upper_frequency_limit", 4000),
                                 .mel_channels = node.integer("filterbank_channel_count", 40),
                                 .coefficients = node.integer("dct_coefficient_count", 13)});
}

}  // namespace

void register_audio_ops(Registry& ops) {
  ops.add("AudioSpectrogram", audio_spectrogram);
  ops.add("Mfcc", mfcc);
}

}  // namespace tensorferry::tf
