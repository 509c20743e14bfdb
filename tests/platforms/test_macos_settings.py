"""Against `defaults`, `security` and `xattr` as scripted from Apple's manual pages, and the real openssl."""

import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")

DEFAULTS = """
    import os, plistlib, sys
    verb, domain, *rest = sys.argv[1:]
    path = f"{os.path.dirname(sys.argv[0])}/{domain}.plist"
    values = plistlib.load(open(path, "rb")) if os.path.exists(path) else {}
    if verb == "export" and rest == ["-"]:
        sys.exit(sys.stdout.buffer.write(plistlib.dumps(values)) and 0)
    if verb == "delete":
        del values[rest[0]]
    else:
        values[rest[0]] = plistlib.loads(rest[1].encode())
    open(path, "wb").write(plistlib.dumps(values))
"""
SECURITY = r"""
    cd $(dirname $0); echo "$*" >>commands; mkdir -p certificates
    if [ "$1" = -i ]; then read -r line; eval "set -- $line"; fi
    case $1 in
    import) digest=$(openssl pkcs12 -in "$2" -passin "pass:$6" -nokeys | openssl x509 -noout -fingerprint -sha1)
        touch certificates/$(echo ${digest#*=} | tr -d :) ;;
    find-certificate) for each in $(ls certificates); do
        printf 'SHA-256 hash: 00\nSHA-1 hash: %s\nattributes:\n    "labl"<blob>="Signing"\n' $each; done ;;
    delete-certificate) rm certificates/$3 ;;
    unlock-keychain) [ "$3" = orchid ] ;;
    default-keychain) if [ "$4" = -s ]; then echo "    \"$5\"" >default; else cat default; fi ;;
    *) exit 2 ;;
    esac
"""
XATTR = """
    case $1 in
    -px) cat "$3.attributes/$2" ;;
    -wx) mkdir -p "$4.attributes"; echo "$3" | sed 's/../& /g' | tr a-f A-F >"$4.attributes/$2" ;;
    -d) rm "$3.attributes/$2" ;;
    -c) rm -r "$2.attributes" ;;
    *) ls "$1.attributes" 2>/dev/null || test -e "$1" ;;
    esac
"""


def test_macdefaults(box):
    box.script("defaults", DEFAULTS, interpreter=None)
    write = "macdefaults.write domain=dock"
    box.check(f"""
        converges {write} name=hide value=1
        converges {write} name=hide value=1 vtype=bool => {{written: dock hide is set to True}}
        history.undo confirm=True
        macdefaults.read dock hide => 1
        macdefaults.write dock view '{{sizes: [1, 2], kind: list}}'
        converges {write} name=view.sizes.-1 value=3 name_separator=.
        converges {write} name=view.sizes value=4 vtype=array-add name_separator=.
        macdefaults.delete dock view.sizes.0 key_separator=. => true
        converges macdefaults.absent domain=dock name=view.kind name_separator=.
        macdefaults.read dock view => {{sizes: [3, 4]}}
        state {write} name=hide.inner value=1 name_separator=. => {{result: false, ...}}
        converges {write} name=seen value=0 vtype=date => ~ 2001-01-01T00:00:00Z
        macdefaults.cast_value_to_vtype x int => ! not a whole number
    """)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_keychain(box):
    box.script("security", SECURITY)
    script = """
        for name in old new; do
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout key -out cert
            openssl pkcs12 -export -inkey key -in cert -name Signing -passout 'pass:tu"l ip' -out $name.p12
        done
    """
    subprocess.run(["sh", "-ec", script], cwd=box.work, check=True, capture_output=True)
    password = """password='tu"l ip'"""
    box.check(f"""
        state keychain.installed name=$W/old.p12 password=wrong => {{result: false, ...}}
        converges keychain.installed name=$W/old.p12 {password} keychain_password=orchid => {{installed: Signing}}
        converges keychain.installed name=$W/new.p12 {password} => {{installed: Signing, uninstalled: Signing}}
        state keychain.uninstalled name=$W/old.p12 {password} => {{changes: {{}}, ...}}
        keychain.list_certs => [Signing]
        converges keychain.uninstalled name=Signing
        keychain.install $W/old.p12 {password}
        keychain.get_friendly_name $W/old.p12 {password} => Signing
        keychain.get_hash Signing => ~ ^[0-9A-F]{{40}}$
        keychain.uninstall Sign => ! no certificate
        keychain.unlock_keychain k wrong => ! exited
        keychain.set_default_keychain $W/key
        converges keychain.default_keychain name=$W/cert
        history.undo confirm=True
        keychain.get_default_keychain => $W/key
        $ ! grep -e orchid -e 'l ip' ../bin/commands
    """)


def test_xattr(box):
    box.script("xattr", XATTR)
    box.write("f", "")
    box.check("""
        converges xattr.exists name=$W/f attributes=[a=b=c,raw=0x00ff] => {a: b=c, raw: '0x00ff'}
        converges xattr.delete name=$W/f attributes=[raw,none] => {raw: delete}
        history.undo confirm=True
        xattr.read $W/f raw hex=True => 00 FF
        xattr.delete $W/f raw
        xattr.write $W/f n größe
        xattr.list $W/f => {a: b=c, n: größe}
        xattr.clear $W/f
        state xattr.exists name=$W/f attributes=a => {result: false, ...}
    """)
