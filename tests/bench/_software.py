"""Programs that others wrote, each with a few seconds of work. Servers listen on loopback only."""
import os
import pwd
import shutil
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Sequence

from harness.jdk import default_jdk
from harness.paths import CACHE, SOURCE, Unavailable, need_program
from harness.runtimes import find_node
from harness.shell import Shell, Word

SECONDS = 5
HOST = "127.0.0.1"


@dataclass
class Job:
    command: Sequence[Word]  # what is profiled
    # For a server: what it prints once it listens, and the clients, which are not profiled.
    ready: str = ""
    clients: Sequence[Sequence[Word]] = field(default_factory=list)


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def _need_path(path: str, package: str) -> Path:
    if not os.path.exists(path):
        raise Unavailable(f"there is no {path} (package {package})")
    return Path(path)


def _wrk(port: int, path: str) -> list[Word]:
    return [need_program("wrk", "wrk"), "-t1", "-c8", f"-d{SECONDS}", f"http://{HOST}:{port}{path}"]


def _repeated(times: int, *command: Word) -> list[Word]:
    return ["sh", "-ec", f'for _ in $(seq {times}); do "$@" >/dev/null; done', "sh", *command]


def tomcat(_shell: Shell, directory: Path) -> Job:
    home = _need_path("/usr/share/tomcat10/bin", "tomcat10-common").parent
    port = _free_port()
    root = directory / "webapps" / "ROOT"
    root.mkdir(parents=True)
    (root / "page.jsp").write_text(
        '<% for (int i = 0; i < 100; i++) { %><p><%= String.format("%x", i) %></p><% } %>')
    (directory / "conf").mkdir()
    (directory / "conf" / "web.xml").write_text(
        "<web-app><servlet><servlet-name>jsp</servlet-name>"
        "<servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class></servlet>"
        "<servlet-mapping><servlet-name>jsp</servlet-name><url-pattern>*.jsp</url-pattern>"
        "</servlet-mapping></web-app>")
    (directory / "conf" / "server.xml").write_text(
        f'<Server port="-1"><Service name="s"><Connector address="{HOST}" port="{port}"/>'
        '<Engine name="e" defaultHost="h"><Host name="h" appBase="webapps"/></Engine>'
        "</Service></Server>")
    (root / "META-INF").mkdir()
    (root / "META-INF" / "context.xml").write_text(
        '<Context><JarScanner scanClassPath="false"/></Context>')
    # The map of its code is for perf.
    return Job([default_jdk().java, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                "-cp", f"{home}/bin/*:{home}/lib/*:/usr/share/java/eclipse-jdt-core.jar",
                f"-Dcatalina.home={directory}", "org.apache.catalina.startup.Bootstrap"],
               "Server startup in", [_wrk(port, "/page.jsp")] * 2)


def postgresql(shell: Shell, directory: Path) -> Job:
    found = [*Path("/usr/lib/postgresql").glob("*/bin/postgres"),
             *CACHE.glob("postgresql/bin/postgres")]
    if not found:
        raise Unavailable(f"no PostgreSQL in /usr/lib/postgresql or {CACHE}")
    programs = found[0].parent
    user: list[Word] = []
    if os.geteuid() == 0:  # which it refuses
        nobody = pwd.getpwnam("nobody")
        shutil.chown(directory, nobody.pw_uid)
        user = [need_program("setpriv", "util-linux"), f"--reuid={nobody.pw_uid}",
                f"--regid={nobody.pw_gid}", "--clear-groups"]
    data = directory / "data"
    shell.run(*user, programs / "initdb", "--no-sync", "-U", "bench", data)
    pgbench: list[Word] = [programs / "pgbench", "-h", directory, "-U", "bench"]
    return Job([*user, programs / "postgres", "-D", data, "-h", "", "-k", directory, "-F"],
               "ready to accept connections",
               [[*pgbench, "-i", "postgres"], [*pgbench, "-c4", "-T", SECONDS, "postgres"]])


