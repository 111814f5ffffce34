"""opreport -X, read by xmllint and compared with the text reports and with the binary."""
import os
import re
import shutil
from collections import Counter
from xml.etree import ElementTree

import pytest

from harness.paths import need_program
from harness.timing import own_times


def xml_report(shell, *words):
    shell.run("opreport", "-X", "-o", "report.xml", *words)
    result = shell.run(need_program("xmllint", "libxml2-utils"), "--noout", "report.xml")
    assert not result.stderr
    root = ElementTree.parse(shell.directory / "report.xml").getroot()
    assert {s.get("idref") for s in root.iter("symbol")} == set(names(root))
    return root


def names(root):
    return {data.get("id"): data.get("name") for data in root.iter("symboldata")}


def count(element):
    return sum(int(child.text) for child in element.findall("count"))


def symbols(root, parent, name):
    return [s for s in parent.findall("symbol") if names(root)[s.get("idref")] == name]


def test_symbols_details_and_calls(shell, workloads):
    program = workloads.native("call_shares.c")
    times = own_times(shell.run("operf", program).stdout)
    text = shell.run("opreport", "-lnx").stdout
    expected = int(re.search(r"^(\d+) .* work$", text, re.MULTILINE)[1])

    root = xml_report(shell, "-d", "-g")
    (binary,) = root.findall(f"binary[@name='{program}']")
    (work,) = symbols(root, binary, "work")
    key = f"[@id='{work.get('idref')}']"
    details = root.find(f"detailtable/symboldetails{key}")
    assert count(work) == expected == sum(map(count, details))
    assert count(binary) == sum(map(count, binary.findall("symbol")))
    assert (work.get("detaillo"), work.get("detailhi")) == ("0", details[-1].get("id"))
    assert max(details, key=count).get("file").endswith("/timed.h")
    data = root.find(f"symboltable/symboldata{key}")
    assert data.get("file").endswith("/call_shares.c")
    address, size = re.search(r"^(\w+) (\w+) t work$", shell.run("nm", "-S", program).stdout,
                              re.MULTILINE).groups()
    assert int(data.get("startingaddr"), 16) == int(address, 16)
    code = bytes.fromhex(root.find(f"bytestable/bytes{key}").text)
    assert len(code) == int(size, 16) and code in program.read_bytes()

    root = xml_report(shell, "-c")
    (work,) = symbols(root, root.find(f"binary[@name='{program}']"), "work")
    callers = {names(root)[s.get("idref")]: count(s) for s in work.find("callers")}
    assert callers["left"] / sum(callers.values()) == pytest.approx(
        times["left"] / sum(times.values()), abs=0.04)
    assert count(work.find("callees/symbol[@self='true']")) == expected

    root = xml_report(shell, "-c", "-i", "left")
    (left,) = root.findall("binary/symbol")
    assert names(root)[max(left.find("callees"), key=count).get("idref")] == "work"
    for words in ["-a"], ["--tree"], ["-c", "-d"], ["{", "}", "{", "}"]:
        assert "--xml" in shell.run("opreport", "-X", *words, status=1).stderr

    root = xml_report(shell, "-t", "50", "-m", "lib", "session:current")
    assert list(names(root).values()) == ["work"] and root.find(".//module") is None
    assert root.find("options").attrib == {"session": "session:current", "merge": "lib"}


def test_threads_cpus_and_events_at_once(shell, workloads):
    program = workloads.native("call_shares.c")
    cpus = sorted(os.sched_getaffinity(0))
    used = {cpus[0], cpus[-1]}
    shell.run("operf", "-t", "-c", "-e", "cpu-clock,task-clock", "sh", "-c",
              f"taskset -c {cpus[0]} {program} & taskset -c {cpus[-1]} {program}; wait")
    root = xml_report(shell, "-d", f"image:{program}")
    events = [event.get("eventname") for event in root.iter("eventsetup")]
    classes = {c.get("name"): (events[int(c.get("event"))], int(c.get("cpu", cpus[0])))
               for c in root.iter("class")}
    assert sorted(classes.values()) == [(e, c) for e in sorted(events) for c in sorted(used)]
    assert len(root.findall("process")) == 2
    totals = Counter()
    for process in root.findall("process"):
        (thread,) = process.findall("thread")
        assert thread.get("tid") == process.get("pid") and count(thread) == count(process)
        (work,) = symbols(root, thread.find(f"module[@name='{program}']"), "work")
        details = root.find(f"detailtable/symboldetails[@id='{work.get('idref')}']")
        own = details[int(work.get("detaillo")):int(work.get("detailhi")) + 1]
        assert sum(map(count, own)) == count(work)
        totals.update({classes[c.get("class")]: int(c.text) for c in work.findall("count")})
    for (event, cpu), total in totals.items():
        text = shell.run("opreport", "-lnx", "-m", "tgid", f"event:{event}", f"cpu:{cpu}",
                         f"image:{program}").stdout
        assert re.search(rf"^{total} .* work$", text, re.MULTILINE)
    root = xml_report(shell, "-m", "all", "event:cpu-clock")
    assert root.find("classes") is None and root.find("process") is None


def test_names_stay_text(shell, workloads):
    odd = "<a b=\"c\">&amp;']]>\x01\udcff\uffff\u00e9"
    shown = "<a b=\"c\">&amp;']]>\ufffd\ufffd\ufffd\u00e9"
    program = shell.directory / odd
    shutil.copy(workloads.native("call_shares.c"), program)
    shell.run("objcopy", f"--redefine-sym=work={odd.replace('=', '')}", program)
    shell.run("operf", program)
    root = xml_report(shell, "-c", "-g", "-e", odd + "x")
    assert str(shell.directory / shown) in [b.get("name") for b in root.findall("binary")]
    assert shown.replace("=", "") in names(root).values()
    assert shown in root.get("title") and root.find("options").get("excludesymbols") == shown + "x"

    program.unlink()
    result = shell.run("opreport", "-X", "-d", "-x")
    assert "no bytes for" in result.stderr and "<bytes " not in result.stdout


def test_generated_code_has_bytes(shell, workloads, any_jdk):
    shell.run("operf", any_jdk.java, "-XX:CompileCommand=dontinline,hot.HotLine::crunch",
              "-cp", workloads.java("hot/HotLine.java", any_jdk), "hot.HotLine")
    root = xml_report(shell, "-d", "-g")
    hottest = max(root.iter("symbol"), key=count).get("idref")
    assert names(root)[hottest] == "long hot.HotLine.crunch(long)"
    start = int(root.find(f"symboltable/symboldata[@id='{hottest}']").get("startingaddr"), 16)
    size = len(bytes.fromhex(root.find(f"bytestable/bytes[@id='{hottest}']").text))
    for detail in root.find(f"detailtable/symboldetails[@id='{hottest}']"):
        assert 0 <= int(detail.get("vmaoffset"), 16) - start < size
