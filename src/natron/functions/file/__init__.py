"""Look at files and folders, and change them."""

PARTS = {
    "queries": """
        access basename directory_exists dirname diskusage file_exists get_devmm get_hash get_sum check_hash is_blkdev
        is_chrdev is_fifo is_hardlink is_link join lstat normpath open_files pardir path_exists_glob read readdir
        readlink seek_read stats statvfs
    """,
    "permissions": """
        check_perms chgrp chown get_gid get_group get_mode get_uid get_user gid_to_group group_to_gid lchown set_mode
        uid_to_user user_to_uid
    """,
    "attributes": "chattr get_selinux_context restorecon set_selinux_context",
    "entries": """
        copy link makedirs makedirs_perms mkdir mknod mknod_blkdev mknod_chrdev mknod_fifo move remove rename rmdir
        symlink
    """,
    "editing": """
        append blockreplace comment comment_line line patch prepend psed replace sed seek_write truncate uncomment write
    """,
    "natron.drivers.files.attributes": "lsattr",
    "natron.drivers.files.operations": "touch",
    "searching": "contains contains_glob contains_regex grep search sed_contains",
    "finding": "find",
    "backups": "delete_backup list_backup list_backups list_backups_dir remove_backup restore_backup",
    "managing": "check_file_meta check_managed check_managed_changes get_managed manage_file",
    "sources": "apply_template_on_contents extract_hash get_diff get_source_sum source_list",
}
