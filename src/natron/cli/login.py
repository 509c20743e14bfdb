"""`natron login`: get a token from a master's API, and keep it for the other commands."""

from __future__ import annotations

from natron.cli import connection
from natron.cli.common import Parser
from natron.fleet.transports import Api


def main(words: list[str]) -> int:
    parser = Parser("login", "[OPTION...] [URL]", one_host=False)
    parser.add_argument("url", nargs="?", metavar="URL", help="as in https://master:8000 (default: the last one)")
    trust = parser.add_mutually_exclusive_group().add_argument
    trust("--fingerprint", metavar="SHA256", help="trust the CA that has this one; the API logs it at its start")
    trust("--ca", metavar="FILE", help="trust this CA, in place of the system's")
    connection.add_credentials(parser)
    args = parser.parse_args(words)
    last = connection.kept(connection.API_LOGIN) or {}
    if not (url := args.url or last.get("url")):
        parser.error("name the API's address, as in `natron login https://master.example.com:8000`")
    api = Api(url, authority=last["authority"] if url.rstrip("/") == last.get("url") else "")
    connection.trusting(api, args.ca, args.fingerprint)
    name, password = connection.credentials(args)
    api.log_in(args.eauth or "", name, password)
    connection.keep(api)
    print(f"Logged in to {api.url} as {name}.")
    return 0
