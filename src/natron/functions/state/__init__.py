"""Run states, and look at what would run."""

PARTS = {
    "disabled": "disable enable list_disabled",
    "events": "event",
    "orchestration": "orchestrate orchestrate_high orchestrate_single",
    "origins": "why",
    "pauses": "get_pauses pause resume soft_kill",
    "plans": "apply_plan plan",
    "requests": "check_request clear_request request run_request",
    "runs": "apply high highstate low running single sls sls_id template template_str test top",
    "views": """
        graph graph_highstate id_exists sls_exists show_graph show_highstate show_low_sls show_lowstate show_sls
        show_state_usage show_states show_top
    """,
}
