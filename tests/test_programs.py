"""Runs each cmocka program and each fuzz target."""
import re

import pytest

from harness.paths import BUILD, SOURCE


def programs(pattern):
    return sorted(path.stem for path in (SOURCE / "tests").glob(pattern))


@pytest.mark.parametrize("name", programs("unit/*_test.c"))
def test_unit(shell, name):
    result = shell.run(BUILD / "tests" / "unit" / name)
    assert re.search(r"PASSED +\] [1-9]", result.stdout + result.stderr), result


@pytest.mark.parametrize("name", programs("fuzz/*_fuzz.c"))
def test_fuzz(shell, name):
    findings = sorted((SOURCE / "tests" / "fuzz" / "findings" / name).glob("*"))
    result = shell.run(BUILD / "tests" / "fuzz" / name, *findings)
    assert re.search(r"[1-9]\d* mutations", result.stdout), result
