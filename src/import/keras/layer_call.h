#pragma once

#include <set>
#include <unordered_set>

#include "import/common/embedded_ops.h"
#include "import/keras/arguments.h"
#include "import/keras/config.h"

namespace tensorferry::keras {

/// What all the layers of one import share.
struct Session {
  Import& import;
  Version version;
  const EmbeddedOps& tensorflow;
  /// Those that the model has; see LayerTraits.
  const std::set<std::string_view>& application_marks;
  /// The paths of the tensors that have had a mask, in this import or an earlier one.
  std::unordered_set<std::string>& masked;
  /// Whether it runs only to find out what state the layers keep.
  bool creates_state = false;
  /// The path of each stateful layer's first call, by its identity.
  mutable std::map<int, std::string> state_names;
};

/// Whether it is a stateful layer or seeded noise, or holds one.
bool keeps_state(const Layer& layer);

/// Where a layer is called.
struct Site {
  const Session& session;
  /// The layer's name, behind those of the models that hold it.
  std::string path;
  /// Whether a model around it was called with training=True.
  bool training = false;
};

/// One call of a layer or an operation, as a translator sees it. Whatever the translator leaves
/// unread of the config, the call's arguments and the weights is refused.
///
/// Its operands are all the tensors among the arguments, in order.
class LayerCall : public SourceOp, public Config {
 public:
  LayerCall(const Site& site, const Layer& stored, Arguments arguments = {});

  [[nodiscard]] const Layer& stored() const { return stored_; }
  [[nodiscard]] const Session& session() const { return session_; }
  [[nodiscard]] Version version() const { return session_.version; }
  [[nodiscard]] bool is_keras3() const { return version().major >= 3; }
  /// By its dtype policy. Float inputs have been cast to it, if the class does that.
  [[nodiscard]] DType compute_dtype() const;

  // The arguments of the call.

  using SourceOp::input;
  using SourceOp::inputs;
  /// The first argument, which must be one tensor.
  [[nodiscard]] Value input() const;
  /// The tensors in the first argument, without and with their masks.
  [[nodiscard]] Values inputs() const;
  [[nodiscard]] MaskedTensors masked_inputs() const;
  /// For an argument that can be given only by name.
  static constexpr size_t kByName = SIZE_MAX;
  /// It is None if it was not given.
  [[nodiscard]] const Argument& argument(std::string_view name, size_t position = kByName) const;
  /// False if it was not given.
  [[nodiscard]] bool call_flag(std::string_view name, size_t position = kByName) const;
  /// All of them, which then count as read.
  [[nodiscard]] const Arguments& arguments() const;
  /// Whether the model calls it, or a model around it, with training=True.
  [[nodiscard]] bool is_training() const;

  // Masks. A null Value is none.

  /// The call's `mask` argument for that one of the `inputs`, or else what the tensor carries.
  [[nodiscard]] Value mask(size_t input = 0) const;
  /// The same, but it may have failed, which matters only if a later layer reads it.
  [[nodiscard]] std::optional<Operand> passed_mask(size_t input = 0) const;
  [[nodiscard]] std::vector<std::optional<Operand>> passed_masks() const;
  void set_mask(std::optional<Operand> mask, size_t result = 0) const;
  void set_mask(Value mask, size_t result = 0) const;

  // Weights, one after the other.

  /// Null after the last.
  [[nodiscard]] const Tensor* upcoming_weight() const;
  /// Of any shape, and as it is stored.
  Value next_raw_weight() const;
  /// Refuses another shape. Floats are cast to `dtype`, or else to the compute dtype.
  Value next_weight(const Dims& shape, std::optional<DType> dtype = {}) const;
  /// For those that only training reads.
  void skip_remaining_weights() const { weights_read_ = stored_.weights.size(); }

  // The layers inside it.

  /// Refuses a position that it does not have.
  [[nodiscard]] const Layer& inner(size_t position) const;
  [[nodiscard]] Site site_of(const Layer& inner) const;
  /// The results, with their masks for those of this call.
  [[nodiscard]] Operands forward(const MaskedTensors& results) const;

  /// Refuses what was not read, and joins the results to their masks.
  [[nodiscard]] MaskedTensors finish(const Operands& results) const;
  void require_all_read() const;

 private:
  [[nodiscard]] const Argument& first_argument() const;

  const Session& session_;
  const Layer& stored_;
  Arguments arguments_;
  bool inherits_training_;
  mutable std::set<const Argument*> read_arguments_;
  mutable size_t weights_read_ = 0;
  mutable std::map<size_t, std::optional<Operand>> masks_;
};

}  // namespace tensorferry::keras
