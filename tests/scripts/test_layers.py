import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / "scripts/check_layers.py"


def check(files):
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text)
        return subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True, check=False)


class Layers(unittest.TestCase):
    def assert_refused(self, files, complaint):
        result = check(files)
        self.assertEqual(result.returncode, 1)
        self.assertIn(complaint, result.stderr)

    def test_includes_may_point_down_or_outside(self):
        text = '#include <vector>\n#include "base/a.hpp"\n#include "link/shm/a.hpp"\n#include "fabric/b.hpp"'
        self.assertEqual(check({"fabric/a.cpp": text}).returncode, 0)

    def test_an_upward_include_is_named_with_its_line(self):
        self.assert_refused({"base/a.hpp": '\n#include "link/a.hpp"'}, "a.hpp:2: base/ may not include link/")

    def test_other_spellings_do_not_get_past(self):
        for text in ("# include <link/a.hpp>", '#include "../link/a.hpp"'):
            self.assert_refused({"base/a.hpp": text, "link/a.hpp": ""}, "base/ may not include link/")

    def test_a_face_may_not_include_a_link(self):
        self.assert_refused({"mpi/a.cpp": '#include "link/link.hpp"'}, "mpi/ may not include link/")

    def test_a_link_may_not_include_another(self):
        self.assert_refused({"link/tcp/a.cpp": '#include "link/shm/a.hpp"'}, "may include link/shm/")

    def test_a_new_layer_must_be_placed(self):
        self.assert_refused({"novel/a.cpp": ""}, "give this layer its place")
