#pragma once

#include "formats/common/damage.h"
#include "formats/mlir/stored_module.h"
#include "support/limits.h"

namespace tensorferry::mlir {

/// Makes the parts of a module, alike for the readers of bytecode and of text. Throws Damage.
class Assembler {
 public:
  explicit Assembler(const Bytes& content);

  [[nodiscard]] const Bytes& content() const { return module_.storage.content; }

  /// Counts one level of regions, attributes, types or locations inside each other.
  [[nodiscard]] Nesting nest();
  /// Counts bytes that are copied from a part of the file that many others may refer to.
  void count_copy(size_t bytes);

  std::string_view keep(std::string text);
  template <typename Content>
  const Attribute* attribute(Content content) {
    return &module_.storage.attributes.emplace_back(Attribute{std::move(content)});
  }
  const Attribute* integers(const Ints& values);
  /// `data` has all the elements of `type`, or one that stands for all. Booleans may be bits.
  const Attribute* elements(const StoredType* type, const Bytes& data);

  const StoredType* type(StoredType type);
  const StoredType* element(ElementType element);
  const StoredType* integer(int64_t width, bool is_unsigned);
  const StoredType* complex(const StoredType* parts);
  const StoredType* tensor(const StoredType* element, std::optional<Ints> shape);
  /// `quantization.storage` is taken from `storage`.
  const StoredType* quantized(const StoredType* storage, const StoredType* reals,
                              Quantization quantization);
  /// One that no tensor of ours can have.
  const StoredType* other(std::string name);

  ValueId value(const StoredType* type);
  /// Takes a last op that only returns as the region's results.
  static void end_region(StoredRegion& region);

  /// `top` holds a module, or its functions. The assembler is spent afterwards.
  StoredModule finish(StoredRegion top);

 private:
  void add_function(StoredOp& op);

  StoredModule module_;
  int depth_ = 0;
  size_t room_for_copies_;
};

/// The number that these bits are as a float of `dtype`.
double real_with_bits(DType dtype, uint64_t bits);

}  // namespace tensorferry::mlir
