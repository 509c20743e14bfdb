apache-configfile:
  sls: |
    /w/site.conf:
      apache.configfile:
        - config:
          - Listen: "80"
          - VirtualHost:
              this: '*:80'
              ServerName: [example.com]
              ServerAlias: [a.example.com, b.example.com]
              ErrorLog: logs/error_log
              Directory:
                - this: /var/www
                - Order: Deny,Allow
                - Allow from: [127.0.0.1, 192.0.2.0/24]
                - Else: {this: "", do: something}
              DocumentRoot: /var/www
          - Header: [set A b, set C d]
          - ServerTokens: Prod
  setup: printf '#!/bin/sh\n' >/usr/sbin/apache2ctl; chmod +x /usr/sbin/apache2ctl
  steps:
    - {call: state.apply main test=True, changes: values}
    - {call: state.apply main, changes: values}

logrotate-and-checks:
  files:
    /etc/logrotate.conf: "weekly\nrotate 4\n/var/log/a {\n    rotate 1\n    create 0640 root adm\n}\n"
  setup: printf '#!/bin/sh\n' >/usr/sbin/logrotate; chmod +x /usr/sbin/logrotate
  sls: |
    global: {logrotate.set: [key: rotate, value: 2]}
    block: {logrotate.set: [key: /var/log/a, value: rotate, setting: 3]}
    /: {disk.status: [maximum: 100%]}
    full: {disk.status: [name: /, minimum: 999999999999 KB, absolute: true]}
    1-min: {status.loadavg: [maximum: "9999"]}
    no-such-process: status.process
    no-other-process: process.absent
  steps:
    - {call: state.apply main, changes: values}
    - {call: state.apply main, changes: values}
    - {call: logrotate.show_conf}
