#pragma once

#include <string>

#include "tensorferry/error.h"

namespace tensorferry {

/// Counts one level of a recursion for as long as it lives.
class Nesting {
 public:
  explicit Nesting(int& depth) : depth_(++depth) {}
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  int& depth_;
};

/// Ends the whole conversion at this node. After a Refusal the work would go on with the next one.
[[noreturn]] inline void stop_at_limit(const std::string& op, const std::string& node,
                                       const std::string& reason, const std::string& advice) {
  throw ConversionError({{op, reason, advice, {node}}});
}

}  // namespace tensorferry
