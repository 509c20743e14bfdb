"""The functions and filters whose answer follows from their arguments, the grains, the pillar and the tree."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from natron.util.data import Data

_BY_MODULE = {
    "config": "backup_mode dot_vals get items manage_mode merge option valid_fileproto",
    "cp": "envs list_master list_master_dirs list_master_symlinks list_states",
    "defaults": "deepcopy get merge update",
    "file": "basename dirname join normpath",
    "grains": "equals fetch filter_by get has_value item items ls",
    "hashutil": """base64_b64decode base64_b64encode base64_encodestring digest github_signature hmac_compute
        hmac_signature md5_digest sha256_digest sha512_digest""",
    "jinja": "import_json import_yaml load_map",
    "log": "critical debug error exception info warning",
    "match": "compound filter_by glob grain grain_pcre ifelse ipcidr list pcre pillar pillar_pcre search_by",
    "network": "calc_net convert_cidr ip_in_subnet is_loopback is_private reverse_ip",
    "pillar": "data fetch filter_by get item items keys ls obfuscate raw",
    "random": "hash seed str_encode",
    "salt_version": "equal get_release_number greater_than less_than",
    "slsutil": "banner boolstr deserialize dir_exists file_exists findup merge merge_all path_exists serialize update",
    "test": "echo false ping true version",
}
_ALWAYS = frozenset(f"{module}.{name}" for module, names in _BY_MODULE.items() for name in names.split())
_OF_A_URL = ("cp.get_file_str", "cp.hash_file", "cp.stat_file", "slsutil.renderer")
# Each with the position of its seed.
_SEEDED = {"random_sample": 2, "random_shuffle": 1, "random.rand_int": 2, "random.sample": 2, "random.shuffle": 1}


def is_portable(name: str, values: Sequence[Data], keywords: Mapping[str, Data]) -> bool:
    def given(position: int, keyword: str) -> Data:
        return values[position] if position < len(values) else keywords.get(keyword)

    if name in _ALWAYS:
        return True
    if name in _OF_A_URL:
        return str(given(0, "path") or "salt://").startswith("salt://")
    if name in _SEEDED:
        return given(_SEEDED[name], "seed") is not None
    return name in ("strftime", "date_format") and given(0, "date") not in (None, "now")
