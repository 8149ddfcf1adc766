"""A made-up site: its rules, and the requests of people and crawlers."""

import random
from dataclasses import dataclass
from ipaddress import IPv4Address

TRAINERS = ["GPTBot", "ClaudeBot", "CCBot", "Bytespider", "Amazonbot"]
BROWSER = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0 Safari/537.36"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
FIRST_CRAWLER = IPv4Address("66.0.0.0")


@dataclass(frozen=True)
class Request:
    host: str
    path: str
    agent: str
    address: str


def slug(rng: random.Random) -> str:
    return "".join(rng.choices("abcdefghiklmnoprstuvw", k=rng.randint(4, 9)))


def closed_patterns(count: int) -> list[str]:
    rng = random.Random(1)
    shapes = ["/{}/{}-"] * 10 + ["/{}/{}/"] * 6 + ["/{}*?{}="] * 3 + ["/*/{}/{}-"]
    return [rng.choice(shapes).format(slug(rng), slug(rng)) for _ in range(count)]


def robots_txt(patterns: list[str]) -> str:
    trainers = "".join(f"User-agent: {name}\n" for name in TRAINERS)
    return f"{trainers}Disallow: /\n\nUser-agent: *\n" + "".join(f"Disallow: {pattern}\n" for pattern in patterns)


def crawler_prefixes(count: int) -> list[str]:
    """With gaps between them, so that nobody can merge them."""
    return [f"{FIRST_CRAWLER + 64 * n}/27" for n in range(count)]


def requests(who: str, patterns: list[str], hosts: int = 1, prefixes: int = 300) -> list[Request]:
    """`who` is `people`, `crawl` (Googlebot on open paths) or `refused`."""
    rng = random.Random(2)

    def one() -> Request:
        host = f"h{rng.randrange(hosts)}.example"
        page = "/" + "/".join(slug(rng) for _ in range(rng.randint(2, 4))) + ".html"
        stranger = f"198.51.100.{rng.randrange(256)}"
        google = str(FIRST_CRAWLER + 64 * rng.randrange(prefixes) + 1)
        if who == "people":
            return Request(host, page, BROWSER.format(rng.randint(120, 150)), stranger)
        if who == "crawl":
            return Request(host, page, GOOGLEBOT, google)
        if rng.random() < 0.3:
            return Request(host, page, f"Mozilla/5.0 (compatible; {rng.choice(TRAINERS)}/1.0)", stranger)
        closed = rng.choice(patterns).replace("*", slug(rng)) + slug(rng)
        return Request(host, closed, GOOGLEBOT, rng.choice([google, stranger]))

    return [one() for _ in range(30_000)]
