"""Starts programs on loopback, and measures what they spend."""

import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

MEASURED_CORE = "0"
OTHER_CORE = "1"


@dataclass
class Server:
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        """Counts its threads and its worker processes."""
        workers = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        threads = [task for pid in [self.pid, *workers] for task in Path(f"/proc/{pid}/task").iterdir()]
        return sum(int((task / "schedstat").read_text().split()[0]) for task in threads) / 1e9


def unused_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command: Sequence[str], port: int, cores: str = MEASURED_CORE) -> Iterator[Server]:
    with open(f"{port}.out", "w") as out, open(f"{port}.err", "w") as err:
        process = subprocess.Popen(["taskset", "-c", cores, *command], stdout=out, stderr=err)
    try:
        deadline = time.monotonic() + 60
        while not listens(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{command[0]} did not start: {Path(f'{port}.err').read_text()}")
            time.sleep(0.001)
        yield Server(process.pid, port)
    finally:
        process.terminate()
        process.wait()
        Path(f"{port}.out").unlink()


def output_of(*command: str) -> str:
    return subprocess.run(["taskset", "-c", OTHER_CORE, *command], check=True, capture_output=True, text=True).stdout


def seconds_and_megabytes(command: str) -> tuple[float, float]:
    """A shell command's wall time and peak memory. Exit status 1 means findings, not failure."""
    began = time.monotonic()
    done = subprocess.run(f"/usr/bin/time -qf %M -o peak {command}", shell=True, capture_output=True)
    if done.returncode > 1:
        raise SystemExit(f"{command}: {done.stderr.decode()}")
    return time.monotonic() - began, int(Path("peak").read_text()) / 1024