def redis(_shell: Shell, directory: Path) -> Job:
    # Debian's redis-server package adds only this link and a service.
    server = directory / "redis-server"
    server.symlink_to(need_program("redis-check-rdb", "redis-tools"))
    port = _free_port()
    return Job([server, "--bind", HOST, "--port", port, "--save", "", "--dir", directory],
               "Ready to accept connections",
               [["redis-benchmark", "-h", HOST, "-p", port, "-q", "-P", 16, "-n", 200000,
                 "-r", 50000, "-t", "set,get,incr,lpush,sadd,hset,zadd,lrange_100"]])


def node(_shell: Shell, directory: Path) -> Job:
    port = _free_port()
    (directory / "server.js").write_text(f"""
        const crypto = require("crypto"), zlib = require("zlib");
        process.on("SIGTERM", () => process.exit());
        require("http").createServer((request, response) => {{
            const page = JSON.stringify([request.headers, new URL(request.url, "http://h")]);
            response.setHeader("ETag", crypto.createHash("sha512").update(page).digest("hex"));
            response.end(zlib.gzipSync(page.replace(/[a-z]+/g, word => word.toUpperCase())));
        }}).listen({port}, "{HOST}", () => console.log("listening"));""")
    return Job([find_node(), "--perf-basic-prof", "server.js"], "listening", [_wrk(port, "/?a=1")])


def gofmt(shell: Shell, _directory: Path) -> Job:
    root = Path(shell.run(need_program("go", "golang-go"), "env", "GOROOT").stdout.strip())
    return Job(_repeated(2, root / "bin" / "gofmt", "-l", root / "src/net", root / "src/runtime"))


def esbuild(_shell: Shell, _directory: Path) -> Job:
    script = _need_path(f"{SOURCE}/node_modules/typescript/lib/typescript.js", "typescript, of npm")
    return Job(_repeated(3, need_program("esbuild", "esbuild"), "--minify", script))


def ripgrep(_shell: Shell, _directory: Path) -> Job:
    return Job(_repeated(6, need_program("rg", "ripgrep"), "-j2", "-ic", r"\w+_t\s+\w+\(",
                         "/usr/include"))


def rustc(_shell: Shell, directory: Path) -> Job:
    """Unlike Debian's ripgrep, this Rust program has symbols."""
    (directory / "types.rs").write_text("".join(
        f"#[derive(Clone, Debug, Hash, PartialEq, PartialOrd)] pub struct S{i}(u8, Vec<S{i // 2}>);"
        for i in range(400)))
    return Job([_need_path("/usr/bin/rustc", "rustc"), "--crate-type=lib", "--emit=metadata",
                "types.rs"])


def c_build(_shell: Shell, directory: Path) -> Job:
    sources = sorted(SOURCE.glob("libop/base/*.c"))
    (directory / "Makefile").write_text(
        f"VPATH = {SOURCE}/libop/base\nCFLAGS = -O2 -g -fPIC -D_GNU_SOURCE -I{SOURCE}\n"
        "CPPFLAGS = -DOP_BINDIR=0 -DOP_LIBDIR=0\n"
        f"base.so: {' '.join(source.stem + '.o' for source in sources)}\n\tgcc -shared -o $@ $^\n")
    return Job([need_program("make", "make"), "-s", "-j4", f"CC={need_program('gcc', 'gcc')}"])


def openssl(_shell: Shell, _directory: Path) -> Job:
    return Job([need_program("openssl", "openssl"), "speed", "-seconds", 1, "-bytes", 4096,
                "sha512", "aes-128-cbc", "rsa2048", "ecdhp256", "ecdhx25519"])


JOBS: list[Callable[[Shell, Path], Job]] = [tomcat, postgresql, redis, node, gofmt, esbuild,
                                            ripgrep, rustc, c_build, openssl]
