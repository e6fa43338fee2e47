#pragma once

#include "ir/builder.h"

namespace tensorferry::lowering {

/// As RE2's Replace and GlobalReplace. A pattern that is a plain word, or a class of characters,
/// takes only splits and concatenations.
Value regex_replace(Builder& b, Value x, const std::string& pattern, const std::string& rewrite,
                    bool only_first);

}  // namespace tensorferry::lowering
