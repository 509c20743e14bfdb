"""PostgreSQL servers."""

PARTS = {
    "natron.drivers.postgres.clusters": """
        cluster_create cluster_exists cluster_list cluster_remove datadir_exists datadir_init
    """,
    "databases": """
        db_alter db_create db_exists db_list db_remove owner_to psql_query tablespace_alter tablespace_create
        tablespace_exists tablespace_list tablespace_remove version
    """,
    "contents": """
        available_extensions create_extension drop_extension get_available_extension get_installed_extension
        installed_extensions is_available_extension is_installed_extension language_create language_exists language_list
        language_remove schema_create schema_exists schema_get schema_list schema_remove
    """,
    "access": """
        group_create group_remove group_update has_privileges privileges_grant privileges_list privileges_revoke
        role_get user_create user_exists user_list user_remove user_update
    """,
}
