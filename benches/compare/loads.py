"""Ways to load a proxy. Each checks the answers, and returns how many it got."""

import re
from collections.abc import Callable
from pathlib import Path

from rig import output_of
from traffic import Request

Load = Callable[[int], int]

SCRIPT = """
local lines, at = {}, 0
init = function()
    for line in io.lines("requests") do table.insert(lines, (line:gsub("\\t", "\\r\\n"))) end
end
request = function() at = at + 1; return lines[at % #lines + 1] end
"""


def count(pattern: str, report: str) -> int:
    found = re.search(pattern, report)
    return int(found[1]) if found else 0


def http1(requests: list[Request], refused: bool, scheme: str, connection: str, clients: int) -> Load:
    Path("requests.lua").write_text(SCRIPT)
    Path("requests").write_text(
        "".join(
            f"GET {each.path} HTTP/1.1\tHost: {each.host}\tUser-Agent: {each.agent}\tAccept: */*\t"
            f"X-Forwarded-For: {each.address}\tConnection: {connection}\t\t\n"
            for each in requests
        )
    )

    def load(port: int) -> int:
        report = output_of("wrk", "-t1", f"-c{clients}", "-d1s", "-s", "requests.lua", f"{scheme}://127.0.0.1:{port}")
        answers, refusals = count(r"(\d+) requests in", report), count(r"3xx responses: (\d+)", report)
        # A limit lets a few through.
        if (refusals < answers * 0.99 if refused else refusals > 0) or "Socket errors" in report:
            raise SystemExit(f"wrong answers:\n{report}")
        return answers

    return load


def h2load(port: int, requests: int, protocol: str, *options: str) -> int:
    report = output_of("h2load", f"-n{requests}", *options, "-HUser-Agent: Mozilla/5.0", f"https://127.0.0.1:{port}/a")
    if count(r"(\d+) 2xx", report) != requests or f"protocol: {protocol}" not in report:
        raise SystemExit(f"wrong answers:\n{report}")
    return requests


def http2(port: int, clients: int = 8, streams: int = 8) -> int:
    return h2load(port, 30_000, "h2", f"-c{clients}", f"-m{streams}")


def handshakes(port: int) -> int:
    """Unlike wrk, h2load resumes no session, so every server does the same work."""
    return h2load(port, 800, "http/1.1", "-c800", "--h1")


def download(port: int) -> int:
    output_of("curl", "--fail", "--output", "/dev/null", f"http://127.0.0.1:{port}/large")
    return 1


def upload(port: int) -> int:
    output_of("curl", "--fail", "--upload-file", "large", f"http://127.0.0.1:{port}/large-copy")
    return 1
