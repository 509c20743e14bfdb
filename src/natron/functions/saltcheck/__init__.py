"""Check a host with the `.tst` files of its states. [Testing](../../testing.md#saltcheck) describes them."""

PARTS = {
    "runs": "report_highstate_tests run_highstate_tests run_state_tests run_state_tests_ssh run_test state_apply",
}
