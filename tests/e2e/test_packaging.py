"""The tarball, make install, and Debian's files. tests/installations tries them for real."""
import re

import pytest

from harness.manual import broken_links
from harness.paths import BUILD, SOURCE, need_program

AUTOTOOLS_OUTPUT = {"Makefile.in", "aclocal.m4", "config.h.in", "configure"}


def files_below(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir()}


def test_tarball_holds_the_source_and_nothing_else(shell, scratch):
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a git clone")

    def known_to_git(*options):
        return set(shell.run(need_program("git", "git"), "-c", f"safe.directory={SOURCE}", "-C",
                             SOURCE, "ls-files", "-z", *options).stdout.split("\0")[:-1])

    shell.run("make", "-C", BUILD, "distdir", f"distdir={scratch / 'dist'}", timeout=600)
    shipped = {name for name in files_below(scratch / "dist") if not name.startswith(".autotools/")}
    assert known_to_git() - shipped == {".gitignore"}, "name the rest in a Makefile.inc"
    assert shipped - known_to_git("--cached", "--others", "--exclude-standard") == AUTOTOOLS_OUTPUT


def test_uninstall_takes_back_all_that_was_installed(shell, scratch):
    make = ["make", "-C", BUILD, f"DESTDIR={scratch / 'root'}", "prefix=/opt/op"]
    shell.run(*make, "install", timeout=600)
    prefix = scratch / "root/opt/op"
    installed = files_below(prefix)
    assert len(installed) == len(files_below(scratch / "root"))
    assert all((prefix / name).exists() for name in installed), "a link leads nowhere"
    assert {"bin/operf", "lib/libjprof.so", "lib/oprofile/libjvmti_oprofile.so",
            "etc/cron.daily/opjitclean", "lib/systemd/system/oprofiled.service"} <= installed
    assert not broken_links(prefix / "share/doc/opscope")
    for command in files_below(prefix / "bin"):
        assert {f"share/man/man1/{command}.1",
                f"share/bash-completion/completions/{command}"} <= installed
    shell.run(*make, "uninstall", timeout=600)
    assert not files_below(scratch / "root")
    assert not list(prefix.rglob("op*")), "only directories that others share may stay"


def test_debian_files_agree_with_the_build(shell):
    debian = SOURCE / "utils" / "debian"
    version = re.match(r"opscope \((.*?)\)", (debian / "changelog").read_text())[1]
    assert f" {version} " in shell.run("operf", "--version").stdout

    declared = set(re.findall(r"^ ([a-z0-9+-]+),$", (debian / "control").read_text(), re.M))
    listed = re.search(r'^BUILD_PACKAGES="([^"]*)"', (SOURCE / "bootstrap").read_text(), re.M)[1]
    # Debian takes a compiler for granted, and a tarball needs no autotools.
    assert declared == set(listed.split()) - {"autoconf", "automake", "libtool", "gcc",
                                              "libc6-dev", "make"}
