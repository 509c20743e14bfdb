"""X.509 keys, certificates, signing requests and revocation lists. They need `natron[crypto]`."""

PARTS = {
    "keys": "pem_managed private_key_managed",
    "signed": "certificate_managed crl_managed csr_managed",
}
