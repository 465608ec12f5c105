"""Rows for feeds with less usual values and layouts. Each function makes all but a row's id."""

import json
from collections.abc import Callable
from random import Random

Row = Callable[[Random], str]
NAMES = ["Alder", "Birch & Elm", "Cedar Cycles", "Fir Tree", "Hazel", "Larch Books", "Oak", "Rowan and Sons", "Yew"]


def day(rng: Random, form: str = "{y}-{m:02}-{d:02}") -> str:
    return form.format(y=rng.randint(1990, 2030), m=rng.randint(1, 12), d=rng.randint(1, 28))


def clock(rng: Random) -> str:
    return f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"


def amount(rng: Random) -> str:
    return f"{rng.lognormvariate(3, 2) % 1e7:.2f}"


def order(rng: Random) -> list[str]:
    return [rng.choice(NAMES), day(rng), amount(rng), str(rng.randrange(10 ** rng.randint(1, 6)))]


def joined(delimiter: str) -> Row:
    return lambda rng: delimiter.join(order(rng))


def mixed(rng: Random) -> str:
    token = "-".join(f"{rng.getrandbits(4 * digits):0{digits}x}" for digits in (8, 4, 4, 4, 12))
    stamp = f"{day(rng)}T{clock(rng)}.{rng.randrange(1000):03}"
    return f"{token},{rng.choice(('true', 'false'))},{stamp},{rng.random()!r},{rng.choice(NAMES)}"


def sparse(rng: Random) -> str:
    return ",".join(value if rng.random() < 0.15 else "" for _ in range(10) for value in order(rng))


def short(rng: Random) -> str:
    return str(rng.randrange(10))


def long(rng: Random) -> str:
    return " ".join(rng.choices(NAMES, k=rng.randint(1_000, 20_000)))


def dressed_numbers(rng: Random) -> str:
    return f'{amount(rng):>12},"{amount(rng)}",{rng.randrange(10**6):010},{rng.randint(-999, 999):+}'


def epochs(rng: Random) -> str:
    return f"{rng.randint(10**9, 2 * 10**9)},{rng.randint(10**12, 2 * 10**12)},{amount(rng)}"


def us_dates(rng: Random) -> str:
    return f"{day(rng, '{m}/{d}/{y}')},{day(rng, '{m:02}/{d:02}/{y}')},{amount(rng)}"


def zones(rng: Random) -> str:
    offset = rng.choice(("Z", "+01:00", "-05:00", "+05:30", "-08:00"))
    return f"{day(rng)}T{clock(rng)}{offset},{day(rng)} {clock(rng)}.{rng.randrange(10**6):06}+00:00,{amount(rng)}"


def wide_decimals(rng: Random) -> str:
    return f"{rng.randrange(10**38)},{rng.randrange(10**28)}.{rng.randrange(10**10):010}"


def document(rng: Random) -> dict[str, object]:
    lines = [{"sku": rng.randrange(10**5), "price": float(amount(rng))} for _ in range(rng.randint(1, 4))]
    return {"customer": {"name": rng.choice(NAMES), "vip": rng.random() < 0.1}, "lines": lines}


def variant(rng: Random) -> str:
    return '"{}"'.format(json.dumps(document(rng)).replace('"', '""'))


def fixed_width(rng: Random) -> str:
    name, placed, total, count = order(rng)
    return f"{name:<20}{placed}{total:>12}{count:>8}"


def reordered_json(rng: Random) -> str:
    name, placed, total, count = order(rng)
    members = [f'"name":"{name}"', f'"placed":"{placed}"', f'"total":{total}', f'"quantity":{count}']
    return ",".join(rng.sample(members, len(members))) + "}"


def nested_json(rng: Random) -> str:
    return json.dumps({"body": document(rng)})[1:]
