"""Wall time and peak memory of `audit`, `check` and `lint`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import contenders
import traffic
from contenders import Setup

# Python's own parser has no wildcards, so it does less work than robotgate.
PYTHON_CHECK = """import json, sys, urllib.robotparser as r
p = r.RobotFileParser(); p.parse(open("robots.txt"))
for q in map(json.loads, sys.stdin): print(p.can_fetch(q["user_agent"], q["url"]))"""


def mixed_requests(rules: int) -> list[traffic.Request]:
    patterns = traffic.closed_patterns(rules)
    kinds = [traffic.requests(who, patterns)[:2500] for who in ["people", "people", "crawl", "refused"]]
    return [request for turn in zip(*kinds, strict=True) for request in turn]


def write_repeated(name: str, lines: list[str], total: int) -> None:
    with open(name, "w") as file:
        file.writelines(["".join(lines)] * (total // len(lines)))


def cases(binary: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Writes each case's files, and gives its name and commands."""
    given = "--config robotgate.yaml --robots robots.txt"
    contenders.robotgate(binary, Setup(), 1, 1)
    log = [
        f'{each.address} - - [01/Dec/2026:10:00:00 +0000] "GET {each.path} HTTP/1.1" 200 1000 "-" "{each.agent}"\n'
        for each in mixed_requests(50)
    ]
    for lines in [100_000, 1_000_000]:
        write_repeated("access.log", log, lines)
        goaccess = "goaccess access.log --log-format=COMBINED --no-global-config -o report.json"
        yield f"audit, {lines:,} lines", {"robotgate": f"{binary} audit {given} access.log", "GoAccess": goaccess}

    Path("check.py").write_text(PYTHON_CHECK)
    for rules in [50, 5000]:
        contenders.robotgate(binary, Setup(rules=rules), 1, 1)
        questions = [json.dumps({"url": each.path, "user_agent": each.agent}) + "\n" for each in mixed_requests(rules)]
        write_repeated("questions", questions, 10_000)
        ours, theirs = f"{binary} check {given} --stdin <questions", f"{sys.executable} check.py <questions"
        yield f"check, 10,000 URLs, {rules} rules", {"robotgate": ours, "Python": theirs}

    for rules in [5000, 50_000]:
        Path("robots.txt").write_text(traffic.robots_txt(traffic.closed_patterns(rules)))
        yield f"lint, {rules} rules", {"robotgate": f"{binary} lint --offline robots.txt"}
