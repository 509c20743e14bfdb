"""A small certificate authority in a folder, with OpenSSL's index of what it has issued. It needs `natron[crypto]`."""

PARTS = {
    "places": "ca_exists cert_base_path get_ca get_ca_signed_cert get_ca_signed_key set_ca_path",
    "issuing": """create_ca create_ca_signed_cert create_csr create_empty_crl create_pkcs12 create_self_signed_cert
        get_extensions maybe_fix_ssl_version revoke_cert""",
    "reading": "cert_info get_expiration_date validate",
}
