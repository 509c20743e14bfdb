"""Filters that choose at random. With a seed, they make the choice that Salt makes."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from typing import Any

from natron.render.filters.digests import base64_encode, digest
from natron.util.data import Data


def random_sample(value: Iterable[Data], size: int, seed: Data = None) -> list[Data]:
    if seed is None:
        return random.SystemRandom().sample(list(value), size)
    return random.Random(digest(seed, "sha512")).sample(list(value), size)


def random_shuffle(value: Iterable[Data], seed: Data = None) -> list[Data]:
    items = list(value)
    return random_sample(items, len(items), seed)


def random_hash(size: int = 9999999999, hash_type: str | None = None) -> str:
    return digest(random.SystemRandom().randint(0, int(size)), hash_type or "md5")


def random_str(size: int = 32) -> str:
    return base64_encode(random.SystemRandom().randbytes(size))[:size]


def gen_mac(prefix: str = "AC:DE:48") -> str:
    return f"{prefix}:{random.SystemRandom().randbytes(3).hex(':').upper()}"


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (random_sample, random_shuffle, random_hash, random_str, gen_mac)},
    "rand_str": random_hash,
}
