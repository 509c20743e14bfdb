# Each call is made with each of the words in place of its %.

- words: [ann, nobody-at-all]
  calls:
    - group.add %
    - group.delete %
    - group.info %
    - group.chgid % 4321
    - group.chgid % 0
    - group.adduser % root
    - group.adduser users %
    - group.deluser users %
    - group.deluser % root
    - group.members % root
    - group.members users %
    - user.add %
    - user.add % uid=0
    - user.add % groups=absent
    - user.delete %
    - user.info %
    - user.list_groups %
    - user.primary_group %
    - user.rename % other
    - user.rename % root
    - user.chuid % 4321
    - user.chuid % 0
    - user.chgid % 100
    - user.chgid % 4321
    - user.chshell % /bin/bash
    - user.chhome % /w/home
    - user.chgroups % users
    - user.chgroups % absent
    - user.chfullname % Ann
    - user.chother % x
    - shadow.set_password % x
    - shadow.del_password %
    - shadow.lock_password %
    - shadow.unlock_password %
    - shadow.set_maxdays % 9
    - shadow.set_mindays % 0
    - shadow.set_warndays % 3
    - shadow.set_inactdays % 3
    - shadow.set_expire % 9
    - shadow.set_date % 9
    - state.single user.present %
    - state.single user.present % uid=4321 shell=/bin/bash groups=[users] createhome=False
    - state.single user.present % groups=[absent]
    - state.single user.absent %
    - state.single group.present %
    - state.single group.present % gid=4321 members=[root]
    - state.single group.present % gid=0
    - state.single group.present users addusers=[%]
    - state.single group.absent %

- words: [/w/f, /w/d, /w/no, /w/link, /w/dangling]
  calls:
    - file.file_exists %
    - file.directory_exists %
    - file.is_link %
    - file.is_hardlink %
    - file.readlink %
    - file.remove %
    - file.rmdir %
    - file.touch %
    - file.mkdir %
    - file.get_mode %
    - file.get_user %
    - file.get_group %
    - file.get_uid %
    - file.get_gid %
    - file.get_hash %
    - file.get_sum %
    - file.read %
    - file.is_fifo %
    - file.is_blkdev %
    - file.get_devmm %
    - file.chown % ann ann
    - file.chown % absent absent
    - file.chgrp % ann
    - file.lchown % ann ann
    - file.set_mode % 600
    - file.access % r
    - file.contains % a=1
    - file.contains_regex % ^b
    - file.contains_glob % a*
    - file.search % b
    - file.search % b ignore_if_missing=True
    - file.append % x
    - file.prepend % x
    - file.write % x
    - file.replace % b c backup=False
    - file.replace % z c show_changes=False
    - file.comment_line % ^a
    - file.line % content=c mode=insert location=end
    - file.blockreplace % content=c append_if_not_found=True backup=False
    - file.copy % /w/new
    - file.copy /w/f %
    - file.rename % /w/new
    - file.move % /w/empty
    - file.symlink /w/f %
    - file.link /w/f %
    - file.truncate % 2
    - file.seek_read % 2 1
    - file.check_hash % md5=00
    - file.get_diff % /w/ini
    - file.find % type=f
    - file.grep % b
    - file.rmdir % recurse=True verbose=True
    - file.path_exists_glob %*
    - file.makedirs %/x/
    - file.check_perms % None ann ann 600

- words: [/bin/true, echo o; echo e >&2; exit 3, no-such-program]
  calls:
    - cmd.run %
    - cmd.shell %
    - cmd.run_stdout %
    - cmd.run_stderr %
    - cmd.retcode %
    - cmd.run_all %
    - cmd.run % ignore_retcode=True
    - cmd.run_all % success_retcodes=[3] python_shell=True
    - cmd.run % cwd=/w/no
    - cmd.run % runas=absent
    - cmd.run_all % redirect_stderr=True
    - cmd.run % raise_err=True
    - cmd.run_all % hide_output=True
    - cmd.which %
    - cmd.has_exec %
    - state.single cmd.run %
    - state.single cmd.run % stateful=True
    - state.single cmd.run % hide_output=True
    - state.single cmd.run % success_retcodes=[3]
    - state.single module.run cmd.run cmd=%
    - state.single module.run cmd.retcode cmd=%
    - state.single module.run x cmd.run_all=[%]

- words: ['0.1']
  calls:
    - cmd.run_all 'sleep 5' timeout=%

