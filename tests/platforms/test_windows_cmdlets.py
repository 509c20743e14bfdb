"""The states that call PowerShell, whose cmdlets are scripted from Microsoft's reference."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from natron.drivers.windows import powershell
from natron.errors import Error

CMDLETS = r"""
import base64, json, os, re, sys
path = __file__ + ".json"
features = {"Web-Server": "Web-Ftp,Web-Http", "Web-Ftp": "", "Web-Http": ""}
machine = json.load(open(path)) if os.path.exists(path) else {
    "rules": [], "tasks": [], "made": 0,
    "profiles": [{"Name": name, "Enabled": "True"} for name in ("Domain", "Private", "Public")],
    "features": [
        {"Name": name, "DisplayName": name.upper(), "InstallState": "Available", "SubFeatures": parts}
        for name, parts in features.items()
    ],
}

def having(kind, given):
    plain = lambda value: [re.sub("`(.)", r"\1", each) for each in (value if isinstance(value, list) else [value])]
    keys = given.keys() & {"Name", "DisplayName", "TaskName", "TaskPath"}
    found = [each for each in machine[kind] if all(each[key] in plain(given[key]) for key in keys)]
    if not found:
        raise LookupError
    return found

def stored(given):
    rule = {key: ",".join(value) if isinstance(value, list) else value for key, value in given.items()}
    rule["RemoteAddress"] = rule["RemoteAddress"].replace("/8", "/255.0.0.0").title()
    return {"LocalPort": "RPC", "IcmpType": "Any", **rule, "Protocol": rule["Protocol"].upper()}

def run(name, given, objects):
    verb, noun = name.split("-")
    kind = re.findall("[A-Z][a-z]+", noun)[-1].lower() + "s"
    if noun.endswith("Filter"):
        return objects
    if verb == "New":
        machine["made"] += 1
        return machine[kind].append({**stored(given), "Name": str(machine["made"])})
    if verb == "Register":
        machine[kind] = [each for each in machine[kind] if each["TaskName"] != given["TaskName"]]
        # As an export has it: with a declaration, no defaults, and spans in their largest unit.
        xml = given["Xml"].replace("<Enabled>true</Enabled>", "").replace("PT60M", "PT1H")
        return machine[kind].append({**given, ".": '<?xml version="1.0" encoding="UTF-16"?>' + xml, "State": "Ready"})
    objects = objects or having(kind, given)
    for each in objects:
        if verb in ("Remove", "Unregister"):
            machine[kind].remove(each)
        elif verb == "Set":
            each.update(stored(given) if kind == "rules" else {"Enabled": given["Enabled"]})
        elif verb in ("Start", "Stop"):
            each["State"] = "Running" if verb == "Start" else "Ready"
        elif verb.lower().endswith("install"):
            gone = "Removed" if given.get("Remove") else "Available"
            each["InstallState"] = "Installed" if verb == "Install" else gone
    return [{"Success": "True", "RestartNeeded": "No", "ExitCode": "Success"}] if "nstall" in verb else objects

request, objects = json.loads(base64.b64decode(sys.stdin.read())), None
try:
    for call in request["pipeline"]:
        objects = run(call["name"], call["parameters"], objects)
    reply = {"rows": [{field: each[field] for field in request["fields"]} for each in objects or ()]}
except LookupError:
    reply = {"error": "No objects found", "absent": True}
