"""Call PowerShell's cmdlets. Their arguments go as data on standard input, so none is run as code or shown."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping

from natron.errors import Error
from natron.host import Host
from natron.host.shell import POWERSHELL_FLAGS
from natron.util.data import Data

Call = tuple[str, Mapping[str, Data]]  # a cmdlet and its parameters
_MARK = "natron-reply:"
# For Windows PowerShell 5.1. Base64 keeps the console's code page out of it.
_SCRIPT = f"""
$ErrorActionPreference = 'Stop'; $ProgressPreference = $WarningPreference = 'SilentlyContinue'
$utf8 = [Text.Encoding]::UTF8
$request = $utf8.GetString([Convert]::FromBase64String([Console]::In.ReadToEnd())) | ConvertFrom-Json
try {{
    $objects = $null
    foreach ($call in $request.pipeline) {{
        $given = @{{}}
        foreach ($each in $call.parameters.PSObject.Properties) {{ $given[$each.Name] = $each.Value }}
        $objects = @(if ($null -eq $objects) {{ & $call.name @given }} else {{ $objects | & $call.name @given }})
    }}
    $reply = @{{ rows = @(foreach ($object in $objects) {{
        $row = @{{}}
        foreach ($field in $request.fields) {{
            $value = if ($field -eq '.') {{ $object }} else {{ $object.$field }}
            $row[$field] = @(foreach ($item in $value) {{ "$item" }}) -join ','
        }}
        $row
    }}) }}
}} catch {{
    $absent = $_.CategoryInfo.Category -eq 'ObjectNotFound' -and $_.CategoryInfo.Reason -ne 'CommandNotFoundException'
    $reply = @{{ error = "$_"; absent = $absent }}
}}
[Console]::Out.WriteLine('{_MARK}' + [Convert]::ToBase64String($utf8.GetBytes((ConvertTo-Json $reply -Depth 4))))
"""


def query(host: Host, fields: str, *pipeline: Call) -> list[dict[str, str]]:
    """Return these properties of each object, as text; `.` is the object itself. To find none is no error."""
    reply = _exchange(host, fields, pipeline, harmless=True)
    return [] if reply.get("absent") else _rows(reply, pipeline)


def change(host: Host, *pipeline: Call, fields: str = "") -> list[dict[str, str]]:
    return _rows(_exchange(host, fields, pipeline, harmless=False), pipeline)


def literal(name: str) -> str:
    """Escape a name for a parameter that takes wildcards."""
    return re.sub(r"[`*?\[\]]", r"`\g<0>", name)


def _exchange(host: Host, fields: str, pipeline: tuple[Call, ...], *, harmless: bool) -> Data:
    calls = [
        {"name": name, "parameters": {key: value for key, value in given.items() if value is not None}}
        for name, given in pipeline
    ]
    request = base64.b64encode(json.dumps({"pipeline": calls, "fields": fields.split()}).encode())
    script = base64.b64encode(_SCRIPT.encode("utf-16-le")).decode()
    argv = ["powershell", *POWERSHELL_FLAGS, "-InputFormat", "None", "-EncodedCommand", script]
    done = host.run(argv, stdin=request, harmless=harmless, label="PowerShell")
    if not (found := re.search(rf"{_MARK}(\S+)", done.stdout)):
        raise Error(f"PowerShell did not answer {pipeline[0][0]}: {done.stderr.strip()}".rstrip(": "))
    return json.loads(base64.b64decode(found[1]))


def _rows(reply: Data, pipeline: tuple[Call, ...]) -> list[dict[str, str]]:
    if "error" in reply:
        raise Error(f"{pipeline[-1][0]}: {reply['error']}")
    return list(reply["rows"])
