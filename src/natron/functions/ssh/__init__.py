"""OpenSSH's keys: those that may log in, those of known hosts, and this machine's own."""

PARTS = {
    "authorized": """
        auth_keys check_key check_key_file rm_auth_key rm_auth_key_from_file set_auth_key set_auth_key_from_file
    """,
    "known": """
        check_known_host get_known_host_entries hash_known_hosts recv_known_host_entries rm_known_host set_known_host
    """,
    "keys": "host_keys key_is_encrypted user_keys",
}
