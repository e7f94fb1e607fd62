"""Puts load on a daemon, and reads what it cost."""

import json
import mmap
import os
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from harness import PROGRAM, Daemon


@dataclass
class Cost:
    cpu: float  # Seconds, of all threads, user and system.
    wall: float
    peak_mib: float = 0
    learner: float = 0  # CPU-seconds of that thread.
    busiest: float = 0  # Of whichever thread took most.


def generate(path, count, form, *flags):
    """Criteo-like traffic at a CTR of 0.5%."""
    command = [PROGRAM, "generate", "--shape", "criteo", "--ctr", 0.005, "--count", count]
    with open(path, "wb") as out:
        subprocess.run([*map(str, [*command, "--format", form, *flags])], stdout=out, check=True)
    return path


@contextmanager
def bare_server():
    """One that gives every request the same reply."""
    with subprocess.Popen(
        [Path(PROGRAM).parent / "tests/bare_server"], stdout=subprocess.PIPE
    ) as it:
        try:
            yield SimpleNamespace(pid=it.pid, port=int(it.stdout.readline()))
        finally:
            it.kill()


def cpu_seconds(pid):
    return time.clock_gettime((~pid << 3) | 2)  # As clock_getcpuclockid(3) makes it.


def thread_seconds(pid):
    """Each thread's name and CPU-seconds."""
    return [
        ((one / "comm").read_text().strip(), int((one / "schedstat").read_text().split()[0]) / 1e9)
        for one in Path(f"/proc/{pid}/task").iterdir()
    ]


def memory_mib(pid, key="VmHWM"):
    return int(re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def use_memory_once(size=1 << 30):
    """A virtual machine may give idle memory back to its host, and the next to use it pays for its
    return. Without this, that is always the first program of a round, and the others inherit it."""
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(size // mmap.PAGESIZE)


def program_cost(command):
    use_memory_once()
    start = time.monotonic()
    process = subprocess.Popen(
        [*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


def stream(daemon, path, connections=1):
    """Sends the file, a part on each connection, and waits until it has been learned."""

    def send_part(begin, end):
        with daemon.connect() as connection, open(path, "rb") as file:
            for at in range(file.seek(begin), end, 1 << 17):  # As `cat` does it.
                connection.sendall(file.read(min(1 << 17, end - at)))
            connection.shutdown(socket.SHUT_WR)
            assert "ack" in json.loads(connection.makefile().readline())

    size, cuts = path.stat().st_size, [0]
    with open(path, "rb") as file:
        for part in range(1, connections):
            cuts.append(file.seek(size * part // connections) + len(file.readline()))
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(send_part, cuts, [*cuts[1:], size]))


def ingest_cost(path, *flags, connections=1, program=None):
    """Of a new daemon, from its start until it has learned the file. `program` is another build."""
    # A build that does not offer `none` saves nothing unless it is given a directory.
    offers_none = b"DIR|none" in subprocess.check_output([program or PROGRAM, "serve", "-h"])
    env = None if offers_none else {"CLICKODDS_DATA_DIR": ""}
    with Daemon(*flags, program=program, env=env) as daemon:
        use_memory_once()
        start = time.monotonic()
        stream(daemon, path, connections)
        pid = daemon.process.pid
        wall, threads = time.monotonic() - start, thread_seconds(pid)
        busiest = max(seconds for _, seconds in threads)
        cost = Cost(cpu_seconds(pid), wall, memory_mib(pid), dict(threads)["learner"], busiest)
        assert daemon.stats()["guard"]["dropped"] == 0
        daemon.kill()
    return cost


def requests_per_cpu_second(pid, port, path, bodies, folder, seconds=5):
    """With wrk on 32 kept-alive connections, taking the bodies in turn."""
    (folder / "bodies").write_text("".join(json.dumps(b, separators=",:") + "\n" for b in bodies))
    (folder / "wrk.lua").write_text(f"""
        local all, turn = {{}}, 0
        function init()
          for body in io.lines("{folder}/bodies") do
            all[#all + 1] = wrk.format("POST", "{path}", nil, body)
          end
        end
        function request()
          turn = turn % #all + 1
          return all[turn]
        end""")
    before = cpu_seconds(pid)
    command = ["wrk", "-t1", "-c32", f"-d{seconds}s", "-s", folder / "wrk.lua"]
    report = subprocess.check_output([*command, f"http://127.0.0.1:{port}"], text=True)
    assert "Non-2xx" not in report, report
    return int(re.search(r"(\d+) requests in", report)[1]) / (cpu_seconds(pid) - before)
