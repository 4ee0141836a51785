import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / "scripts/check_private_names.py"
OWNER = "namespace {\n\nResult<Fd> open_socket(int kind) {\n  return {};\n}\n\n}  // namespace\n"


def check(*texts):
    with tempfile.TemporaryDirectory() as root:
        files = [Path(root, f"{number}.cpp") for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        Path(root, "Unity").mkdir()
        Path(root, "Unity/whole.cxx").write_text("".join(f'#include "{file}"\n' for file in files))
        return subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True, check=False)


class PrivateNames(unittest.TestCase):
    def test_a_later_file_may_not_overload_one(self):
        result = check(OWNER, "Result<Fd> open_socket(long kind);")
        self.assertEqual(result.returncode, 1)
        self.assertIn("1.cpp uses the name 'open_socket', which is private to 0.cpp", result.stderr)

    def test_members_comments_and_strings_are_no_clash(self):
        user = 'a.open_socket(); b->open_socket(); c::open_socket(); say("open_socket()"); // open_socket()'
        self.assertEqual(check(OWNER, user).returncode, 0)
