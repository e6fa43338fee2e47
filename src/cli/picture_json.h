#pragma once

#include "api/drawing.h"
#include "cli/report_json.h"

namespace tensorferry::cli {

/// What web/picture draws; types.d.ts there has the fields.
Json drawing_json(const Drawing& drawing);

}  // namespace tensorferry::cli
