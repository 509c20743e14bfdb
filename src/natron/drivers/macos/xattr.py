"""Extended attributes, through macOS's `xattr`. Values travel in hexadecimal, which keeps every byte."""

from __future__ import annotations

from natron.drivers.words import operand
from natron.errors import Error
from natron.host import Host


def names(host: Host, path: str) -> list[str]:
    return host.run(["xattr", operand(path)], harmless=True).stdout.splitlines()


def value(host: Host, path: str, name: str) -> bytes:
    return bytes.fromhex(host.run(["xattr", "-px", operand(name), operand(path)], harmless=True).stdout)


def write(host: Host, path: str, name: str, data: bytes) -> None:
    host.run(["xattr", "-wx", operand(name), data.hex(), operand(path)], label=f"xattr -w {name}")


def delete(host: Host, path: str, name: str) -> None:
    host.run(["xattr", "-d", operand(name), operand(path)])


def as_bytes(text: str, is_hex: bool) -> bytes:
    try:
        return bytes.fromhex(text) if is_hex else text.encode(errors="surrogateescape")
    except ValueError:
        raise Error(f"{text} is not pairs of hexadecimal digits") from None
