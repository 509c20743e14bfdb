"""LVM, RAID, quotas and ipset. They are recorded on a kernel of their own, where each device is an image in memory."""

import pytest

pytestmark = pytest.mark.bed("sandbox")
SETUP = """
    mkdir -p /lib/modules /images; ln -sfn /usr/lib/uml/modules/$(uname -r) /lib/modules/
    modprobe -a loop dm-mod dm-snapshot raid1 ip_set quota_v2
    mount -t tmpfs images /images
    for n in 0 1 2 3 4 5 6 7; do truncate -s 64M /images/$n; losetup /dev/loop$n /images/$n; done
    rm -f /usr/sbin/update-initramfs
"""


def test_lvm_destroys_nothing_unasked(recorded):
    recorded.check("""
        converges blockdev.formatted name=/dev/loop1 => {old: '', new: ext4}
        state lvm.pv_present name=/dev/loop1 => {result: false, comment: '~ holds data: ext4', ...}
        state lvm.vg_present name=vg devices=/dev/loop1 => {result: false, comment: '~ holds data', ...}
        converges lvm.pv_present name=/dev/loop0 => {created: true}
        state lvm.lv_present name=lv vgname=vg size=8 test=True => {result: null, comment: ~ Assuming, ...}
        converges lvm.vg_present name=vg devices=/dev/loop0 => {created: {vg: {Total Physical Extents: '15', ...}, ...}}
        converges lvm.vg_present name=vg devices=/dev/loop0,/dev/loop1 force=True => {/dev/loop1: added to vg}
        converges lvm.lv_present name=lv vgname=vg size=9 stripes=2 => ~ "Logical Volume Size": "32768"
        converges blockdev.formatted name=/dev/vg/lv
        converges lvm.lv_present name=lv vgname=vg size=32M => {resized: {...}}
        state lvm.lv_present name=lv vgname=vg size=16M => {result: false, comment: ~ would shrink, ...}
        state lvm.lv_present name=lv vgname=vg size=16M force=True => {result: false, comment: ~ damage its ext4, ...}
        state lvm.lv_present name=lv vgname=vg size=+1G => {result: false, comment: ~ not a size, ...}
        lvm.lvresize 8M /dev/vg/lv => ! not larger
        converges lvm.lv_present name=lv vgname=vg extents=4 force=True resizefs=True
        $ e2fsck -fn /dev/vg/lv
        converges lvm.lv_present name=lv vgname=vg size=4M snapshot=copy => ~ /dev/vg/copy
        state lvm.lv_absent name=lv vgname=vg => {result: false, comment: ~ copy would go, ...}
        state lvm.vg_absent name=vg => {result: false, comment: ~ holds the volumes, ...}
        state lvm.pv_absent name=/dev/loop0 => {result: false, comment: ~ in the volume group, ...}
        lvm.lvremove copy vg => ~ removed
        converges lvm.lv_absent name=lv vgname=vg
        converges lvm.vg_absent name=vg
        converges lvm.pv_absent name=/dev/loop0
    """)


def test_lvm_functions(recorded):
    recorded.check("""
        lvm.version => ~ ^2
        lvm.fullversion => {Driver version: ~ ^4, ...}
        lvm.pvcreate /dev/loop6 metadatacopies=2 => true
        lvm.pvresize /dev/loop6 => true
        lvm.vgcreate other /dev/loop6 physicalextentsize=1M => {other: {Physical Extent Size (kB): '1024', ...}, ...}
        lvm.vgextend other /dev/loop6 => ! already in volume group
        lvm.lvcreate a other extents=2
        lvm.lvextend +1M /dev/other/a
        lvm.lvdisplay other/a => {/dev/other/a: {Logical Volume Size: '6144', ...}}
        lvm.pvdisplay /dev/loop6 => {/dev/loop6: {Volume Group Name: other, ...}}
        lvm.vgdisplay none => {}
        lvm.vgremove other => ! holds the volumes a
        lvm.vgremove other force=True
        lvm.pvremove /dev/loop6 => true
    """)


def test_raid_assembles_what_it_finds(recorded):
    mirror = "raid.present name=/dev/md0 level=1 devices=[/dev/loop2,/dev/loop3]"
    recorded.check(f"""
        disk.format /dev/loop3 lazy_itable_init=1
        state {mirror} => {{result: false, comment: '~ holds data: ext4', ...}}
        disk.wipe /dev/loop3
        converges {mirror} assume-clean=True => {{/dev/md0: Created}}
        disk.format /dev/md0
        raid.stop => true
        converges {mirror} => {{/dev/md0: Assembled}}
        disk.fstype /dev/md0 => ext4
        raid.save_config => true
        $ grep -c ^ARRAY /etc/mdadm/mdadm.conf => 1
        state {mirror.replace("level=1", "level=5")} => {{result: false, comment: ~ is raid1, ...}}
        converges {mirror.replace("]", ",/dev/loop4]")} => {{/dev/loop4: Added}}
        raid.list => {{/dev/md0: {{metadata: '1.2', ...}}}}
        raid.detail => {{raid_level: raid1, members: {{'2': {{state: spare, ...}}, ...}}, ...}}
        raid.examine /dev/loop2 => {{MD_LEVEL: raid1, ...}}
        raid.create /dev/md1 1 [/dev/loop2,missing] => ! holds data
        raid.assemble /dev/md1 [/dev/loop2] test_mode=True => mdadm --assemble /dev/md1 /dev/loop2
        raid.add /dev/md0 /dev/none => ! /dev/none
        converges raid.absent name=/dev/md0
        raid.destroy /dev/md0 => ! not an array
        raid.examine /dev/loop2 => {{}}
        $ ! grep ^ARRAY /etc/mdadm/mdadm.conf
    """)


