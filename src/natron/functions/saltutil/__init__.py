"""Refresh what a run has read, control this minion's jobs, and call on the master.

The tree's own Python is used where it lies, so syncing only lists and reloads it.
"""

PARTS = {
    "refreshing": """
        clear_cache list_extmods pillar_refresh refresh_beacons refresh_grains refresh_modules refresh_pillar sync_all
        sync_beacons sync_grains sync_modules sync_pillar sync_proxymodules sync_renderers sync_returners sync_states
        sync_utils sync_engines sync_sdb
    """,
    "jobs": "find_job is_running kill_all_jobs kill_job running signal_job term_all_jobs term_job",
    "master": "cmd revoke_auth runner wheel",
}
