#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "formats/tf/file_kind.h"

// What the text format and JSON call the fields that we read, and how each goes on the wire.
namespace tensorferry::tf {

/// kBytes differs from kString only in JSON, where it is base64.
enum class ValueKind { kMessage, kString, kBytes, kInteger, kBool, kFloat, kDouble, kDataType };

struct TextField {
  template <typename Field>
  constexpr TextField(std::string_view name, Field field, ValueKind kind)
      : name(name), number(static_cast<uint32_t>(field)), kind(kind) {}

  template <typename Field, size_t kCount>
  constexpr TextField(std::string_view name, Field field, const TextField (&nested)[kCount])
      : name(name), number(static_cast<uint32_t>(field)), nested(nested), nested_count(kCount) {}

  std::string_view name;
  uint32_t number;
  ValueKind kind = ValueKind::kMessage;
  const TextField* nested = nullptr;
  size_t nested_count = 0;
};

using TextSchema = std::span<const TextField>;

TextSchema text_schema_of(FileKind kind);
TextSchema node_text_schema();
TextSchema signature_text_schema();

}  // namespace tensorferry::tf
