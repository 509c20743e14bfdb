# For `promtool test rules`. Two masters report each host.
rule_files: [../../packaging/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'natron_host_condition{host="a", condition="failing", instance="m1"}', values: 1x200}
      - {series: 'natron_host_condition{host="a", condition="failing", instance="m2"}', values: 1x200}
      - {series: 'natron_host_condition{host="a", condition="down", instance="m1"}', values: 0x200}
      - {series: 'natron_host_condition{host="a", condition="stale", instance="m1"}', values: 1x200}
    alert_rule_test:
      - {eval_time: 3h, alertname: NatronHostsDown, exp_alerts: []}
      - eval_time: 3h
        alertname: NatronHostsFailing
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: {summary: "Hosts on which a state fails: 1"}}]
      - eval_time: 3h
        alertname: NatronHostsOutOfDate
        exp_alerts:
          - {exp_labels: {severity: warning, condition: stale}, exp_annotations: {summary: "Hosts that are stale: 1"}}
      - eval_time: 3h
        alertname: NatronMasterDown
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: {summary: The master or its API does not answer}}]
