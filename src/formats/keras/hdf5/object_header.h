#pragma once

#include <optional>
#include <vector>

#include "formats/keras/hdf5/storage.h"

namespace tensorferry::keras::hdf5 {

enum class MessageType {
  kDataspace = 0x01,
  kLinkInfo = 0x02,
  kDatatype = 0x03,
  kFillValue = 0x05,
  kLink = 0x06,
  kExternalFiles = 0x07,
  kLayout = 0x08,
  kFilters = 0x0b,
  kAttribute = 0x0c,
  kContinuation = 0x10,
  kSymbolTable = 0x11,
  kAttributeInfo = 0x15,
};

/// The messages that describe a group or a dataset.
class ObjectHeader {
 public:
  ObjectHeader(Storage& storage, Address address);

  [[nodiscard]] std::vector<Cursor> all(MessageType type) const;
  [[nodiscard]] std::optional<Cursor> find(MessageType type) const;
  [[nodiscard]] Cursor get(MessageType type) const;

 private:
  struct Message {
    MessageType type;
    /// Its content only says where the real one is.
    bool is_shared;
    Cursor content;
  };

  std::vector<Message> messages_;
};

}  // namespace tensorferry::keras::hdf5
