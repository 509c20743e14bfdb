"""The arguments that every state accepts, because the engine acts on them."""

from __future__ import annotations

from natron.compile.declarations import REQUISITES

# What a guard's command takes over from its state.
INHERITED = ("cwd", "env", "prepend_path", "runas", "shell", "success_retcodes", "timeout", "umask")
KEYWORDS = REQUISITES | {
    *(
        "__env__",
        "__id__",
        "__sls__",
        "__sls_included_from__",
        "__unheard__",
        "__agg__",
        "fun",
        "name",
        "order",
        "prerequired",
        "state",
    ),
    *("onlyif", "unless", "creates", "check_cmd", "cmd_opts_exclude"),
    *("aggregate", "failhard", "fire_event", "no_log", "parallel", "provider", "retry"),
    *("force_reload_modules", "reload_grains", "reload_modules", "reload_pillar"),
    *("runas", "saltenv", "test", "umask"),
}
