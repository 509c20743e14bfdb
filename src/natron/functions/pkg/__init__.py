"""Packages and their repositories, with the machine's own manager."""

PARTS = {
    "queries": """
        available_version compare_versions file_dict file_list get_selections info_installed latest_version
        list_available list_holds list_pkgs list_repo_pkgs list_upgrades normalize_name owner show upgrade_available
        version version_cmp
    """,
    "changes": "autoremove hold install purge refresh_db remove set_selections unhold upgrade",
    "repositories": "add_repo_key del_repo del_repo_key get_repo list_repos mod_repo",
}
