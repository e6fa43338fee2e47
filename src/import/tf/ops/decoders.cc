// Decoders of files. The result starts behind them; see import/common/decoding.h.
#include "formats/tf/op_defs.h"
#include "import/common/decoding.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

constexpr std::string_view kOnlyOfInputs = "only of an input; the result starts behind it";

SizeSpec fixed_or_named(int64_t size, const char* symbol) {
  return size > 0 ? SizeSpec{size} : SizeSpec{1, symbol};
}

Value one_file(const SourceNode& node) {
  require(node.input(0).rank() == 0, "it takes one file, not a tensor of them");
  return node.input(0);
}

Operands decode_wav(Builder& /*b*/, const SourceNode& node) {
  const int64_t samples = node.integer("desired_samples", -1);
  const SizeSpecs sizes{fixed_or_named(samples, "samples"),
                        fixed_or_named(node.integer("desired_channels", -1), "channels")};
  std::string meaning = "16-bit samples divided by 32768, with a column for each channel";
  if (samples > 0) meaning += ", cut or padded with zeros";
  return decode(node.import(), one_file(node), "WAV files",
                {{.role = "audio", .type = DType::kF32, .sizes = sizes, .meaning = meaning},
                 {.role = "sample_rate",
                  .suffix = "_sample_rate",
                  .type = DType::kI32,
                  .meaning = "the file's samples in a second, such as 16000",
                  .is_incidental = true}});
}

/// What the user's own decoder must do to give the same pixels.
std::string jpeg_settings(const SourceNode& node) {
  std::string settings;
  for (const char* attr :
       {"ratio", "dct_method", "fancy_upscaling", "try_recover_truncated", "acceptable_fraction"}) {
    const std::string given = spelling_of(node.list(attr));
    if (node.has(attr) && given != default_spelling(node.op(), attr)) {
      settings += fmt::format(", with {}={}", attr, given);
    }
  }
  return settings;
}

Operands decode_image(Builder& /*b*/, const SourceNode& node) {
  const bool is_animation = node.op() == "DecodeGif";
  const DType dtype = node.dtype("dtype", DataType::kUint8);
  const int64_t channels = is_animation ? 3 : node.integer("channels", 0);
  SizeSpecs sizes{SizeSpec{1, "H"}, SizeSpec{1, "W"}, fixed_or_named(channels, "C")};
  if (is_animation) sizes.insert(sizes.begin(), SizeSpec{1, "frames"});
  std::string meaning = fmt::format("rows of {} pixels from 0 to {}{}",
                                    channels == 1   ? "gray"
                                    : channels == 3 ? "RGB"
                                                    : "gray, RGB or RGBA",
                                    is_float(dtype)        ? 1
                                    : dtype == DType::kU16 ? 65535
                                                           : 255,
                                    jpeg_settings(node));
  // For a GIF it would have a further axis, and a tensor has one rank.
  if (node.op() == "DecodeImage" && node.flag("expand_animations", true))
    meaning += ", of a still image";
  const char* role = is_animation ? "frames" : node.op() == "DecodeBmp" ? "bitmap" : "pixels";
  return decode(node.import(), one_file(node), "image files",
                {{.role = role, .type = dtype, .sizes = sizes, .meaning = meaning}});
}

Operands decode_base64(Builder& /*b*/, const SourceNode& node) {
  return decode(
      node.import(), node.input(0), "files in base64",
      {{.role = "base64", .type = DType::kString, .meaning = "the bytes, not their base64"}});
}

Operands decode_raw(Builder& /*b*/, const SourceNode& node) {
  const char* role = node.flag("little_endian", true) ? "little_endian" : "big_endian";
  return decode(node.import(), node.input(0), "raw bytes",
                {{.role = role,
                  .type = node.dtype("out_type"),
                  .sizes = {SizeSpec{1, "L"}},
                  .meaning = "the numbers that the bytes hold"}});
}

}  // namespace

void register_decoder_ops(Registry& ops) {
  ops.add("DecodeWav", decode_wav, {.outputs = "audio sample_rate", .limits = kOnlyOfInputs});
  ops.add({"DecodeBmp", "DecodeGif", "DecodeImage", "DecodeJpeg", "DecodePng"}, decode_image,
          {.limits = kOnlyOfInputs});
  ops.add("DecodeBase64", decode_base64, {.limits = kOnlyOfInputs});
  ops.add("DecodeRaw", decode_raw, {.limits = kOnlyOfInputs});
}

}  // namespace tensorferry::tf
