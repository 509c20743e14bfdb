"""SELinux's mode, booleans, modules, file contexts and ports."""

PARTS = {
    "natron.drivers.selinux": """
        fcontext_add_policy fcontext_apply_policy fcontext_delete_policy fcontext_get_policy fcontext_policy_is_applied
        getconfig getenforce getsebool install_semod list_sebool list_semod port_add_policy port_delete_policy
        port_get_policy remove_semod setenforce setsebool setsemod
    """,
}
