#include "cli/report_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/text.h"

namespace tensorferry::cli {
namespace {

constexpr size_t kLineWidth = 100;

std::string type_text(const Endpoint& endpoint) {
  if (endpoint.dtype.empty() && !endpoint.shape) return "unknown";
  const std::string dtype = endpoint.dtype.empty() ? "unknown" : endpoint.dtype;
  return dtype + (endpoint.shape ? " [" + join(*endpoint.shape) + "]" : ", rank unknown");
}

template <typename Item>
size_t longest(const std::vector<Item>& items, std::string Item::* text) {
  size_t width = 0;
  for (const Item& item : items) width = std::max(width, printable(item.*text).size());
  return width;
}

std::string endpoint_lines(const std::vector<Endpoint>& endpoints, size_t name_width) {
  if (endpoints.empty()) return "  none\n";
  std::string text;
  for (const Endpoint& endpoint : endpoints) {
    text += fmt::format("  {:<{}}  {}\n", printable(endpoint.name), name_width,
                        printable(type_text(endpoint)));
  }
  return text;
}

/// Longer starts are only in the JSON report.
std::string start_lines(const std::vector<Variable>& state, size_t name_width) {
  const auto shown = [](const auto& elements) {
    return elements.size() == 1 ? fmt::format("all {}", elements.front()) : "see check --json";
  };
  std::string text;
  for (const Variable& variable : state) {
    if (!variable.start) continue;
    text += fmt::format("  {:<{}}  {}\n", printable(variable.input), name_width,
                        printable(std::visit(shown, *variable.start)));
  }
  return text;
}

std::string layer_lines(const std::vector<LayerSummary>& layers) {
  const size_t name_width = longest(layers, &LayerSummary::name);
  const size_t type_width = longest(layers, &LayerSummary::type);
  std::string text;
  for (const LayerSummary& layer : layers) {
    const std::string line =
        fmt::format("{:<{}}  {:<{}}  {}", printable(layer.name), name_width, printable(layer.type),
                    type_width, printable(join_shown(layer.outputs, type_text, "; ")));
    text += fmt::format("  {}\n", trim(line));
  }
  return text;
}

std::string op_lines(const std::map<std::string, int>& ops) {
  std::vector<std::string> lines;
  for (const auto& [op, count] : ops) {
    const std::string entry = fmt::format("{} {}", printable(op), count);
    if (!lines.empty() && lines.back().size() + entry.size() + 3 <= kLineWidth) {
      lines.back() += ", " + entry;
    } else {
      lines.push_back("  " + entry);
    }
  }
  return join(lines, ",\n") + "\n";
}

std::string signature_line(const Report& report, const Style& style) {
  std::vector<std::string> others = report.signatures;
  std::erase(others, report.signature);
  if (report.signature.empty() && others.empty()) return "";
  std::string text = report.signature.empty() ? "none used" : report.signature;
  if (!others.empty()) text += " (others: " + join(others) + ")";
  return fmt::format("{} {}\n", style.heading("signature:"), printable(text));
}

std::string summary_of_one(const Report& report, const Style& style) {
  const size_t name_width =
      std::max(longest(report.inputs, &Endpoint::name), longest(report.outputs, &Endpoint::name));
  std::string text = style.heading("inputs:") + "\n" + endpoint_lines(report.inputs, name_width) +
                     style.heading("outputs:") + "\n" + endpoint_lines(report.outputs, name_width);
  if (const std::string starts = start_lines(report.state, name_width); !starts.empty()) {
    text += style.heading("state starts at:") + "\n" + starts;
  }
  for (const std::string& note : report.notes) {
    text += fmt::format("{} {}\n", style.heading("note:"), printable(note));
  }
  return text;
}

std::string inspection_of_one(const Report& report, const Style& style) {
  std::string text = signature_line(report, style) + summary_of_one(report, style);
  if (!report.layers.empty()) text += style.heading("layers:") + "\n" + layer_lines(report.layers);
  if (!report.ops.empty()) text += style.heading("ops:") + "\n" + op_lines(report.ops);
  if (!report.obstacles.empty()) text += "\n" + obstacles_text(report.obstacles);
  return text;
}

}  // namespace

std::string summary_text(const Report& report, const Style& style) {
  if (report.others.empty()) return summary_of_one(report, style);
  const auto show = [&](const Report& each) {
    return fmt::format("\n{} {}\n{}", style.heading("signature:"), printable(each.signature),
                       summary_of_one(each, style));
  };
  return show(report) + join_shown(report.others, show, "");
}

std::string files_text(const Report& report) {
  std::vector<std::string> files{report.file};
  for (const Report& other : report.others) {
    if (other.file != report.file) files.push_back(other.file);
  }
  return printable(join(files));
}

std::string inspection_text(const Report& report, const Style& style) {
  std::string text = fmt::format("{} {}\n{}", style.heading("format:"), report.format,
                                 inspection_of_one(report, style));
  for (const Report& other : report.others) text += "\n" + inspection_of_one(other, style);
  return text;
}

std::string obstacles_text(std::vector<Obstacle> obstacles) {
  // Field by field, so that a line break in a name cannot pass for one of the list's own.
  for (Obstacle& obstacle : obstacles) {
    obstacle.op = printable(obstacle.op);
    obstacle.reason = printable(obstacle.reason);
    obstacle.advice = printable(obstacle.advice);
    for (std::string& node : obstacle.nodes) node = printable(node);
  }
  return std::string(ConversionError(std::move(obstacles)).what()) + "\n";
}

}  // namespace tensorferry::cli
