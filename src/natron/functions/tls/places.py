"""Where a CA keeps its files."""

from __future__ import annotations

import os
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host


class Ca(NamedTuple):
    name: str
    folder: str
    stem: str  # its certificate and key, without their suffixes

    @classmethod
    def at(cls, host: Host, name: str, cacert_path: str | None, filename: str | None = None) -> Ca:
        folder = os.path.join(cert_base_path(host, cacert_path), name)
        return cls(name, folder, os.path.join(folder, file_name(filename or f"{name}_ca_cert")))

    def issued(self, filename: str, folder: str | None = None) -> str:
        """Return the stem of a certificate's files."""
        return os.path.join(folder or os.path.join(self.folder, "certs"), file_name(filename))


def file_name(name: str) -> str:
    if os.path.basename(name) != name:
        raise Error(f"{name} cannot be the name of a file", hint="give a file name of its own, such as cert_filename")
    return name


def _chosen(host: Host) -> list[str]:
    return []


def cert_base_path(host: Host, cacert_path: str | None = None) -> str:
    """Return the folder of all CAs: the given one, that of `tls.set_ca_path`, or the option `ca.cert_base_path`."""
    found = cacert_path or "".join(host.once(_chosen)[-1:]) or host.functions["config.option"]("ca.cert_base_path")
    if not found:
        raise Error("no folder for CAs is known", hint="give cacert_path, or set the option ca.cert_base_path")
    return os.path.abspath(found)


def set_ca_path(host: Host, cacert_path: str) -> str:
    """Choose the folder of all CAs for the rest of this run.

    Example: /etc/pki
    """
    host.once(_chosen).append(cacert_path)
    return cert_base_path(host)


def ca_exists(host: Host, ca_name: str, cacert_path: str | None = None, ca_filename: str | None = None) -> bool:
    """Tell whether a CA has its certificate.

    Example: site
    """
    return host.files.is_file(f"{Ca.at(host, ca_name, cacert_path, ca_filename).stem}.crt")


def get_ca(host: Host, ca_name: str, as_text: bool = False, cacert_path: str | None = None) -> str:
    """Return the path or the text of a CA's certificate.

    Example: site
    """
    return _path_or_text(host, f"{Ca.at(host, ca_name, cacert_path).stem}.crt", as_text)


def get_ca_signed_cert(
    host: Host,
    ca_name: str,
    CN: str = "localhost",
    as_text: bool = False,
    cacert_path: str | None = None,
    cert_filename: str | None = None,
) -> str:
    """Return the path or the text of a certificate that a CA has issued.

    Example: site www.example.com
    """
    return _path_or_text(host, f"{Ca.at(host, ca_name, cacert_path).issued(cert_filename or CN)}.crt", as_text)


def get_ca_signed_key(
    host: Host,
    ca_name: str,
    CN: str = "localhost",
    as_text: bool = False,
    cacert_path: str | None = None,
    key_filename: str | None = None,
) -> str:
    """Return the path or the text of the key of a certificate that a CA has issued.

    Example: site www.example.com
    """
    return _path_or_text(host, f"{Ca.at(host, ca_name, cacert_path).issued(key_filename or CN)}.key", as_text)


def _path_or_text(host: Host, path: str, as_text: bool) -> str:
    if (text := host.files.text(path)) is None:
        raise Error(f"{path} does not exist")
    host.secrets.learn(text)
    return text if as_text else path
