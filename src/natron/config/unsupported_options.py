"""Salt's options that natron does not honour. With those that it does, these are all that a master or minion has."""

from __future__ import annotations

from natron.util.data import Data

# They tune what natron does not have, or ask for what it always does. A name with * stands for a family.
WITHOUT_MEANING = {
    "Salt's transport; natron's always uses TLS and signs its jobs": """
        acceptance_wait_time acceptance_wait_time_max auth_mode auth_retries auth_safemode auth_timeout auth_tries
        autosign_timeout cache_sreqs con_cache disable_aes_with_tls drop_messages_signature_fail dummy_pub
        encryption_algorithm gather_job_timeout ipc_* ipv6 keysize master_alive_interval master_failback
        master_failback_interval master_port master_pubkey_signature master_shuffle master_sign_* master_tries
        master_uri master_uri_format master_use_pubkey_signature max_event_size minimum_auth_version
        minion_jid_queue_hwm minion_sign_messages ping_interval ping_on_rotate pub_hwm pub_ret publish_drain_timeout
        publish_session publish_signing_algorithm publish_timeout random_master random_reauth_delay recon_*
        rejected_retry request_channel_* request_server_* require_minion_sign_messages resolve_dns_fallback
        restart_on_error ret_port retry_dns retry_dns_count return_retry_* rotate_aes_key salt_cp_chunk_size serial
        sign_pub_messages signing_algorithm sock_dir sock_pool_size ssl tcp_* transport zmq_*
    """,
    "Salt's files and processes; natron keeps its own": """
        *_niceness api_pidfile cache cachedir clean_dynamic_modules cluster_key_pass cluster_mode cluster_peers
        cluster_pki_dir cluster_pool_port cmd_safe detect_remote_minions event_return_queue*
        extension_modules features file_buffer_size
        fileserver_interval fileserver_verify_config git_pillar_verify_config key_cache keys.cache_driver
        maintenance_interval max_open_files minion_id_caching minion_restart_command multifunc_ordered
        optimization_order permissive_pki_access pidfile pillar_version pki_dir queue_dirs reactor_refresh_interval
        remote_minions_port saltpip_* sqlite_queue_dir token_dir token_file unique_jid update_restart_services
        use_os_truststore use_superseded verify_env
    """,
    "Caches; natron's never hold a stale value": """
        enable_gpu_grains enforce_mine_cache fileserver_list_cache_time gpg_cache gpg_cache_* grains_cache
        grains_cache_expiration grains_refresh_pre_exec memcache_* pillar.cache_driver pillar_cache pillar_cache_*
        roots_update_interval skip_grains git_pillar_update_interval
    """,
    "How git is fetched": """
        git_pillar_depth git_pillar_global_lock git_pillar_provider gitfs_depth gitfs_global_lock gitfs_provider
    """,
    "The payload of salt-ssh": "min_extra_mods regen_thin ssh_merge_pillar thin_extra_mods",
    "Settings of a feature that is itself reported when it is turned on": """
        client_acl_verify django_auth_* hgfs_* job_cache_store_endtime
        master_stats_event_iter minionfs_* pass_* profiling_path range_server resource_pillar_key
        resources_* s3fs_update_interval snapper_states_config svnfs_* syndic_* winrepo_*
    """,
}

# Each has Salt's default, and is reported when it is set to anything else. "run" is for every use of a configuration.
UNSUPPORTED: dict[str, dict[str, Data]] = {
    "run": {
        **dict.fromkeys(
            """
            append_minionid_config_dirs cython_enable enable_zip_modules git_pillar_passphrase git_pillar_proxy
            git_pillar_refspecs gitfs_passphrase gitfs_proxy gitfs_refspecs log_datefmt log_datefmt_console
            log_datefmt_logfile log_fmt_console log_fmt_jid log_fmt_logfile log_fmt_minion_id log_granular_levels
            log_rotate_backup_count log_rotate_max_bytes outputter_dirs pillar_mask_output
            profiling_enabled resources retcode_passthrough state_compress_ids state_output_pct state_tabular
            use_master_when_local
            """.split()
        ),
        "autoload_dynamic_modules": True,
        "http_connect_timeout": 20,
        "http_max_body": 100 << 30,
        "http_request_timeout": 3600,
        "state_output_profile": True,
    },
    "minion": {
        **dict.fromkeys(
            """
            add_proxymodule_to_opts cache_jobs discovery ext_job_cache grains_refresh_every metrics
            proxy_merge_pillar_in_opts random_startup_delay reactor return source_address source_interface_name
            source_publish_port source_ret_port tracing update_url
            """.split()
        ),
        "event_match_type": "startswith",
        "multiprocessing": True,
    },
    "master": {
        **dict.fromkeys(
            """
            api_logfile archive_jobs autosign_grains_dir cluster_id discovery eauth_acl_module enable_ssh_minions
            ext_job_cache keep_acl_in_token key_logfile master_roots master_stats metrics
            netapi_allow_raw_shell order_masters rest_tornado search ssh_log_file
            ssh_use_home_key syndic_master tracing
            """.split()
        ),
        "auth_events": True,
        "eauth_tokens": "localfs",
        "event_match_type": "startswith",
        "job_cache": True,
        "minion_data_cache": True,
        "minion_data_cache_events": True,
        "reactor_worker_hwm": 10000,
        "reactor_worker_threads": 10,
        "runner_returns": True,
    },
}

# These restrict or protect, so natron does not start with them. Each says what to do instead.
REFUSED = {
    "run": {
        "gitfs_env_blacklist": "rename it to gitfs_saltenv_blacklist",
        "gitfs_env_whitelist": "rename it to gitfs_saltenv_whitelist",
        "id_function": "set `id`",
        "module_executors": "remove it",
        "modules_max_memory": "set MemoryMax in the service's unit",
        "snapper_states": "remove it; `natron undo` takes a run back",
        "sudo_user": "run natron as that user",
    },
    "minion": {
        "always_verify_signature": "pin the master with master_finger",
        "fips_mode": "remove it; the fleet's ciphers are not those of FIPS",
        "minion_memory_headroom": "set MemoryMax in the service's unit",
        "minion_memory_max": "set MemoryMax in the service's unit",
        "verify_master_pubkey_sign": "pin the master with master_finger",
    },
    "master": {
        "fips_mode": "remove it; the fleet's ciphers are not those of FIPS",
        "key_pass": "remove it; the master's secrets are in a file that only its user can read",
        "max_minions": "remove it; only accepted keys can connect",
        "mine_get": "give each mine function an allow_tgt",
        "signing_key_pass": "remove it; the master's secrets are in a file that only its user can read",
    },
}
