"""OpenPGP keys and messages, by the program gpg. A `res` that is false sets the exit status."""

PARTS = {
    "keyring": """create_key delete_key export_key get_key get_secret_key import_key list_keys list_secret_keys read_key
        receive_keys search_keys trust_key""",
    "messages": "decrypt encrypt sign verify",
}
