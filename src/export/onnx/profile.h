#pragma once

#include "export/common/profile.h"
#include "export/onnx/kernels.h"

namespace tensorferry::onnx {

class Emitter;
struct Rule;

/// A runtime that reads ONNX.
struct Profile {
  tensorferry::Profile common;
  /// Which of ONNX Runtime's kernels it has too, from tools/probe_onnx_kernels.py. Empty if all.
  Kernels kernels;
  /// The integers that its restrictions keep small, so that a kernel's `if_small` serves for them.
  DTypes kept_small = 0;
  /// Changes how ops are written, once all other rules are there.
  void (*change_rules)(RuleTable<Rule>&) = nullptr;
  /// For a runtime that needs sizes written in another way.
  std::unique_ptr<Emitter> (*make_emitter)(const Graph&, int opset,
                                           const RuleTable<Rule>&) = nullptr;
  /// A last pass over the legal graph, for faults that no look at one node reveals. What it adds
  /// must be legal as it is.
  Graph (*mend)(const Graph&) = nullptr;
};

// One for each file in profiles/.
extern const Profile kOpenCv;
extern const Profile kOpenVino;
extern const Profile kTvm;

/// The one that --for names so, or else ONNX Runtime's.
const Profile& profile_named(std::string_view runtime);

}  // namespace tensorferry::onnx
