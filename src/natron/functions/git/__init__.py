"""Git repositories."""

PARTS = {
    "queries": """
        current_branch describe diff is_worktree list_branches list_tags list_worktrees merge_base merge_tree rev_parse
        revision status symbolic_ref version
    """,
    "work": """
        add archive branch checkout commit discard_local_changes merge rebase reset rm stash tag worktree_add
        worktree_prune worktree_rm
    """,
    "natron.drivers.git.calls": "init",
    "network": "clone fetch ls_remote pull push remote_get remote_refs remote_set remotes submodule",
    "settings": "config_get config_get_regex config_get_regexp config_set config_unset",
}
