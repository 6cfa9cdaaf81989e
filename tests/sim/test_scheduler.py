import pytest

from workbench.sim import SECOND, Condition, Lock, Sim, ThreadGroup, ThreadKilled


def order_of_ties(seed):
    sim, order = Sim(seed), []
    for name in "abcdef":
        sim.spawn(name, "head", lambda name=name: order.append(name))
    sim.run()
    return "".join(order)


def test_seed_zero_runs_threads_in_order_of_arrival():
    assert order_of_ties(0) == "abcdef"


def test_a_seed_picks_one_of_many_orders():
    orders = [order_of_ties(seed) for seed in range(1, 9)]
    assert orders == [order_of_ties(seed) for seed in range(1, 9)]
    assert len(set(orders)) > 4


def locked_workers(sim, names):
    lock, entered = Lock(sim, "the lock"), []

    def work():
        with lock, lock:
            entered.append((sim.current.name, sim.now_us // SECOND))
            sim.sleep(10 * SECOND)

    return [sim.spawn(name, "head", work) for name in names], entered


def test_waiters_acquire_a_lock_in_order():
    sim = Sim()
    _, entered = locked_workers(sim, "abc")
    sim.run()
    assert entered == [("a", 0), ("b", 10), ("c", 20)]


@pytest.mark.parametrize(
    ("victims", "expected"),
    [
        pytest.param([0], [("a", 0), ("b", 1), ("c", 11)], id="owner"),
        pytest.param([1], [("a", 0), ("c", 10)], id="waiter"),
        pytest.param([0, 1], [("a", 0), ("c", 1)], id="owner-then-its-heir"),
    ],
)
def test_a_killed_thread_gives_up_its_claim_on_a_lock(victims, expected):
    sim = Sim()
    threads, entered = locked_workers(sim, "abc")
    sim.spawn("killer", "head", lambda: [sim.kill(threads[i]) for i in victims], delay_us=SECOND)
    sim.run()
    assert entered == expected


def test_a_held_thread_keeps_its_lock_until_it_is_released():
    sim = Sim()
    (first, second), entered = locked_workers(sim, "ab")
    sim.spawn("hold", "head", lambda: sim.set_held(first, True), delay_us=SECOND)
    sim.run()
    assert entered == [("a", 0)]
    assert second.blocked_by() is first
    sim.spawn("release", "head", lambda: sim.set_held(first, False), delay_us=5 * SECOND)
    sim.run()
    assert entered == [("a", 0), ("b", 15)]


@pytest.mark.parametrize(("ready_after", "expected"), [(2, (True, 2)), (9, (False, 5))])
def test_a_condition_wakes_its_waiter_or_times_out(ready_after, expected):
    sim, ready, results = Sim(), [], []
    signal = Condition(sim, "ready")

    def wait():
        results.append((signal.wait_until(lambda: ready, 5 * SECOND), sim.now_us // SECOND))

    sim.spawn("waiter", "head", wait)
    sim.spawn("setter", "head", lambda: (ready.append(1), signal.notify()), delay_us=ready_after * SECOND)
    sim.run()
    assert results == [expected]


def test_a_killed_thread_may_kill_the_thread_that_killed_it():
    sim, seen = Sim(), []

    def victim():
        try:
            sim.suspend()
        finally:
            sim.kill(killer)

    def kill():
        sim.kill(victim_thread)
        try:
            sim.sleep(1)
        except ThreadKilled:
            seen.append("killed at its next wait")

    victim_thread = sim.spawn("victim", "head", victim)
    killer = sim.spawn("killer", "head", kill)
    sim.run()
    assert seen == ["killed at its next wait"]
    assert not sim.threads


def test_each_step_calls_exactly_one_callback():
    sim, steps = Sim(), []
    sim.alarm_step = 0
    sim.on_alarm = sim.between_threads = lambda: steps.append((sim.step, sim.in_thread))
    sim.spawn("a", "head", lambda: (sim.tick(), sim.sleep(1), sim.tick()))
    sim.run()
    assert steps == [(1, False), (2, True), (3, False), (4, True), (5, False)]


def test_closing_unwinds_a_thread_that_stopped_the_run():
    sim, seen = Sim(), []

    def body():
        try:
            sim.stop_immediately()
            seen.append("went on")
        finally:
            seen.append("unwound")

    sim.spawn("a", "head", body)
    sim.spawn("b", "head", lambda: seen.append("another thread"))
    sim.run()
    assert seen == []
    sim.close()
    assert seen == ["unwound"]


def test_no_two_live_threads_share_a_name():
    sim = Sim()
    first, second, third = (sim.spawn("rpc", "head", lambda: None) for _ in range(3))
    assert (first.name, second.name, third.name) == ("rpc", "rpc (2)", "rpc (3)")
    sim.kill(second)
    sim.kill(first)
    assert [sim.spawn("rpc", "head", lambda: None).name for _ in range(3)] == ["rpc", "rpc (2)", "rpc (4)"]


def test_joining_a_group_waits_for_threads_added_meanwhile():
    sim, joined = Sim(), []
    group = ThreadGroup(sim)

    def first():
        sim.sleep(SECOND)
        group.add(sim.spawn("second", "head", lambda: sim.sleep(2 * SECOND)))

    def wait():
        group.join()
        joined.append(sim.now_us)

    group.add(sim.spawn("first", "head", first))
    sim.spawn("waiter", "head", wait)
    assert group.busy
    sim.run()
    assert (joined, group.busy) == ([3 * SECOND], False)


def generator_thread(sim, condition, is_ready, log):
    def body():
        try:
            sim.sleep(SECOND)
            log.append((yield from condition.waits_until(is_ready, 10 * SECOND, key="n1")))
            sim.sleep(SECOND)
        finally:
            log.append(sim.now_us // SECOND)

    return sim.spawn("task", "n1", body)


@pytest.mark.parametrize(("key", "expected"), [("", [True, 6]), ("n1", [True, 6]), ("n2", [True, 12])])
def test_a_generator_waits_without_a_greenlet_until_its_key_is_notified(key, expected):
    sim, log, seen = Sim(), [], []
    condition = Condition(sim, "a signal")
    thread = generator_thread(sim, condition, lambda: seen, log)

    def notify():
        seen.append((thread.greenlet, thread.waiting_for))
        condition.notify(key)

    sim.spawn("other", "n1", notify, delay_us=5 * SECOND)
    sim.run()
    assert (seen, log, sim.threads) == ([(None, "a signal")], expected, {})


@pytest.mark.parametrize("at_s", [0.5, 5])
def test_a_killed_generator_unwinds_before_kill_returns(at_s):
    sim, log = Sim(), []
    thread = generator_thread(sim, Condition(sim, "a signal"), lambda: False, log)
    sim.spawn(
        "killer", "n1", lambda: (sim.kill(thread), log.append(thread.done)), delay_us=int(at_s * SECOND)
    )
    sim.run()
    assert (log, sim.threads) == ([int(at_s), True], {})