def test_settings_of_devices_are_undone(recorded):
    recorded.check("""
        disk.tune /dev/loop5 read-ahead=256 => {getra: '256'}
        converges blockdev.tuned name=/dev/loop5 read-ahead=1024 read-only=True => {read-only: ~ False to True, ...}
        history.undo confirm=True
        disk.dump /dev/loop5 => {getra: '256', getro: '0', getsize64: '67108864', ...}
        state blockdev.tuned name=/dev/loop5 readahead=1 => {result: false, ...}
    """)
    if recorded.is_real:
        recorded.check("""
            converges sysfs.present name=block/loop5/queue/read_ahead_kb value=64 => ~ _kb": 64
            history.undo confirm=True
            sysfs.read block/loop5/queue => {read_ahead_kb: 128, scheduler: none, ...}
            state sysfs.present name=block/loop5/queue/scheduler value=none => {result: true, changes: {}, ...}
            state sysfs.present name=../etc/passwd value=x => {result: false, comment: ~ outside, ...}
            sysfs.write block/loop5/queue/read_ahead_kb many => ! did not take
            sysfs.attr block/loop5/size => 131072
            sysfs.target block/loop5 => /sys/devices/virtual/block/loop5
            sysfs.interfaces block/loop5/queue => {rw: [read_ahead_kb, ...], ...}
        """)


def test_quota(recorded):
    recorded.check("""
        $ mkfs.ext4 -q /dev/loop7; mkdir /limited; mount -o usrquota /dev/loop7 /limited; quotacheck -cu /limited
        converges quota.mode name=/limited mode=on quotatype=user => {quota: /limited}
        quota.set /limited user=daemon block-soft-limit=100
        quota.set /limited user=daemon file-hard-limit=5
        quota.report /limited => ~ "daemon": {"block-used": "0", "block-soft-limit": "100".*"file-hard-limit": "5"
        history.undo confirm=True
        quota.get_mode /limited => {/limited: {user: 'off', ...}}
        quota.on /limited => true
        quota.off /limited => true
    """)
    if recorded.is_real:
        recorded.check("""
            state disk.status name=/dev/loop7 maximum=5% => {result: true, ...}
            state disk.status name=/dev/loop5 maximum=5% => {result: false, comment: ~ not mounted, ...}
            disk.get_fstype_from_path /limited/lost+found => ext4
        """)


def test_ipset(recorded):
    recorded.check("""
        converges ipset.set_present name=nets set_type=hash:net comment=True => {locale: nets}
        state ipset.set_present name=nets set_type=hash:net family=ipv6 => {result: false, ...}
        converges ipset.present name=a set_name=nets entry=[10.0.0.0/8,192.0.2.1/32] comment='two words'
        ipset.test nets 10.1.2.3 => true
        ipset.check nets 10.1.2.3 => false
        converges ipset.present name=a set_name=nets entry=10.1.2.3
        converges ipset.absent name=a set_name=nets entry=10.1.2.3
        converges ipset.flush name=nets
        history.undo confirm=True
        $ ipset save nets | grep -c 'comment "two words"' => 2
        ipset.check nets 10.0.0.0/8 => true
        converges ipset.set_present name=ports set_type=hash:ip,port
        ipset.add ports 192.0.2.1,80 => Success
        converges ipset.present name=a set_name=ports entry=192.0.2.0/31,80-81
        history.undo confirm=True
        $ ipset save ports | grep ^add => add ports 192.0.2.1,tcp:80
        ipset.check ports 192.0.2.0,80 => false
        ipset.delete ports 192.0.2.1,80
        ipset.new_set six hash:ip family=ipv6
        converges ipset.present name=a set_name=six entry=2001:DB8:0::1
        ipset.rename_set six seven
        ipset.list_sets => [{Name: seven, Number of entries: '1', ...}, ...]
        ipset.flush seven
        ipset.delete_set seven
        converges ipset.set_absent name=ports
        ipset.check_set ports => false
        ipset.new_set x hash:ip maxelems=4 => ! not an option
        ipset.version => ~ ^v
    """)
