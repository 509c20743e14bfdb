# The machine and the tree that the journal and the plan were written on.
umask 022
mkdir -p /srv/salt /srv/shop/old
printf 'port = 80\n' >/srv/shop/conf
printf 'stale\n' >/srv/shop/old/notes
printf 'token\n' >/srv/shop/key
ln -s old /srv/shop/current
cat >/srv/salt/shop.sls <<'END'
/srv/shop/conf:
  file.managed: [contents: port = 8080]
/srv/shop/key:
  file.managed: [mode: "0600", user: daemon, replace: false]
/srv/shop/new/notes:
  file.managed: [contents: fresh, makedirs: true, user: daemon]
/srv/shop/current:
  file.symlink: [target: new]
/srv/shop/old: file.absent
END
