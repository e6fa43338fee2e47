#pragma once

#include <memory>

#include "export/common/profile.h"
#include "formats/tflite/model.h"
#include "ir/module.h"
#include "ir/target.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::tflite {

/// Builtin operators only, at the dtypes and ranks that their kernels have long taken.
std::unique_ptr<Target> make_target(const Options& options);

/// The runtimes that read the format, its own first.
std::vector<const tensorferry::Profile*> profiles();

/// The graphs must be legal for that target. What the user should know is added to `notes`.
Model export_module(const Module& module, const Options& options, std::vector<std::string>& notes);

void add_metadata(Model& model, const Metadata& metadata, std::vector<std::string>& notes);

}  // namespace tensorferry::tflite
