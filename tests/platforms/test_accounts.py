"""The rest is in the conformance topics `accounts` and `accounts-arguments`."""

import pytest
from platforms.daemons import sh

pytestmark = pytest.mark.bed("sandbox")


def test_a_password_is_locked_and_unlocked_without_being_lost_or_shown(box):
    arguments = {"name": "ada", "password": "open sesame", "hash_password": True}
    assert "sesame" not in str(box.converges("user.present", **arguments))
    hashed = box.call("shadow.info", "ada")["passwd"]
    box.converges("user.present", password_lock=True, **arguments)
    assert box.call("shadow.info", "ada")["passwd"] == f"!{hashed}"
    box.converges("user.present", password_lock=False, **arguments)
    assert box.call("shadow.info", "ada")["passwd"] == hashed


def test_unlocking_never_opens_an_account_that_has_no_password(box):
    box.converges("user.present", name="bob", password_lock=False)
    assert box.call("shadow.info", "bob")["passwd"] == "!"


def test_a_group_that_a_guard_takes_away_is_given_back(box):
    sh("useradd -m -G adm first; useradd -m -G adm second")
    results = box.apply("""
        first: {user.present: [groups: [adm]]}
        mishap: {test.nop: [unless: gpasswd -d second adm]}
        second: {user.present: [groups: [adm]]}
    """)
    assert (results["first"]["changes"], results["second"]["changes"]) == ({}, {"groups": ["adm", "second"]})


def test_a_hash_cannot_set_anothers_password(box):
    before = box.call("shadow.info", "root")
    assert box.state("user.present", name="eve", password="x\nroot:x")["result"] is False
    assert box.call("shadow.info", "root") == before


def test_the_accounts_of_an_image_are_apart(box):
    sh(f"mkdir {box.path('etc')}; cp /etc/{{passwd,group,shadow,gshadow,login.defs}} {box.path('etc')}")
    box.call("group.add", "crew", 4321, root=box.path(""))
    assert (box.call("group.info", "crew", root=box.path(""))["gid"], box.call("group.info", "crew")) == (4321, {})


def test_a_command_runs_in_a_chroot_and_leaves_nothing_mounted(box):
    sh(f"cd {box.path('')}; for d in bin lib lib64; do ln -s usr/$d $d; done; touch marker")
    done = box.call("cmd.run_chroot", box.path(""), "ls /marker /proc/self/comm", binds=["/usr"])
    assert done["stdout"].split() == ["/marker", "/proc/self/comm"]
    assert box.path("") not in sh("cat /proc/mounts")


def test_a_home_that_could_not_be_moved_is_moved_by_a_later_run(box):
    sh("useradd -m mover; touch /home/mover/thesis; mkdir -p /srv/homes/mover")
    arguments = {"name": "mover", "home": "/srv/homes/mover", "persist_home": True}
    assert [box.state("user.present", **arguments)["result"] for _ in range(2)] == [False, False]
    sh("rm -r /srv/homes")
    box.converges("user.present", **arguments)
    assert "thesis" in sh("ls /srv/homes/mover")


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("setup", ["", "chown guest /srv/data; useradd -d /srv/data/inner lodger"])
def test_a_purge_spares_a_home_that_is_not_the_accounts_own(box, setup, force):
    sh(f"rm -rf /srv/data; mkdir /srv/data; useradd -d /srv/data guest; {setup}")
    outcomes = [box.state("user.absent", name="guest", purge=True, force=force)["result"] for _ in range(2)]
    sh("test -d /srv/data; userdel guest; userdel lodger || true")
    assert outcomes == [False, False]


def test_the_functions_for_users_groups_and_passwords(box):
    box.check("""
        $ groupadd -g 4100 deck; groupadd cabin
        user.add pam uid=4001 groups=cabin shell=/bin/sh => true
        user.chuid pam 4002 => true
        user.chgid pam 4100 => true
        user.chhome pam /srv/pam persist=True => true
        user.chfullname pam 'Pam Lee' => true
        user.chroomnumber pam 12 => true
        user.chworkphone pam 345 => true
        user.chhomephone pam 678 => true
        user.chother pam nights => true
        user.rename pam pia => true
        $ getent passwd pia; stat -c %U /srv/pam => pia:x:4002:4100:Pam Lee,12,345,678,nights:/srv/pam:/bin/sh pia
        user.chgroups pia mail append=True => true
        user.getent => [{name: pia, groups: [cabin, deck, mail], ...}, ...]

        group.chgid cabin 4200 => true
        group.adduser cabin daemon => true
        group.deluser cabin pia => true
        group.getent => [{name: cabin, gid: 4200, members: [daemon], ...}, ...]
        group.delete cabin => true
        $ ! getent group cabin

        shadow.list_users => [pia, root, ...]
        shadow.default_hash => '!'
        shadow.set_password pia $6$salt$hash => true
        shadow.lock_password pia => true
        shadow.set_date pia 100 => true
        shadow.set_mindays pia 1 => true
        shadow.set_maxdays pia 2 => true
        shadow.set_warndays pia 3 => true
        shadow.set_inactdays pia 4 => true
        shadow.set_expire pia 200 => true
        $ getent shadow pia => pia:!$6$salt$hash:100:1:2:3:4:200:
        shadow.unlock_password pia => true
        $ getent shadow pia => ~ ^pia:[$]6
        shadow.del_password pia => true
        $ getent shadow pia => ~ ^pia::
    """)


def test_the_functions_for_the_owners_of_files(box):
    box.check("""
        $ touch f; ln -s f link
        file.chown $W/link daemon mail
        file.chgrp $W/f adm
        file.lchown $W/link mail mail
        $ stat -c %U:%G f link => daemon:adm mail:mail
        file.get_user $W/link => daemon
        file.get_group $W/link follow_symlinks=False => mail
        file.get_uid $W/f => 1
        file.get_gid $W/f => 4
        file.uid_to_user 1 => daemon
        file.group_to_gid adm => 4
        file.group_to_gid none => ''
    """)


def test_what_is_unset_or_absent_takes_nothing_from_an_account(box):
    box.check("""
        converges user.present name=unset groups=[adm] password=hash
        converges group.present name=unsets members=[unset]
        state user.present name=unset optional_groups=[absent] => {result: true, changes: {}, ...}
        state user.present name=unset password=False shell=False => {result: true, changes: {}, ...}
        state user.present name=unset password='"None"' => {result: true, changes: {}, ...}
        state user.present name=unset groups=[adm,null] => {result: false, changes: {}, ...}
        state group.present name=unsets members=False => {result: false, changes: {}, ...}
        state group.present name=unsets members='[""]' => {result: false, changes: {}, ...}
        converges user.present name=unset password_lock=True
        state user.present name=unset password_lock='"None"' => {result: true, changes: {}, ...}
    """)
