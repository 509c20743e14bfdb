"""MySQL and MariaDB servers."""

PARTS = {
    "server": """
        file_query get_master_status get_slave_status plugin_add plugin_remove plugin_status plugins_list processlist
        query showglobal showvariables slave_lag status version
    """,
    "natron.drivers.mysql.databases": "alter_db db_create db_exists db_get db_list db_remove",
    "databases": "db_check db_optimize db_repair db_tables",
    "access": """
        grant_add grant_exists grant_revoke user_chpass user_create user_exists user_grants user_info user_list
        user_remove verify_login
    """,
}
