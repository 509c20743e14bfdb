# Example alerts for Prometheus. Each counts hosts, so that one bad change pages once; `natron status` has the causes.
groups:
  - name: natron
    rules:
      - alert: NatronMasterDown
        expr: natron_master_up == 0 or absent(natron_master_up)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: The master or its API does not answer}
      - alert: NatronHostsDown
        expr: count(max by (host) (natron_host_condition{condition="down"}) == 1)
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "Hosts that are not connected: {{ $value }}"}
      - alert: NatronHostsFailing
        expr: count(max by (host) (natron_host_condition{condition="failing"}) == 1)
        for: 15m
        labels: {severity: critical}
        annotations: {summary: "Hosts on which a state fails: {{ $value }}"}
      - alert: NatronHostsOutOfDate
        expr: count by (condition) (max by (host, condition) (natron_host_condition{condition=~"drifted|stale|behind"}) == 1)
        for: 2h
        labels: {severity: warning}
        annotations: {summary: "Hosts that are {{ $labels.condition }}: {{ $value }}"}
