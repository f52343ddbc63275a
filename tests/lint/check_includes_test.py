"""Tests scripts/check_includes on small generated source trees."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/check_includes"

# Maps a file's path to the operands of its #include directives.
SourceTree = dict[str, list[str]]


def run_check(tree: SourceTree) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as root:
        for file, headers in tree.items():
            path = Path(root, file)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"#include {header}\n" for header in headers), "utf-8")
        return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


def make_dependency(layer: str, included_layer: str) -> SourceTree:
    return {f"src/{layer}/a.cpp": [f'"{included_layer}/b.hpp"'], f"src/{included_layer}/b.hpp": []}


class CheckIncludesTest(unittest.TestCase):
    def assert_rejected(self, tree: SourceTree, expected_message: str) -> None:
        result = run_check(tree)
        self.assertEqual(result.returncode, 1)
        self.assertIn(expected_message, result.stderr)

    def test_accepts_allowed_includes(self) -> None:
        result = run_check({
            **make_dependency("config", "output"),
            **make_dependency("backends/cupti_activity", "intercept/cupti_callback"),
            **make_dependency("session", "backends/cuda_event"),
            "src/core/a.cpp": ['"core/a.hpp"', "<cuda.h>"],
            "src/core/a.hpp": ["<vector>"],
            "src/cli/a.cpp": ['"intercept/injection/options.hpp"'],
            "src/intercept/injection/options.hpp": [],
        })
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_rejects_forbidden_layers(self) -> None:
        for layer, included_layer in [
            ("support", "model"),
            ("output", "config"),
            ("core", "backends/cuda_event"),
            ("core", "output"),
            ("backends/cuda_event", "backends/graph_timestamp"),
            ("backends/graph_timestamp", "intercept/cupti_callback"),
            ("intercept/linker", "session"),
            ("bindings", "backends/cuda_event"),
            ("cli", "intercept/injection"),
            ("kernels", "support"),
        ]:
            with self.subTest(layer=layer, included_layer=included_layer):
                self.assert_rejected(make_dependency(layer, included_layer),
                                     f"layer {layer} must not include src/{included_layer}/b.hpp")

    def test_resolves_relative_paths(self) -> None:
        self.assert_rejected({"src/model/a.cpp": ['"../core/b.hpp"'], "src/core/b.hpp": []},
                             "must not include src/core/b.hpp")

    def test_assigns_generated_header_to_its_layer(self) -> None:
        self.assert_rejected({"src/core/a.cpp": ['"output/assets.hpp"'], "src/output/b.hpp": []},
                             "must not include src/output/assets.hpp")

    def test_rejects_private_header_in_public_header(self) -> None:
        self.assert_rejected({"include/gputime/a.hpp": ["<core/b.hpp>"], "src/core/b.hpp": []},
                             "layer include must not include src/core/b.hpp")

    def test_rejects_cuda_header_included_through_public_header(self) -> None:
        self.assert_rejected({"src/model/a.cpp": ["<gputime/b.hpp>"],
                              "include/gputime/b.hpp": ["<cuda_runtime_api.h>"]},
                             "include/gputime/b.hpp -> cuda_runtime_api.h")

    def test_rejects_cycle_through_source_file(self) -> None:
        self.assert_rejected({"src/core/a.hpp": [], "src/core/a.cpp": ['"core/b.hpp"'],
                              "src/core/b.hpp": ['"core/a.hpp"']}, "include cycle: src/core/")

    def test_rejects_unknown_layer(self) -> None:
        self.assert_rejected({"src/unknown/a.cpp": []}, "layer unknown has no entry")

    def test_rejects_empty_tree(self) -> None:
        self.assert_rejected({}, "no source files")


if __name__ == "__main__":
    unittest.main()
