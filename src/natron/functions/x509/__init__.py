"""X.509 keys, certificates, signing requests and revocation lists. They need `natron[crypto]`.

Each is given as a path, PEM text, base64 or hexadecimal digits.
"""

PARTS = {
    "making": """create_certificate create_crl create_csr create_private_key encode_certificate encode_crl encode_csr
        encode_private_key get_signing_policy sign_remote_certificate write_pem""",
    "reading": """expired expires get_pem_entries get_pem_entry get_private_key_size get_public_key read_certificate
        read_certificates read_crl read_csr verify_crl verify_private_key verify_signature will_expire""",
}
