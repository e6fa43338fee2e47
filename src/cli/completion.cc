#include "cli/completion.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "api/writers.h"
#include "support/text.h"
#include "xla/xla.h"

namespace tensorferry::cli {
namespace {

using Words = std::vector<std::string>;

/// A flag, or an argument that has none.
struct Parameter {
  /// With their dashes.
  Words flags;
  /// Such as "PATH"; empty if it takes no value.
  std::string value;
  Words choices;
  std::string summary;

  [[nodiscard]] bool takes_path() const {
    return value == "PATH" || value == "OUT" || value == "DIR" || value.starts_with("FILE");
  }
};

struct Verb {
  std::string name;
  std::string summary;
  std::vector<Parameter> flags;
  /// Of its arguments, if they are not paths.
  Words choices;
};

/// The values that a help opens with, as in "fp16 or int8: a smaller file".
Words choices_in_help(std::string_view help) {
  const size_t colon = help.find(": ");
  if (colon == help.npos || std::islower(static_cast<unsigned char>(help.front())) == 0) return {};
  Words choices;
  for (const std::string_view word : split(help.substr(0, colon), ' ')) {
    if (word != "or") choices.emplace_back(word.substr(0, word.find(',')));
  }
  return choices;
}

Words choices_of(const CLI::Option& option) {
  const std::string value = option.get_type_name();
  if (value != "TARGET" && value != "RUNTIME") return choices_in_help(option.get_description());
  Words choices;
  for (const BackEnd& back_end : back_ends()) {
    if (value == "TARGET") {
      choices.emplace_back(back_end.name);
    } else if (back_end.profiles != nullptr) {
      for (const Profile* profile : back_end.profiles()) choices.emplace_back(profile->name);
    }
  }
  if (value == "TARGET") choices.emplace_back(xla::kTarget);
  return choices;
}

/// The first sentence, on one line.
std::string summary_of(std::string help) {
  std::ranges::replace(help, '\n', ' ');
  return help.substr(0, help.find(". "));
}

Verb verb_of(const CLI::App& app) {
  Verb verb{app.get_name(), summary_of(app.get_description())};
  for (const CLI::Option* option : app.get_options()) {
    // The help leaves it out.
    if (option->get_group().empty()) continue;
    if (option->get_positional()) {
      verb.choices = choices_of(*option);
      continue;
    }
    Parameter& parameter = verb.flags.emplace_back();
    for (const std::string& name : option->get_snames()) parameter.flags.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) parameter.flags.push_back("--" + name);
    parameter.summary = summary_of(option->get_description());
    if (option->get_items_expected_max() == 0) continue;
    parameter.value = option->get_type_name();
    parameter.choices = choices_of(*option);
  }
  return verb;
}

std::string all_flags(const Verb& verb) {
  return join_shown(verb.flags, [](const Parameter& each) { return join(each.flags, " "); }, " ");
}

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (special.find(letter) != special.npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string bash_script(const Verb& program, const std::vector<Verb>& verbs) {
  std::string cases;
  for (const Verb& verb : verbs) {
    for (const Parameter& each : verb.flags) {
      if (each.value.empty()) continue;
      const auto pattern = [&](const std::string& flag) { return verb.name + "," + flag; };
      cases += fmt::format(
          "    {}) {} ;;\n", join_shown(each.flags, pattern, " | "),
          each.takes_path() ? "return" : fmt::format("choices='{}'", join(each.choices, " ")));
    }
    cases += verb.choices.empty()
                 ? fmt::format("    {},*) [[ $word == -* ]] || return; choices='{}' ;;\n",
                               verb.name, all_flags(verb))
                 : fmt::format("    {},*) choices='{}' ;;\n", verb.name, join(verb.choices, " "));
  }
  return fmt::format(R"(_tensorferry() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} verb='' choices=''
  ((COMP_CWORD > 1)) && verb=${{COMP_WORDS[1]}}
  # Bash makes three words of --to=onnx.
  [[ $word == = ]] && word=
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  case $verb,$before in
    ,*) choices='{} {}' ;;
{}  esac
  compopt +o default
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _tensorferry tensorferry
)",
                     join_shown(
                         verbs, [](const Verb& verb) { return verb.name; }, " "),
                     all_flags(program), cases);
}

