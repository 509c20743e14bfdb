"""salt.exceptions. Each is an Error, so that its message reaches the operator without a traceback."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.errors import Error
from natron.util.data import Data


class SaltException(Error):
    def __init__(self, message: Data = "", *more: Data, **details: Data) -> None:
        super().__init__(str(message))
        self.strerror = self.message


class CommandExecutionError(SaltException):
    def __init__(self, message: Data = "", info: Data = None) -> None:
        super().__init__(f"{message}: {info}" if info else message)
        self.error = self.strerror_without_changes = str(message)
        self.info = info or {}


class SaltInvocationError(SaltException, TypeError):
    pass


_PLAIN = """CommandNotFoundError MinionError SaltRenderError SaltConfigurationError SaltClientError SaltMasterError
    SaltRunnerError SaltCacheError PkgParseError LoaderError FileLockError TimeoutError SaltReqTimeoutError
    AuthenticationError AuthorizationError CheckError InvalidConfigError NotImplemented SaltSystemExit TemplateError"""

MEMBERS: dict[str, Data] = {
    **{each.__name__: each for each in (SaltException, CommandExecutionError, SaltInvocationError)},
    **{name: type(name, (SaltException,), {}) for name in _PLAIN.split()},
    "get_error_message": lambda error: error.args[0] if error.args else "",
    "ArgumentValueError": type("ArgumentValueError", (CommandExecutionError,), {}),
}


def call_as_salt(function: Callable[..., Any], /, *args: Data, **keywords: Data) -> Data:
    """Call one of our functions, and fail with the exception that modules expect from Salt's."""
    try:
        return function(*args, **{key: value for key, value in keywords.items() if not key.startswith("__pub_")})
    except SaltException:
        raise
    except Error as error:
        failure = CommandExecutionError(error.message)
        failure.hint, failure.where = error.hint, error.where
        raise failure from None
