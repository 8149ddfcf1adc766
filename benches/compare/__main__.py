"""Times robotgate beside its peers. Usage: python3 benches/compare BINARY [PART OF A CASE'S NAME...]"""

import sys
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import commands
import contenders
import history
import proxying
from rig import OTHER_CORE, output_of, seconds_and_megabytes, serving, unused_port

CERTIFICATE = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -keyout key.pem -out cert.pem"


def report(name: str, unit: str, figures: dict[str, float], remark: str = "") -> None:
    ours = figures.pop("robotgate")
    peers = "".join(f"  {peer} {cost:.1f} ({cost / ours:.2f}x)" for peer, cost in figures.items())
    print(f"{name:<32}{ours:>9.1f} {unit}{remark}{peers}", flush=True)


def report_command(name: str, entrants: dict[str, str]) -> None:
    rounds = [{entrant: seconds_and_megabytes(command) for entrant, command in entrants.items()} for _ in range(3)]
    times = {entrant: median(spent[entrant][0] for spent in rounds) * 1e3 for entrant in entrants}
    report(name, "ms", times, f" in {max(spent['robotgate'][1] for spent in rounds):.0f} MB")


def main(binary: str, parts: list[str]) -> None:
    def wanted(name: str) -> bool:
        return not parts or any(part in name for part in parts)

    print("robotgate's cost, then each peer's. Above 1x, robotgate is the faster.")
    output_of("openssl", *CERTIFICATE.split())
    Path("large").write_bytes(bytes(100_000_000))
    origin = unused_port()
    with serving(contenders.origin(origin), origin, OTHER_CORE):
        for case in proxying.CASES:
            if wanted(case.name):
                report(case.name, "µs", proxying.microseconds_each(case, binary, origin))
        for size, setup in proxying.SIZES.items():
            if wanted("start and reload"):
                starts, reloads = proxying.milliseconds_to_load(setup, binary, origin)
                report(f"start, {size}", "ms", starts)
                report(f"reload, {size}", "ms", reloads)
        if wanted("90 days of history"):
            for name, milliseconds in history.milliseconds_to_open(binary, origin).items():
                report(f"90 days, {name}", "ms", {"robotgate": milliseconds})
    for name, entrants in commands.cases(binary):
        if wanted(name):
            report_command(name, entrants)


if __name__ == "__main__":
    robotgate = str(Path(sys.argv[1]).resolve())
    with TemporaryDirectory() as folder, chdir(folder):
        main(robotgate, sys.argv[2:])
