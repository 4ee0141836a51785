import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / "scripts/check_united_names.py"
OWNER = "namespace {\n\nResult<Fd> open_socket(int kind) {\n  return {};\n}\n\n}  // namespace\n"


def check(*sources, **headers):
    with tempfile.TemporaryDirectory() as root:
        files = [Path(root, f"{number}.cpp") for number in range(len(sources))]
        for file, text in zip(files, sources, strict=True):
            file.write_text(text)
        for name, text in headers.items():
            Path(root, f"{name}.hpp").write_text(text)
        Path(root, "Unity").mkdir()
        Path(root, "Unity/whole.cxx").write_text("".join(f'#include "{file}"\n' for file in files))
        return subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True, check=False)


def within(namespace, code, *headers):
    includes = "".join(f'#include "{name}.hpp"\n' for name in headers)
    return f"{includes}namespace {namespace} {{\n{code}\n}}  // namespace {namespace}\n"


class UnitedNames(unittest.TestCase):
    def assert_clash(self, result, name, stranger):
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, f"1.cpp uses the name '{name}', which .*/{stranger} declares too")

    def test_a_later_file_may_not_call_by_a_private_name(self):
        self.assert_clash(check(OWNER, "void f() {\n  open_socket(1L);\n}"), "open_socket", "0.cpp")

    def test_members_comments_and_strings_are_no_clash(self):
        user = 'a.open_socket(); b->open_socket(); c::open_socket(); say("open_socket()"); // open_socket()'
        self.assertEqual(check(OWNER, user).returncode, 0)

    def test_an_earlier_files_header_may_not_hide_a_name(self):
        for declaration, use in (
            ("[[nodiscard]] int limit(int size);", "  limit(1);"),
            ("inline constexpr int limit = 4;", "  return limit;"),
            ("struct limit {};", "  limit most;"),
            ("using other::limit;", "  limit most;"),
        ):
            headers = {"outer": within("a", declaration), "inner": within("a::b", declaration)}
            hider, user = within("a::b", "", "inner"), within("a::b", use, "outer")
            self.assert_clash(check(hider, user, **headers), "limit", "inner.hpp")

    def test_nor_one_of_the_c_library(self):
        result = check(
            within("a", "", "ours"), within("a", "  close(1);"), ours=within("a", "void close(long);")
        )
        self.assert_clash(result, "close", "ours.hpp")

    def test_nor_overload_one(self):
        headers = {"wide": within("a", "void put(long);"), "narrow": within("a", "void put(int);")}
        result = check(within("a", "", "narrow"), within("a", "  put(1);", "wide"), **headers)
        self.assert_clash(result, "put", "narrow.hpp")

    def test_a_header_that_changes_nothing_is_no_clash(self):
        headers = {name: within(name.replace("_", "::"), "void put(int);") for name in ("a", "a_b", "a_c")}
        for first, second in (("a", ["a_b"]), ("a_c", ["a"]), ("a_b", ["a", "a_b"])):
            result = check(within("a::b", "", first), within("a::b", "  put(1);", *second), **headers)
            self.assertEqual(result.returncode, 0, result.stderr)
