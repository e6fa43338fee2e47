"""Includes go one way, as docs/internals/architecture.md lays out."""

import re

from harness.command import CHECKOUT

# Each layer may include those before it. The folders of one layer do not include each other.
LAYERS = [
    ["tensorferry"],
    ["support"],
    ["shape"],
    ["ir"],
    ["formats"],
    ["import", "passes", "export"],
    ["xla"],
    ["api"],
    ["cli"],
]
LEVELS = {folder: level for level, layer in enumerate(LAYERS) for folder in layer}
# What the formats within a folder share, in the same order.
SHARED = {"formats": ["common"], "import": ["common", "lowering"], "export": ["common"]}
# A TensorFlow.js graph model is a GraphDef.
KNOW_TENSORFLOW = ("formats/tf/", "formats/tfjs/", "import/tf/", "export/tf/", "xla/")
TABLE_OF_READERS = "api/readers.cc"


def sources():
    """Pairs of a file, as an include spells it, and its text."""
    for root in (CHECKOUT / "include", CHECKOUT / "src"):
        for path in sorted(root.rglob("*.*")):
            yield path.relative_to(root).as_posix(), path.read_text()


def includes():
    """Pairs of a file and a header of ours that it includes."""
    for file, text in sources():
        for header in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
            yield file, header


def test_a_folder_includes_only_those_above_it():
    def is_allowed(file, header):
        own, other = file.split("/")[0], header.split("/")[0]
        return own == other or LEVELS[other] < LEVELS[own]

    assert [pair for pair in includes() if not is_allowed(*pair)] == []


def test_no_format_source_or_target_includes_another():
    def is_allowed(file, header):
        (layer, own), (other_layer, other) = file.split("/")[:2], header.split("/")[:2]
        if layer != other_layer or layer not in SHARED or own == other:
            return True
        shared = SHARED[layer]
        above = shared[: shared.index(own)] if own in shared else shared
        return other in above or (layer, own, other) == ("formats", "tfjs", "tf")

    assert [pair for pair in includes() if not is_allowed(*pair)] == []


def test_what_the_sources_share_knows_no_format():
    def is_allowed(file, header):
        is_shared = file.startswith(("import/common/", "import/lowering/"))
        return not is_shared or not re.match("formats/(?!common/)", header)

    assert [pair for pair in includes() if not is_allowed(*pair)] == []


def test_a_source_is_entered_only_by_its_row_in_the_table_of_readers():
    def is_allowed(file, header):
        if not re.match("import/(?!common/)", header) or file.startswith(("import/", "xla/")):
            return True
        return file == TABLE_OF_READERS and header.endswith("/reader.h")

    assert [pair for pair in includes() if not is_allowed(*pair)] == []


def test_only_its_own_folders_name_a_tensorflow_type():
    # Types are capitalized, and the functions in the table of readers are not.
    names_type = re.compile(
        r'\btf::[A-Z]|namespace (tensorferry::)?tf\b|"(formats|export)/tf(js)?/'
    )
    others = [(file, text) for file, text in sources() if not file.startswith(KNOW_TENSORFLOW)]
    assert [file for file, text in others if names_type.search(text)] == []


def test_only_support_os_knows_the_system():
    # The last is text that a writer puts in a C file.
    libraries = "flatbuffers/|fmt/|libdeflate|mbedtls/|snappy|stddef"
    header = rf"^#\s*include <(?!{libraries})[^>]+\.h>"
    side = r'^#include "support/os/\w+/'
    macro = r"\b(_WIN32|_MSC_VER|__(APPLE|EMSCRIPTEN|GLIBC|MINGW32|aarch64|linux|unix|x86_64)__)\b"
    knows_it = re.compile("|".join([header, side, macro]), re.MULTILINE)
    knowing = {file for file, text in sources() if knows_it.search(text)}
    assert "support/os/posix/memory.cc" in knowing
    assert [file for file in knowing if not file.startswith("support/os/")] == []


def test_every_header_is_used():
    headers = {path.relative_to(CHECKOUT / "src") for path in (CHECKOUT / "src").rglob("*.h")}
    assert {path.as_posix() for path in headers} - {header for _, header in includes()} == set()