std::string zsh_quoted(const std::string& text) {
  return "'" + join_shown(split(text, '\''), std::identity(), "'\\''") + "'";
}

std::string zsh_flags(const Verb& verb) {
  std::string text;
  for (const Parameter& each : verb.flags) {
    const std::string action = each.takes_path()      ? "_files"
                               : each.choices.empty() ? " "
                                                      : "(" + join(each.choices, " ") + ")";
    for (const std::string& flag : each.flags) {
      const char* joint = each.value.empty() ? "" : flag.starts_with("--") ? "=" : "+";
      const std::string value = each.value.empty() ? "" : ":" + each.value + ":" + action;
      text += " \\\n      " + zsh_quoted(fmt::format("*{}{}[{}]{}", flag, joint,
                                                     with_backslashes(each.summary, "[]:"), value));
    }
  }
  return text;
}

std::string zsh_script(const Verb& program, const std::vector<Verb>& verbs) {
  std::string names;
  std::string cases;
  for (const Verb& verb : verbs) {
    names += "\n    " + zsh_quoted(verb.name + ":" + verb.summary);
    cases += fmt::format("    {}) _arguments{} \\\n      '*: :{}' ;;\n", verb.name, zsh_flags(verb),
                         verb.choices.empty() ? "_files" : "(" + join(verb.choices, " ") + ")");
  }
  return fmt::format(R"(#compdef tensorferry
_tensorferry() {{
  local -a verbs=({}
  )
  if ((CURRENT == 2)); then
    _arguments{} \
      '1: :{{_describe command verbs}}'
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _tensorferry ]]; then _tensorferry; else compdef _tensorferry tensorferry; fi
)",
                     names, zsh_flags(program), cases);
}

std::string fish_line(const std::string& condition, const std::string& what,
                      const std::string& summary) {
  return fmt::format("complete -c tensorferry -n '{}'{} -d '{}'\n", condition, what,
                     with_backslashes(summary, "\\'"));
}

std::string fish_flags(const Verb& verb, const std::string& condition) {
  std::string text;
  for (const Parameter& each : verb.flags) {
    std::string what;
    for (const std::string& flag : each.flags) {
      what += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
    }
    if (!each.value.empty()) what += each.takes_path() ? " -rF" : " -x";
    if (!each.choices.empty()) what += " -a '" + join(each.choices, " ") + "'";
    text += fish_line(condition, what, each.summary);
  }
  return text;
}

std::string fish_script(const Verb& program, const std::vector<Verb>& verbs) {
  std::string text = fish_flags(program, "__fish_use_subcommand");
  for (const Verb& verb : verbs) {
    const std::string condition = "__fish_seen_subcommand_from " + verb.name;
    text += fish_line("__fish_use_subcommand", " -f -a " + verb.name, verb.summary) +
            fish_flags(verb, condition);
    if (verb.choices.empty()) continue;
    text += fish_line(condition, " -f -a '" + join(verb.choices, " ") + "'", "");
  }
  return text;
}

}  // namespace

std::string completion_script(const CLI::App& app, const std::string& shell) {
  std::vector<Verb> verbs;
  for (const CLI::App* command : app.get_subcommands({})) verbs.push_back(verb_of(*command));
  if (shell == "bash") return bash_script(verb_of(app), verbs);
  if (shell == "zsh") return zsh_script(verb_of(app), verbs);
  if (shell == "fish") return fish_script(verb_of(app), verbs);
  throw UsageError(fmt::format("completion is for bash, zsh or fish, not for '{}'", shell));
}

}  // namespace tensorferry::cli
