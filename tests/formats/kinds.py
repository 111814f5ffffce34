"""How each kind of file that version 1 wrote was made, and the commands that read it back."""
from pathlib import Path
from typing import NamedTuple

from harness.shell import Shell

DIRECTORY = Path(__file__).parent / "1"


class Kind(NamedTuple):
    script: str  # leaves what is to be kept in oprofile_data
    readers: list[str]


# What is read back must not depend on the debug packages that a machine has. So native stacks come
# from static programs, and the reports on a JVM hide its native code.
CC = "gcc -O2 -g -pthread -D_GNU_SOURCE -fno-optimize-sibling-calls -o app"
SHARES = f"{CC} -static ../workloads/call_shares.c"
JAVAC = "javac -g -d . ../examples/Shop.java"
JAVA = "java -XX:+UseSerialGC -XX:TieredStopAtLevel=1"
FLAT = "opreport -l --format=csv"
JAVA_LINES = f"{FLAT} -g 'lib-image:*.jo'"
JAVA_STACKS = "opexport --hide-native --focus=Shop"

KINDS = {
    "native": Kind(f"{SHARES}; operf -F 499 ./app",
                   ["opreport -l", "opexport", f"{FLAT} -d -g lib-image:app"]),
    "java": Kind(f"{JAVAC}; operf -F 199 {JAVA} Shop fixed",
                 [JAVA_LINES, JAVA_STACKS,
                  "opannotate -a -i 'long Shop.price(int)' | grep -c imul",
                  "rm oprofile_data/samples/current/*/*.jo", JAVA_LINES]),
    "waits": Kind(f"{JAVAC}; operf -F 49 --wall --alloc --lock {JAVA} Shop",
                  ["opreport --by=state --format=csv",
                   *(f"opreport --by=class --format=csv event:{event}"
                     for event in ("alloc", "lock")),
                   *(f"{JAVA_STACKS} event:{event}" for event in ("wall", "alloc", "lock"))]),
    "memory": Kind(f"{JAVAC}; operf -F 9 --no-jit-agent --memory=200 {JAVA} Shop fixed",
                   ["opreport --memory -d --format=csv"]),
    "daemon": Kind(f"{SHARES}; export OP_SESSION_DIR=$PWD/oprofile_data;"
                   "opcontrol --start --slice=1s --image=$PWD/app; ./app; ./app; ./app;"
                   "opcontrol --shutdown; cd oprofile_data; rm -f daemonrc samples/*.log",
                   [FLAT, "opexport", f"{FLAT} --from=+1s --to=+2s"]),
    "trace": Kind(f"{CC} -finstrument-functions ../workloads/known_calls.c;"
                  "operf --trace ./app 50 1",
                  ["opreport --calls -d --format=csv", "opreport -c --format=csv"]),
    "monitor": Kind(f"{CC} ../workloads/self_timed.c; operf --monitor ./app 3", [FLAT]),
    "merged": Kind(f"{SHARES}; operf -d a -F 199 ./app; operf -d b -F 99 ./app;"
                   "opsession merge -o oprofile_data --weights=1/3,2 a b", [FLAT, "opexport"]),
    "imported": Kind(f"{SHARES}; operf -d a -F 199 ./app; opexport --session-dir=a -o a.pb.gz;"
                     "opimport a.pb.gz", [f"{FLAT} -g", "opexport"]),
    "jprof-log": Kind(f"{JAVAC}; mkdir oprofile_data; {JAVA} -XX:CompileOnly=Shop::price"
                      " -agentpath:../bin/.libs/libjprof.so=dir=oprofile_data,code=no Shop fixed",
                      ["opsession dump oprofile_data/* | grep -e Shop -e pool-",
                       "opsession dump oprofile_data/* | wc -l"]),
    "opagent-log": Kind(f"{CC} ../workloads/opagent/toy_jit.c -I../opagent -L../bin/.libs"
                        " -lopagent; mkdir oprofile_data; JPROF_DIR=oprofile_data"
                        " TOY_SOURCE=program.toy LD_LIBRARY_PATH=../bin/.libs ./app reuse",
                        ["opsession dump oprofile_data/*"]),
    "daemonrc": Kind("opcontrol --session-dir=oprofile_data --event=cpu-clock,page-faults:100"
                     " --frequency=49 --callgraph=64 --separate=thread,cpu --image=/bin/sh"
                     " --no-vmlinux --ring-size=1M --group=root --memory=500 --wall=/bin/sh,tgid:7"
                     " --wall-interval=8ms --slice=5m --max-size=1G --max-age=2d --label=env=test"
                     " --push-interval=30s --push-tenant=test",
                     ["opcontrol --session-dir=oprofile_data --status | grep -v ^Session-dir",
                      "opcontrol --session-dir=oprofile_data --frequency=50",
                      "cat oprofile_data/daemonrc"]),
}


def unpack(shell: Shell, name: str) -> None:
    shell.run("tar", "--no-same-owner", "-xzf", DIRECTORY / f"{name}.tar.gz")


def read_back(shell: Shell, name: str) -> str:
    """Each command that reads an unpacked kind, followed by its output."""
    return "".join(f"$ {command}\n" + shell.run("sh", "-c", command, env={"TZ": "UTC"}).stdout
                   for command in KINDS[name].readers)
