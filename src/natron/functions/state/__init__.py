"""Run states, and look at what would run."""

PARTS = {
    "disabled": "disable enable list_disabled",
    "orchestration": "orchestrate orchestrate_high orchestrate_single",
    "origins": "why",
    "plans": "apply_plan plan",
    "runs": "apply high highstate low running single sls sls_id template template_str test top",
    "views": """
        graph graph_highstate id_exists sls_exists show_graph show_highstate show_low_sls show_lowstate show_sls
        show_state_usage show_states show_top
    """,
}
