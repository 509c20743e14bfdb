"""Check a certificate. It needs `natron[crypto]`."""

from __future__ import annotations

from datetime import timedelta

from natron.drivers.pki import bundles, pem
from natron.drivers.pki.values import now, shown_time
from natron.errors import Error
from natron.host import Host
from natron.plan import Missing, Note, Plan

__all__ = ["valid_certificate"]


def valid_certificate(
    host: Host,
    name: str,
    *,
    weeks: float = 0,
    days: float = 0,
    hours: float = 0,
    minutes: float = 0,
    seconds: float = 0,
) -> Plan:
    """Fail unless a certificate is valid now, and for so long from now.

    Example: {name: /etc/pki/www.crt, weeks: 2}
    """
    try:
        certificate = bundles.certificate(host, name)
    except pem.Absent:
        yield Missing(name, is_path=True)
        return
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if start > now():
        raise Error(f"the certificate is not valid until {shown_time(start)}")
    if end < now() + timedelta(weeks=weeks, days=days, hours=hours, minutes=minutes, seconds=seconds):
        raise Error(f"the certificate {'expired' if end < now() else 'expires too soon,'} at {shown_time(end)}")
    yield Note(f"The certificate is valid until {shown_time(end)}")
