"""The Debian package, installed by dpkg in a folder that stands for the root."""

import os
import unittest
from pathlib import Path

from release import BUILD, plain_files, run, scratch

PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
USUAL_NAMES = ("mpicc", "mpicxx", "mpic++", "mpifort", "mpif90", "mpif77", "mpiexec", "mpirun")


class Deb(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.work = scratch()
        pack = 'umask 077; cpack -G DEB --config "$0" -B "$1"'
        run("sh", "-ec", pack, BUILD / "CPackConfig.cmake", cls.work)
        (cls.package,) = cls.work.glob("*.deb")
        cls.files = cls.work / "files"
        run("dpkg-deb", "--extract", cls.package, cls.files)

    def test_depends_on_what_it_loads_and_on_no_mpi(self):
        depends = run("dpkg-deb", "--field", self.package, "Depends")
        for library in ("libc6", "libsodium", "libsqlite3", "libdapl2", "libhwloc"):
            self.assertIn(library, depends)
        self.assertNotIn("mpi", depends)

    def test_everything_is_roots_and_everybody_may_read_it(self):
        for line in run("dpkg-deb", "--contents", self.package).splitlines():
            self.assertRegex(line, r"^(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root ")

    def test_outside_its_own_folder_every_name_has_weft_in_it(self):
        outside = [path for path in self.files.rglob("*") if path.is_symlink() or path.is_file()]
        outside = [path for path in outside if not path.is_relative_to(self.files / "usr/lib/weft")]
        self.assertIn(self.files / "usr/share/man/man1/weft.1.gz", outside)
        for path in outside:
            self.assertIn("weft", path.name.lower())
            self.assertTrue(path.exists(), path)

    def test_its_files_name_the_place_that_it_is_installed_in(self):
        registry = (self.files / "usr/lib/weft/share/weft/dat.conf").read_text()
        self.assertIn(' "/usr/lib/weft/lib/libweft-dat.so.2" ', registry)
        flags = run("pkg-config", "--libs", "weft", PKG_CONFIG_LIBDIR=self.files / "usr/lib/pkgconfig")
        self.assertIn("-L/usr/lib/weft/lib ", flags)
        for file in plain_files(self.files):
            self.assertFalse(bytes(self.work) in file.read_bytes(), file)

    def test_cmake_finds_it_through_the_systems_folder(self):
        project = scratch()
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\nproject(Hello NONE)\nfind_package(Weft REQUIRED)\n"
            'get_target_property(file Weft::weft LOCATION)\nmessage(STATUS "at ${file}")'
        )
        found = run("cmake", "-G", "Ninja", ".", f"-DCMAKE_PREFIX_PATH={self.files}/usr", folder=project)
        self.assertIn(f"at {self.files.resolve()}/usr/lib/weft/lib/libweft.so.1", found)

    def test_takes_the_usual_names_only_while_no_other_mpi_has_them(self):
        root = scratch()
        for folder in ("var/lib/dpkg", "var/log", "etc/alternatives"):
            (root / folder).mkdir(parents=True)
        forces = "--force-depends,not-root,script-chrootless"
        dpkg = ["dpkg", f"--root={root}", f"--log={root}/log", forces]

        def chosen(name):
            link = root / "etc/alternatives" / {"mpicc": "mpi"}.get(name, name)
            return link.readlink() if link.is_symlink() else None

        run(*dpkg, "--install", self.package, PATH=PATH)
        self.assertRegex(run(root / "usr/bin/weft", "--version"), "^Weft ")
        self.assertIn("-lweft_fortran", run(root / "usr/bin/mpif90.weft", "-show"))
        for name in USUAL_NAMES:
            self.assertEqual(chosen(name), Path(f"/usr/bin/{name}.weft"))

        (root / "usr/bin/mpirun.mpich").touch()
        mpich = ["/usr/bin/mpirun", "mpirun", "/usr/bin/mpirun.mpich", "40"]
        run("update-alternatives", "--install", *mpich, DPKG_ROOT=root)
        run(*dpkg, "--install", self.package, PATH=PATH)
        self.assertEqual(chosen("mpirun"), Path("/usr/bin/mpirun.mpich"))

        run(*dpkg, "--remove", "weft", PATH=PATH)
        self.assertEqual([name for name in USUAL_NAMES if chosen(name)], ["mpirun"])
        self.assertEqual(list(root.glob("usr/**/*weft*")), [])
