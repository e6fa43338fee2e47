#pragma once

#include <memory>
#include <string_view>

#include "export/common/dtype_set.h"
#include "export/common/ranks.h"
#include "export/common/rule_table.h"
#include "ir/target.h"

namespace tensorferry {

/// What a runtime asks of one op, beyond what the target of its format does.
struct Restriction {
  /// On any other, the node is widened, decomposed or refused.
  DTypes dtypes = kAnyDType;
  /// Rules out nodes that the runtime cannot compute, or gets wrong. They go the same way.
  bool (*supports)(const Node&, DType) = nullptr;
  /// The node in a form that the runtime gets right, or nothing if it has that form. It may throw
  /// a Refusal. It comes before the target's own `adapt`.
  Values (*adapt)(Builder&, const Node&) = nullptr;
  /// Once it has that form, the node is reshaped to one of these.
  Ranks ranks;
};
using Restrictions = RuleTable<Restriction>;

/// A runtime, as data that narrows the target of the format which it reads.
struct Profile {
  /// As --for spells it.
  std::string_view name;
  /// As messages do.
  std::string_view title;
  /// Holds for every op, ahead of the op's own.
  Restriction every_op;
  /// Null for the format's own runtime.
  void (*add_restrictions)(Restrictions&) = nullptr;
  bool needs_fixed_sizes = false;
  /// Whether its kernels promise nothing about NaN and infinity.
  bool assumes_finite = false;
  /// Whether it lacks int64 for most ops, so that int32 is used wherever that is exact.
  bool narrows_integers = false;
  /// Without loops, those of known length are unrolled, and others are refused.
  bool has_loops = true;
  /// False if it takes an input with a default for a constant.
  bool has_defaults = true;
};

/// Accepts what both `target` and the profile do.
std::unique_ptr<Target> narrow(std::unique_ptr<Target> target, const Profile& profile);

}  // namespace tensorferry
