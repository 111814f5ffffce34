"""The commands that the README, the manual and the man pages show work as written."""
import base64
import gzip
import re
import shutil
import zipfile

import pytest

from harness.interface import specification_tags, value_forms
from harness.manual import MAN, broken_links, code_blocks, code_spans, pages, simple_commands
from harness.paths import SOURCE

README = SOURCE / "README.md"
WRAPPERS = "operf", "ocount"
REPORTS = "opreport", "opannotate", "opexport", "opgprof", "oparchive"


def shown(helps, extract):
    """The page, name and arguments of each of our commands in the code that `extract` finds."""
    for page in [*pages(), *sorted(MAN.iterdir())]:
        for words in (words for code in extract(page) for words in simple_commands(code)):
            length = 2 if " ".join(words[:2]) in helps else 1
            if (name := " ".join(words[:length])) in helps:
                yield page.name, name, words[length:]


def unknown_words(name, arguments, forms, tags):
    words = iter(arguments)
    for word in words:
        option, equals, _ = word.partition("=")
        if re.match(r"-.", word):
            if option not in forms or equals and not forms[option]:
                yield word
            elif forms[option] == "=VALUE" and not equals:
                next(words, None)
        elif name in WRAPPERS:
            return
        elif (tag := re.match(r"[a-z-]+:", word)) and tag[0] not in tags:
            yield word


def readme_block(word):
    [block] = [block for block in code_blocks(README) if word in block]
    return block


def run_block(shell, block, **variables):
    """Unlike sh -e, this stops at a failure on the left of && too."""
    return shell.run("sh", "-ec", block.replace(" && ", "\n"), env=variables).stdout


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    assert not broken_links(SOURCE)
    listed = re.findall(r"^\|\[.*?\]\((doc/.*?)\)\|", README.read_text(), re.M)
    assert sorted(SOURCE / name for name in listed) == pages()[1:]


def test_options_and_tags_exist(shell, helps):
    tags = specification_tags(shell)
    commands = [*shown(helps, code_blocks), *shown(helps, code_spans)]
    assert {"README.md", "reports.md", "opreport.1"} <= {page for page, _, _ in commands}
    assert not [f"{page}: {name} {word}" for page, name, arguments in commands
                for word in unknown_words(name, arguments, value_forms(helps[name]), tags)]


def test_reports_get_as_far_as_looking_for_the_recording(shell, helps):
    refused = []
    for page, name, arguments in shown(helps, code_blocks):
        if name in REPORTS:
            words = [word for word in arguments
                     if not word.startswith(("--session-dir", "archive:"))]
            error = shell.run(name, "--session-dir=nowhere", *words, status=1).stderr
            if "nowhere" not in error:
                refused.append(f"{page}: {error}")
    assert not refused


def test_readme_profiles_a_java_program(shell, any_jdk):
    shutil.copy(SOURCE / "doc/examples/Shop.java", shell.directory)
    shell.run(any_jdk.javac, "Shop.java")
    with zipfile.ZipFile(shell.directory / "app.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: Shop\n")
        for path in shell.directory.glob("*.class"):
            jar.write(path, path.name)
    output = run_block(shell, readme_block("app.jar"),
                       PATH=f"{any_jdk.java.parent}:{shell.env['PATH']}")
    for text in "long Shop.price(int)", "Shop.serve", "price = price * 31":
        assert text in output
    data = re.search(r'<script id="data".*?>(.*?)<', (shell.directory / "profile.html").read_text(),
                     re.S)
    assert b"Shop.price" in gzip.decompress(base64.b64decode(data[1]))


def test_readme_profiles_without_perf_event(shell, workloads):
    program = workloads.native("known_calls.c", "-finstrument-functions")
    (shell.directory / "app").write_text(f"#!/bin/sh\nexec {program} 100\n")
    (shell.directory / "app").chmod(0o755)
    output = run_block(shell, readme_block("--monitor"))
    assert output.count("first_work") == 2 and re.search(r"^100 .* first_work", output, re.M)


@pytest.mark.root
def test_readme_profiles_the_machine(shell, daemon, workloads):
    shell.start(workloads.native("self_timed.c"), 1000)
    block = readme_block("opcontrol").replace("sudo ", "").replace("--start", "--start; sleep 1")
    output = run_block(shell, block.replace("/var/lib/oprofile", str(daemon.directory)),
                       OP_SESSION_DIR=daemon.directory)
    assert "timed_half" in output and not daemon.pid()


def test_readme_compares_merges_and_shares(shell, workloads):
    for _ in "previous", "current":
        shell.run("operf", workloads.native("self_timed.c"), 1)
    assert "timed_half" in run_block(shell, readme_block("opsession diff"))
    for source in "--session-dir=both", "--session-dir=other", "archive:packed":
        assert shell.report(source).percent("timed_half") > 20
