"""sinfo marks a node that does not respond with `*`, whatever its reason says."""

from tests.cluster.scenario_steps import as_root, node_is, run_steps, sleep


def test_a_failed_node_does_not_respond_until_it_is_resumed():
    steps = [
        {"fail_node": "n1"},
        sleep(1),
        node_is("down* Not responding"),
        as_root("scontrol update NodeName=n1 Reason=ticket-17"),
        node_is("down* ticket-17"),
        as_root("scontrol update NodeName=n1 State=RESUME"),
        node_is("idle none"),
    ]
    run_steps({}, steps)


def test_a_node_that_an_admin_sets_down_still_responds():
    set_down = as_root("scontrol update NodeName=n1 State=DOWN Reason='Not responding'")
    run_steps({}, [set_down, node_is("down Not responding")])