json.dump(machine, open(path, "w"))
print("natron-reply:" + base64.b64encode(json.dumps(reply).encode()).decode(), end="\r\n")
"""


@pytest.fixture
def machine(box):
    box.script("powershell", CMDLETS, interpreter=None)
    return lambda: json.loads((box.folder / "bin/powershell.json").read_text())


def test_the_firewall(box, machine):
    box.check("""
        converges win_firewall.add_rule name='Web [*]' localport=443,80 remoteip=10.0.0.0/8 => {new rule: 'Web [*]'}
        converges win_firewall.add_rule name='Web [*]' localport=80 remoteip=10.0.0.0/8 => ~ 443,80
        converges win_firewall.add_rule name=Ping protocol=icmpv4:8,any
        state win_firewall.add_rule name=All protocol=any localport=80 => {result: false, comment: ~ no ports, ...}
        firewall.add_rule Ping 53 udp
        firewall.delete_rule Ping protocol=tcp => false
        firewall.delete_rule Ping protocol=udp => true
        firewall.rule_exists Ping => true
        converges win_firewall.disabled name=domainprofile => {Domain: disabled}
        firewall.get_config => {Domain: false, Private: true, Public: true}
        firewall.disable publicprofile
        converges win_firewall.enabled name=allprofiles => {Domain: enabled, Public: enabled}
        firewall.enable nonsense => ! is no profile
    """)
    assert [(rule["LocalPort"], rule["IcmpType"]) for rule in machine()["rules"]] == [("80", "Any"), ("RPC", "8")]


def test_features(box, machine, monkeypatch):
    monkeypatch.setattr("natron.drivers.windows.restart.is_noted", lambda: False)
    box.check("""
        converges win_servermanager.installed name=web-server recurse=True exclude=Web-Ftp
        win_servermanager.list_installed => {Web-Server: WEB-SERVER, Web-Http: WEB-HTTP}
        win_servermanager.list_available => {Web-Ftp: WEB-FTP, ...}
        state win_servermanager.removed name=Web-Htp => {result: false, comment: ~ did you mean Web-Http, ...}
        win_servermanager.install Web-Ftp => {Features: {Web-Ftp: {old: Available, new: Installed}}, ...}
        win_servermanager.remove Web-Ftp => {Features: {Web-Ftp: {old: Installed, new: Available}}, ...}
        converges win_servermanager.removed name=Web-Ftp remove_payload=True => {Web-Ftp: {new: Removed, ...}}
    """)


def test_tasks(box, machine):
    weekly = {"name": "tidy", "location": "site", "cmd": "tidy.exe", "arguments": "<a> & b", "trigger_type": "Weekly"}
    weekly.update(days_of_week=["Monday"], start_time="01:00 pm", repeat_interval="60 minutes", enabled=True)
    box.converges("task.present", **weekly)
    (task,) = machine()["tasks"]
    document = ElementTree.fromstring(task["Xml"])
    assert task["TaskPath"] == "\\site\\"
    assert document.findtext("{*}Actions/{*}Exec/{*}Arguments") == "<a> & b"
    assert document.findtext("{*}Triggers/{*}CalendarTrigger/{*}StartBoundary").endswith("T13:00:00")
    weekly["days_of_week"] = ["Friday"]
    assert "force: true" in box.state("task.present", **weekly)["comment"]
    assert len(box.converges("task.present", force=True, **weekly)["changes"]) == 2
    box.check("""
        converges task.absent name=tidy location=site
        task.create_task boot cmd=a.exe trigger_type=OnBoot => true
        converges task.present name=boot cmd=a.exe trigger_type=OnLogon force=True
        converges task.present name=boot cmd=a.exe trigger_type=Monthly days_of_month=[1,15] ac_only=False force=True
        task.create_task boot cmd=a.exe => ! exists already
        task.create_task late cmd=a.exe trigger_type=Daily start_time=780 => ! not a date or a time
        task.create_task late cmd=a.exe trigger_type=Daily delay='1 hour' => ! takes no delay
        task.create_task late cmd=a.exe trigger_type=Event => ! needs a subscription
        task.create_task late cmd=a.exe trigger_type=Once repeat_duration='1 day' => ! needs a repeat_interval
        task.run boot
        task.status boot => Running
        task.stop boot
        task.list_tasks => [boot]
        task.delete_task boot
        task.list_tasks => []
    """)


@pytest.mark.slow
def test_real_powershell_gets_arguments_as_data_and_runs_commands(box, tmp_path):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba to install PowerShell")
    create = ["micromamba", "create", "-qy", "-p", tmp_path / "pwsh", "-c", "conda-forge", "powershell=7"]
    subprocess.run(create, check=True, capture_output=True)
    quiet = "POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"
    box.script("powershell", f'{quiet} DOTNET_ROOT={tmp_path}/pwsh/lib/dotnet exec {tmp_path}/pwsh/bin/pwsh "$@"')
    host, name = box.host(), "é [a] '$(exit 1)'"
    powershell.change(host, ("New-Item", {"Path": str(box.work), "Name": name, "Force": True, "Value": None}))
    item = "Get-Item", {"LiteralPath": [box.path(name)]}
    assert powershell.query(host, "Name Exists .", item, ("Sort-Object", {})) == [
        {"Name": name, "Exists": "True", ".": box.path(name)}
    ]
    assert powershell.query(host, "Name", ("Get-Item", {"Path": box.path("absent")})) == []
    with pytest.raises(Error, match="Get-WindowsFeature"):  # a missing cmdlet is not an empty list
        powershell.query(host, "Name", ("Get-WindowsFeature", {}))
    assert box.call("cmd.powershell", '@{word = "a b"}') == {"word": "a b"}
    box.tree("leave.ps1", "param($Status) exit $Status")
    assert box.state("cmd.script", name="salt://leave.ps1", args="-Status 7")["changes"]["retcode"] == 7
