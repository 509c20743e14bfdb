"""The functions for files and for the tree that need no root."""

import hashlib

TULIP = hashlib.sha256(b"tulip\n").hexdigest()


def test_making_and_describing_entries(box):
    box.check("""
        file.makedirs $W/a/b/f
        $ find a => a a/b
        file.makedirs_perms $W/c/d mode=700
        $ stat -c %a c c/d => 700 700
        file.write $W/a/f one two => ~ Wrote 2 lines
        file.link $W/a/f $W/a/hard => true
        file.link $W/a/f $W/a/hard => ! exists already
        file.set_mode $W/a/f 640 => '0640'
        file.mknod_fifo $W/pipe
        $ ln -s a/f soft; stat -c '%a %h %s' a/hard; stat -c %F pipe => 640 2 8 fifo
        file.is_hardlink $W/a/f => true
        file.is_link $W/soft => true
        file.is_link $W/a/f => false
        file.is_fifo $W/pipe => true
        file.is_fifo $W/soft => false
        file.is_chrdev /dev/null => true
        file.is_blkdev /dev/null => false
        file.directory_exists $W/a => true
        file.directory_exists $W/a/f => false
        file.path_exists_glob $W/a/h* => true
        file.path_exists_glob $W/a/x* => false
        file.access $W/a/f r => true
        file.access $W/a/f x => false
        file.readdir $W/c => ['.', '..', d]
        file.readlink $W/soft => a/f
        file.readlink $W/soft canonicalize=True => $W/a/f
        file.stats $W/soft => {type: file, size: 8, mode: '0640', target: $W/a/f, ...}
        file.lstat $W/soft => {st_size: 3, st_nlink: 1, ...}
        file.statvfs $W => {f_namemax: 255, ...}
        file.diskusage $W/a => 8
        file.move $W/a/hard $W/c => {result: true, ...}
        file.rmdir $W/c/d => true
        file.rmdir $W/a/f => ! not a folder
        $ find c => c c/hard
        file.dirname /a/b/c => /a/b
        file.join /a b 1 => /a/b/1
        file.normpath /a//b/../c => /a/c
        file.pardir => '..'
    """)


def test_reading_and_editing_text(box):
    box.write("f", "tulip\n")
    box.write("conf", "a = 1\n  b = 2\n")
    box.tree("f", "orchid\n")
    box.tree("sums", f"{'0' * 64}  other\n{TULIP}  f\n")
    box.check(rf"""
        file.get_hash $W/f => {TULIP}
        file.get_sum $W/f => {TULIP}
        file.get_sum $W/none => File not found
        file.check_hash $W/f sha256:{TULIP} => true
        file.check_hash $W/conf sha256:{TULIP} => false
        file.get_source_sum source=salt://f source_hash=salt://sums => {{hash_type: sha256, hsum: {TULIP}}}
        file.source_list '[salt://none, salt://f]' '' base => [salt://f, '']
        file.get_diff $W/f salt://f => ~ -tulip\n\+orchid
        file.apply_template_on_contents 'is {{{{ a + b }}}}' jinja '{{a: 1}}' '{{a: 5, b: 2}}' base => is 3
        file.contains $W/conf 'b = 2' => true
        file.contains $W/conf c => false
        file.contains_regex $W/conf ^b => false
        file.contains_regex $W/conf ^b lchar=' ' => true
        file.contains_glob $W/conf 'a*2*' => true
        file.grep $W/conf A -i => {{retcode: 0, stdout: a = 1, ...}}
        file.comment_line $W/conf ^a => ~ \+#a = 1
        $ head -qn1 conf conf.bak => #a = 1 a = 1
        converges file.managed name=$W/f contents=new backup=minion
        file.list_backup $W/f => {{'0': {{Size: 6, ...}}}}
        file.remove_backup $W/f 0 => {{result: true, ...}}
        file.list_backup $W/f => {{}}
    """)


def test_copies_from_the_tree(box):
    box.tree("app/f", "tulip\n")
    box.check("""
        $ cd ../salt; chmod 640 app/f; ln -s f app/link; echo local >$W/own
        cp.list_master_symlinks => {app/link: f}
        cp.stat_file salt://app/f => '0640'
        cp.stat_file salt://none => null
        cp.cache_files salt://app/f,salt://none => [~ /app/f$, false]
        cp.cache_master => [~ /app/f$, ...]
        cp.cache_dest salt://app/f => ~ /app/f$
        cp.is_cached salt://app/f => ~ /app/f$
        cp.is_cached https://example.invalid/f => ''
        cp.cache_local_file $W/own => ~ /home/cache/
        $ grep -rh local ../home/cache => local
        cp.get_url salt://app/f None => "tulip\\n"
        cp.get_url salt://app/f $W/to/f makedirs=True => $W/to/f
        $ cat to/f => tulip
        cp.receive {} $W => ! no master
    """)


def test_hosts_aliases_and_ini(box):
    box.options["hosts.file"] = box.write("hosts", "10.0.0.1 a\n")
    box.options["aliases.file"] = box.write("aliases", "root: kim\n")
    box.write("ini", "[main]\na = 1\n")
    box.check("""
        hosts.add_host 10.0.0.1 b => true
        hosts.set_host 10.0.0.2 'c d' => true
        hosts.rm_host 10.0.0.2 c => true
        hosts.set_comment 10.0.0.1 web => true
        hosts.set_comment 10.0.0.9 web => false
        $ cat hosts => 10.0.0.1 a b # web 10.0.0.2 d
        hosts.get_ip b => 10.0.0.1
        hosts.get_alias 10.0.0.1 => [a, b]
        hosts.has_pair 10.0.0.2 d => true
        hosts.has_pair 10.0.0.2 c => false

        aliases.set_target team '[a, b]' => true
        aliases.has_target team 'a, b' => true
        aliases.has_target team a => false
        aliases.get_target ROOT => kim
        aliases.rm_alias root => true
        $ cat aliases => team: a, b

        ini.set_option $W/ini '{main: {a: 2}}' => {main: {a: {before: '1', after: '2'}}}
        ini.get_option $W/ini main a => '2'
        ini.get_option $W/ini main b => null
        converges ini.sections_present name=$W/ini sections=[main,more]
        $ cat ini => [main] a = 2 [more]
    """)
