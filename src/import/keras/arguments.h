#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "formats/keras/model.h"
#include "import/common/operand.h"

namespace tensorferry::keras {

/// A tensor, and the mask that Keras carries beside it.
struct Masked {
  Masked() = default;
  Masked(Operand operand, std::optional<Operand> its_mask = {})
      : tensor(std::move(operand)),
        mask(std::make_shared<std::optional<Operand>>(std::move(its_mask))) {}

  Operand tensor;
  /// All uses of the tensor share it, since Keras 3's attention takes it off for those to come.
  std::shared_ptr<std::optional<Operand>> mask;
};
using MaskedTensors = std::vector<Masked>;

Operands without_masks(const MaskedTensors& tensors);

/// A Nest whose tensors have been imported. It lives no longer than the model.
struct Argument {
  Argument() = default;
  Argument(Masked tensor) : kind(Nest::kTensor), value(std::move(tensor)) {}
  /// A list, or the tensor itself if there is just one.
  static Argument of(const MaskedTensors& tensors);

  [[nodiscard]] bool is_none() const { return kind == Nest::kConstant && constant->is_null(); }
  /// In the order in which Keras flattens them.
  [[nodiscard]] MaskedTensors tensors() const;
  /// Refuses anything but one real tensor.
  [[nodiscard]] Value tensor() const;
  void for_each_tensor(const std::function<void(Masked&)>& change);

  static const Json kNone;

  Nest::Kind kind = Nest::kConstant;
  const Json* constant = &kNone;
  Masked value;
  std::vector<Argument> items;
  std::vector<std::string> keys;
};

/// Of `layer(*positional, **named)`.
struct Arguments {
  std::vector<Argument> positional;
  std::map<std::string, Argument, std::less<>> named;

  [[nodiscard]] MaskedTensors tensors() const;
};

using TensorImporter = std::function<Masked(const TensorRef&)>;
/// Asks for the tensors in the order of `Arguments::tensors`.
Arguments import_arguments(const Call& call, const TensorImporter& import_tensor);

/// In that same order.
std::vector<TensorRef> tensors_in(const Nest& nest);
std::vector<TensorRef> tensors_in(const Call& call);

}  // namespace tensorferry::keras
