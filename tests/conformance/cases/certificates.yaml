# Keys are random, so they lie in /k, and `show` leaves out the states that Salt adds for each file.
x509:
  setup: &show |
    mkdir /k
    cat > /k/show <<'EOF'
    import json, sys
    for tag, it in sorted(json.load(sys.stdin)["local"].items()):
        if not tag.startswith("file_"):
            print(tag, it["result"], json.dumps(it["changes"], sort_keys=True))
    EOF
  sls: |
    {% set later = pillar.get('later') %}
    /k/ca.key: {x509.private_key_managed: [algo: ec]}
    /k/www.key: {x509.private_key_managed: [algo: {{ 'ed25519' if later else 'ec' }}]}
    /k/ca.crt:
      x509.certificate_managed:
        - signing_private_key: /k/ca.key
        - subject: {CN: ca, C: US, O: Shop}
        - basicConstraints: "critical, CA:true, pathlen:1"
        - keyUsage: [critical, cRLSign, keyCertSign]
        - subjectKeyIdentifier: 0A:0B
    /k/www.crt:
      x509.certificate_managed:
        - signing_private_key: /k/ca.key
        - signing_cert: /k/ca.crt
        - private_key: /k/www.key
        - CN: {{ 'shop' if later else 'www' }}
        - Email: a@example.com
        - serial_number: {{ 6 if later else 5 }}
        - extendedKeyUsage: serverAuth, 1.2.3
        - authorityKeyIdentifier: keyid:always,issuer
        - authorityInfoAccess: OCSP;URI:http://o/,caIssuers;URI:http://c/
        - subjectAltName: ["DNS:*.bü.de", "IP:::1", {email: a@b.c}, "RID:1.2.3", "dirName:CN=x,O=y", "URI:http://x"]
        - crlDistributionPoints: ["URI:http://c/crl", {fullname: "URI:http://d", reasons: [keyCompromise]}]
        - certificatePolicies: {1.2.3: ["http://cps"]}
        - nameConstraints: critical, permitted;IP:10.0.0.0/255.0.0.0, excluded;email:.com
        {% if not later %}
        - policyConstraints: requireExplicitPolicy:3
        - inhibitAnyPolicy: 2
        - noCheck: true
        - tlsfeature: status_request
        {% endif %}
    /k/www.csr: {x509.csr_managed: [private_key: /k/www.key, CN: www, encoding: {{ 'der' if later else 'pem' }}]}
    /k/ca.crl:
      x509.crl_managed:
        - signing_private_key: /k/ca.key
        - signing_cert: /k/ca.crt
        - revoked: [{serial_number: {{ 11 if later else 10 }}, revocation_date: "2020-01-01 00:00:00"}]
        - extensions: {cRLNumber: auto}
  steps:
    - sh: call --out=json state.apply main | $PYTHON /k/show; stat -c '%a %n' /k/*.*
    - sh: |
        call --out=json x509.read_certificate /k/www.crt | $PYTHON -c '
        import json, sys
        it = json.load(sys.stdin)["local"]
        print(sorted(it), [it[key] for key in ("subject_str", "issuer_str", "serial_number", "key_type", "key_size")])
        print(json.dumps(it["extensions"], sort_keys=True))'
    - sh: call --out=json state.apply main | $PYTHON /k/show
    - sh: call --out=json state.apply main pillar='{"later":1}' | $PYTHON /k/show
    - call: x509.will_expire /k/www.crt 400
    - call: x509.verify_signature /k/www.crt /k/ca.crt

ssh-pki:
  setup: *show
  sls: |
    {% set later = pillar.get('later') %}
    /k/ca.key: {ssh_pki.private_key_managed: [algo: ed25519]}
    /k/ca.pub: {ssh_pki.public_key_managed: [public_key_source: /k/ca.key]}
    /k/ann.crt:
      ssh_pki.certificate_managed:
        - signing_private_key: /k/ca.key
        - public_key: /k/ca.pub
        - cert_type: user
        - key_id: {{ 'bob' if later else 'ann' }}
        - valid_principals: [{{ 'bob' if later else 'ann' }}]
        - extensions: {permit-pty: {{ not later }}, permit-user-rc: true}
        - critical_options: {force-command: {{ 'id' if later else 'ls' }}}
  steps:
    - sh: call --out=json state.apply main | $PYTHON /k/show; stat -c '%a %n' /k/*.*
    - sh: call --out=json state.apply main | $PYTHON /k/show
    - sh: call --out=json state.apply main pillar='{"later":1}' | $PYTHON /k/show
    - call: ssh_pki.expires /k/ann.crt 25h

nacl:
  config: |
    nacl.config: {sk: odmJRBq/58l8A3bo7L9OHIJM8K0Y+jUquXMW1C/Q3/A=}
  pillar: |
    #!yaml|nacl
    word: NACL[HCfkCFE/jf00vGqfnAyDqjTbA6gNwTQ3RQ5SutBV3H6rKhuSnkreXCo1l71RQNhJCA0=]
  sls: |
    /w/a: {file.managed: [contents_pillar: word]}
  steps:
    - call: state.apply main
    - call: nacl.secretbox_decrypt 1m7P4o2vBN14DCwPoNNlN1DZtVRTmyxIx/xGN+AH9wJZ5mS1BA5meq+Y
      want: {exit: 0, return: hi}
  why: Salt returns bytes, which its outputters print as Python does

gpg:
  files:
    /srv/salt/ann.asc: |
      -----BEGIN PGP PUBLIC KEY BLOCK-----

      mDMEXtTtwBYJKwYBBAHaRw8BAQdAD4i9LedUG9UiA5Wg9t4ZA7Q1FJq+ZjUdZx3A
      vpDZXQK0D2FubkBleGFtcGxlLmNvbYiQBBMWCAA4FiEEPsLPUPXVF0uBq3jwrxzL
      wcuqIKQFAl7U7cACGwMFCwkIBwIGFQoJCAsCBBYCAwECHgECF4AACgkQrxzLwcuq
      IKSIiQD/WiGxPUPq9MKrwHSWx7FkyW76+vUf1aiQ6OkXHR4fWnYA/1+LaqtUjJoM
      rA5nug6rO1kmZI7xIPqGzjob6W6aAP8G
      =evRJ
      -----END PGP PUBLIC KEY BLOCK-----
  setup: mkdir -m 700 /k
  sls: |
    {% if pillar.get('later') %}
    "AF1CCBC1CBAA20A4": {gpg.absent: [gnupghome: /k]}
    {% else %}
    "AF1CCBC1CBAA20A4": {gpg.present: [gnupghome: /k, source: salt://ann.asc, skip_keyserver: true, trust: fully]}
    {% endif %}
  steps:
    - {call: state.apply main test=True, changes: values}
    - {call: state.apply main, changes: values}
    - call: state.apply main
      want:
        exit: 0
        states: [{changes: [], result: true, tag: gpg_|-AF1CCBC1CBAA20A4_|-AF1CCBC1CBAA20A4_|-present}]
    - call: gpg.list_keys gnupghome=/k
    - call: gpg.import_key filename=/srv/salt/ann.asc gnupghome=/k
    - {call: "state.apply main pillar='{later: 1}'", changes: values}
  why: "Salt reports a change in every run with `trust: fully`"