- words: ['salt://script', 'salt://absent']
  calls:
    - cmd.script % 'a 2'
    - cmd.script_retcode % 'a 0'
    - cp.get_file_str %
    - cp.hash_file %
    - cp.get_file % /w/new
    - cp.get_file % /w/no/new
    - cp.get_template % /w/new
    - cp.get_url % /w/new
    - cp.stat_file %
    - slsutil.renderer %
    - state.single cmd.script % args='a 2'

- words: [localhost, db]
  calls:
    - hosts.get_ip %
    - hosts.has_pair 127.0.0.1 %
    - hosts.add_host 127.0.0.1 %
    - hosts.rm_host 127.0.0.1 %
    - hosts.set_host 10.0.0.1 %
    - state.single host.present % ip=127.0.0.1
    - state.single host.present % ip=10.0.0.1 clean=True
    - state.single host.absent % ip=127.0.0.1
    - state.single host.only 127.0.0.1 hostnames=[%]

- words: [kernel, absent]
  calls:
    - grains.get %
    - grains.item %
    - grains.has_value %
    - grains.equals % Linux
    - grains.append % x
    - grains.remove % x
    - grains.setval % x
    - grains.set %:a x
    - grains.delval %
    - grains.delkey %
    - config.get %
    - config.option %
    - match.grain %:Linux
    - state.single grains.present % value=x
    - state.single grains.absent %
    - state.single grains.list_present % value=x
    - state.single grains.exists %
    - state.single environ.setenv % value=x

- words: [TZ, absent]
  calls:
    - environ.get %
    - environ.has_value %
    - environ.item %

- words: [/w/ini, /w/no]
  calls:
    - ini.get_option % s k
    - ini.get_section % s
    - ini.get_ini %
    - ini.remove_option % s k
    - ini.remove_option % s z
    - ini.remove_section % s
    - ini.remove_section % z
    - 'ini.set_option % ''{s: {k: w}, t: {a: 1}}'''
    - 'state.single ini.options_present % sections=''{s: {k: w}}'''
    - 'state.single ini.options_absent % sections=''{s: [k]}'''
    - state.single ini.sections_absent % sections=[s]

- words: [root, nobody-at-all]
  calls:
    - ssh.auth_keys % config=/w/keys
    - ssh.set_auth_key % KEY enc=ssh-ed25519 config=/w/keys
    - ssh.check_key % KEY ssh-ed25519 old [] config=/w/keys
    - ssh.rm_auth_key % KEY config=/w/keys
    - ssh.rm_auth_key % AAAA config=/w/keys
    - ssh.set_auth_key_from_file % salt://key.pub config=/w/keys
    - state.single ssh_auth.present KEY user=% enc=ssh-ed25519 config=/w/keys
    - state.single ssh_auth.absent KEY user=% config=/w/keys
    - state.single ssh_auth.present x source=salt://key.pub user=% config=/w/keys
    - state.single ssh_auth.manage x ssh_keys=[] user=% config=/w/keys
    - state.single ssh_auth.manage x ssh_keys="['']" source=salt://key.pub user=% config=/w/keys

- words: [/srv/salt/d.tar, /w/no]
  calls:
    - archive.list %
    - archive.tar xf % dest=/w/empty
    - archive.is_encrypted %
    - archive.gunzip %

- words: [absent]
  calls:
    - pkg.version %
    - pkg.owner /bin/%
    - service.available %
    - service.missing %
    - alternatives.show_current %
    - alternatives.check_installed % /x
    - timezone.zone_compare %
    - sysctl.get kernel.%

- words: [/w/d, /w/no]
  calls:
    - git.revision %
    - git.is_worktree %
    - git.config_get a.b cwd=%
    - git.status %

- words: [main, absent]
  calls:
    - state.show_low_sls %
    - state.show_sls %
    - state.sls_exists %
    - state.apply %

- words: [a, absent]
  calls:
    - state.sls_id % main
    - state.id_exists % main

- words: [test.true, test.false, test.exception, test.absent]
  calls:
    - state.single module.run %
    - state.single module.run x %=[]

- words: ['null', '''''', '0', '[]', '{}', x]
  calls:
    - state.single module.run config.get key=absent default=%
    - state.single module.run test.echo text=%
    - state.single module.run x test.echo=[%]

- words: [trim_output=1, trim_output=True, user=ann, clean=True, if_missing=/w/f, source_hash=md5=00, options=--strip-components=1]
  calls:
    - state.single archive.extracted /w/out source=salt://d.tar %

- words: [succeed_with_changes, fail_with_changes, configurable_test_state, show_notification, check_pillar]
  calls:
    - state.single test.% x
