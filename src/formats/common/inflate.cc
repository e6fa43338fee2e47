#include "formats/common/inflate.h"

#include <libdeflate.h>

#include <memory>
#include <new>

namespace tensorferry {

std::optional<std::string> inflate(std::string_view stream, Framing framing, size_t most) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  const auto decompress =
      framing == Framing::kZlib ? libdeflate_zlib_decompress : libdeflate_deflate_decompress;
  std::string content(most, '\0');
  size_t size = 0;
  if (decompress(state.get(), stream.data(), stream.size(), content.data(), most, &size) !=
      LIBDEFLATE_SUCCESS) {
    return std::nullopt;
  }
  content.resize(size);
  return content;
}

}  // namespace tensorferry
