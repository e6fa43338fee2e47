#pragma once

#include <map>

#include "import/keras/layer_call.h"

namespace tensorferry::keras {

/// Turns one call of a layer into IR. It may return a Value, an Operand, Values or Operands.
using Translator = TranslatorOf<LayerCall>;

struct LayerTraits {
  /// Whether the first result has the mask of the first input. Otherwise results have only the
  /// masks that the translator sets.
  bool keeps_mask = false;
  /// Whether a layer's float inputs are cast to its compute dtype. An operation's never are.
  bool autocasts = true;
  /// Arguments that have no effect on the results, separated by spaces.
  std::string_view harmless;
  /// The versions of Keras that have the class. In any other, it is a user's of the same name.
  Version since;
  bool only_keras2 = false;
  /// For a class that keras.applications defines: how the name of some layer of that application
  /// ends. Where a file names no modules, only this tells the class from a user's.
  std::string_view application_mark;
  /// For docs/ops.md.
  std::string_view limits;
};

constexpr std::string_view kConvNextMark = "_stage_0_block_0_layer_scale";
constexpr std::string_view kInceptionResNetMark = "block35_1_mixed";

struct LayerEntry {
  Translator translate;
  LayerTraits traits;
};

/// Translators by the name of a class.
class Registry {
 public:
  void add(std::string_view name, Translator translate, LayerTraits traits = {});
  void add(std::initializer_list<std::string_view> names, const Translator& translate,
           LayerTraits traits = {});

  /// Null for any other.
  [[nodiscard]] const LayerEntry* find(std::string_view name) const;
  [[nodiscard]] const auto& all() const { return entries_; }

 private:
  std::map<std::string, LayerEntry, std::less<>> entries_;
};

const Registry& layers();
/// The nodes of keras.ops, many of which have the name of a layer.
const Registry& operations();

}  // namespace tensorferry::keras
