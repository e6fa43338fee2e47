#pragma once

#include "import/common/embedded_ops.h"
#include "import/common/embedded_program.h"
#include "import/common/source.h"

namespace tensorferry::tf {

/// A SavedModel, the newest in a folder of versions, a GraphDef or a checkpoint. `stablehlo` reads
/// the modules of its XlaCallModule nodes.
std::unique_ptr<Source> open_model(const std::string& path, const Options& options,
                                   ProgramReader stablehlo);

bool is_tfjs_model(const std::string& path);
std::unique_ptr<Source> open_tfjs_model(const std::string& path, const Options& options);

const EmbeddedOps& embedded_ops();

}  // namespace tensorferry::tf
