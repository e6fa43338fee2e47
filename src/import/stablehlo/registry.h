#pragma once

#include <map>

#include "import/stablehlo/operation.h"

namespace tensorferry::stablehlo {

/// Turns one op into IR. It may return a Value, an Operand, Values or Operands.
using Translator = TranslatorOf<Operation>;

/// What the importer must know about an op besides its translator.
struct OpTraits {
  /// Complex operands are handled by translating once for each part, as suits linear ops.
  bool partwise = false;
  /// It works on each element alone, so it may get its operands before they are broadcast.
  bool elementwise = false;
  /// It runs even if some operands failed, and passes those on.
  bool forwards_failures = false;
  /// The attributes that need not be read, as they change no more than the speed or the rounding.
  std::vector<std::string_view> harmless;
  /// What is not converted, for docs/ops.md.
  std::string_view limits;
  /// For an op that repeats its elements: the shape of its result. Its translator then gives only
  /// what is to be broadcast to that, and gets its first operand in that form too.
  Dims (*broadcast_shape)(const Operation&) = nullptr;
};

struct OpEntry {
  Translator translate;
  OpTraits traits;
};

/// The ops that we read, by their full name: "stablehlo.add" or "chlo.erf". A custom call goes by
/// its target, as in "@lapack_sgetrf_ffi". A composite that stands for an op of CHLO goes by that
/// name if it has an entry; otherwise its decomposition is called.
class Registry {
 public:
  void add(std::string name, Translator translate, OpTraits traits = {});

  /// Null for any other.
  [[nodiscard]] const OpEntry* find(std::string_view name) const;
  [[nodiscard]] const std::map<std::string, OpEntry, std::less<>>& all() const { return entries_; }

 private:
  std::map<std::string, OpEntry, std::less<>> entries_;
};

const Registry& registry();

}  // namespace tensorferry::stablehlo
