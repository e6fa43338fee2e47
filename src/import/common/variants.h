#pragma once

#include "import/common/bundle.h"
#include "import/common/list.h"

// Lists in all their forms, and optionals. In these, loops and branches keep what their gradients
// will need, so they may hold each other.
namespace tensorferry {

/// Refuses an optional, and a list of anything but tensors.
List as_list(Builder& b, const Operand& operand);
Dim list_length(Builder& b, const Operand& list);

/// `item` is a real tensor, a list or an optional. A shape that is pushed on each turn of a loop is
/// not stored, so its sizes are still known when it is popped.
Operand pushed(Builder& b, const Operand& list, const Operand& item);
/// The rest of a list that is not blank, and its last item. The rest is not copied.
std::pair<Operand, Operand> popped(Builder& b, const Operand& list, const List::Hint& hint);

Operand empty_optional(Builder& b);
Operand optional_of(Builder& b, const Operand& value);
Value has_value(const Operand& optional);
/// What it may hold: one operand for each type that a branch gave it.
Operands possible_values(const Operand& optional);

/// Of lists, element by element, or of optionals.
Operand add_variants(Builder& b, const Operand& x, const Operand& y);
Operand zeros_like_variant(Builder& b, const Operand& x);

/// `operand` in a form that `other` can take too; see List::widened. Only a list or an optional
/// changes.
Operand widened_to_fit(Builder& b, const Operand& operand, const Operand& other,
                       const List::IsKnown& is_known);

}  // namespace tensorferry
