"""Functions for trying out natron itself."""

from __future__ import annotations

import os
import sys
import time

import natron
from natron.errors import Error, as_error
from natron.host import Host
from natron.util.data import Data, as_list

__all__ = """
    arg arg_clean arg_repr arg_type assertion conf_test cross_test echo exception false fib get_opts kwarg outputter
    ping provider rand_sleep rand_str random_hash retcode sleep true try_ version versions versions_information
    versions_report
""".split()


def ping(host: Host) -> bool:
    """Return true, to show that the host answers."""
    return True


def true(host: Host) -> bool:
    """Return true."""
    return True


def false(host: Host) -> bool:
    """Return false."""
    return False


def echo(host: Host, text: Data) -> Data:
    """Return the argument.

    Example: hello
    """
    return text


def outputter(host: Host, data: Data) -> Data:
    """Return the argument, to try an outputter on it.

    Example: '{a: [1, 2]}'
    """
    return data


def arg(host: Host, *args: Data, **kwargs: Data) -> dict[str, Data]:
    """Return the arguments as they were understood.

    Example: 1 two key=value
    """
    return {"args": list(args), "kwargs": kwargs}


arg_clean = arg


def arg_repr(host: Host, *args: Data, **kwargs: Data) -> dict[str, str]:
    """Return the arguments as Python writes them."""
    return {"args": repr(args), "kwargs": repr(kwargs)}


def arg_type(host: Host, *args: Data, **kwargs: Data) -> dict[str, Data]:
    """Return the arguments' types."""
    keywords = {key: str(type(each)) for key, each in kwargs.items()}
    return {"args": [str(type(each)) for each in args], "kwargs": keywords}


def kwarg(host: Host, **kwargs: Data) -> dict[str, Data]:
    """Return the keyword arguments."""
    return kwargs


def cross_test(host: Host, func: str, args: Data = None) -> Data:
    """Call another function.

    Example: file.gid_to_group '[0]'
    """
    return host.functions[func](*as_list(args))


def assertion(host: Host, assertion: Data) -> None:
    """Fail unless the argument is true.

    Example: False
    """
    if not assertion:
        raise Error("the assertion is false")


def exception(host: Host, message: str = "Test Exception") -> None:
    """Fail with a message."""
    raise Error(message)


def retcode(host: Host, code: int = 42) -> bool:
    """Return true, with this exit status."""
    host.retcode = code
    return True


def sleep(host: Host, length: float) -> bool:
    """Wait for so many seconds.

    Example: 5
    """
    time.sleep(length)
    return True


def rand_sleep(host: Host, max: float = 60) -> bool:
    """Wait for a random number of seconds."""
    from random import uniform

    return sleep(host, uniform(0, max))


def random_hash(host: Host, size: int = 9_999_999_999, hash_type: str | None = None) -> str:
    """Return the hash of a random number below `size`."""
    import hashlib

    number = int.from_bytes(os.urandom(16), "big") % max(size, 1)
    return hashlib.new(hash_type or host.options.hash_type, str(number).encode()).hexdigest()


rand_str = random_hash


def try_(host: Host, module: str, return_try_exception: bool = False, **arguments: Data) -> Data:
    """Call a function, and return null if it fails.

    return_try_exception: Return the error's message instead.
    Example: file.read path=/etc/motd
    """
    try:
        return host.functions[module](**arguments)
    except Exception as exception:
        return as_error(exception).message if return_try_exception else None


def fib(host: Host, num: int) -> list[Data]:
    """Return a Fibonacci number and the seconds that it took.

    Example: 30
    """
    started, current, following = time.time(), 0, 1
    for _ in range(num):
        current, following = following, current + following
    return [current, time.time() - started]


def conf_test(host: Host) -> Data:
    """Return the option `test.foo`."""
    return host.options.get("test.foo", "unconfigured")


def get_opts(host: Host) -> dict[str, Data]:
    """Return the configuration."""
    return host.options


def provider(host: Host, module: str) -> str:
    """Return the name of what provides a module here, such as `aptpkg` for `pkg`.

    Example: pkg
    """
    if module in host.providers:
        return host.providers[module]
    if module == "pkg":
        from natron.drivers import packages

        return packages.provider_name(host)
    if module == "service":
        from natron.drivers import services

        return services.provider_name(host)
    return module if any(name.startswith(f"{module}.") for name in host.functions) else ""


def version(host: Host) -> str:
    """Return the version of Salt that natron stands in for."""
    return str(host.grains["saltversion"])


def versions_information(host: Host) -> dict[str, str]:
    """Return the versions of natron and of what it runs on."""
    import jinja2
    import yaml

    python = sys.version.split()[0]
    return {"natron": natron.__version__, "Python": python, "Jinja2": jinja2.__version__, "PyYAML": yaml.__version__}


def versions_report(host: Host) -> str:
    """Return the versions of natron and of what it runs on, as text."""
    return "\n".join(f"{name:>8}: {number}" for name, number in versions_information(host).items())


versions = versions_report
