"""A real primary, replica and three sentinels."""
import pytest

from harness import wait_for
from harness.promises import check_echoed

SENTINEL = """
sentinel monitor main 127.0.0.1 {port} 2
sentinel down-after-milliseconds main 700
sentinel failover-timeout main 2000
"""


def knows_everyone(sentinel):
    master = sentinel.client.sentinel_master("main")
    replicas = sentinel.client.sentinel_slaves("main")
    return master["num-other-sentinels"] == 2 and [each["master-link-status"] for each in replicas] == ["ok"]


@pytest.mark.parametrize("cause", ["crash", "order"])
def test_the_same_daemons_follow_a_failover(lab, endpoints, cause):
    primary = lab.redis("--repl-diskless-sync-delay", "0")
    replica = lab.redis("--replicaof", "127.0.0.1", primary.port)
    wait_for(lambda: replica.client.info("replication")["master_link_status"] == "up")
    sentinels = [lab.redis("--sentinel", config=SENTINEL.format(port=primary.port)) for _ in range(3)]
    addresses = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in sentinels)
    fleet = lab.fleet(primary, url=f"redis+sentinel://{addresses}/main")
    north = endpoints.add("north", held=True)
    fleet.start([north.config(retries=0)])
    task = fleet.submit(items=[1, 2, 3])
    north.wait_for_requests(3)
    wait_for(lambda: replica.client.exists(task) and all(map(knows_everyone, sentinels)))

    if cause == "crash":
        primary.kill()
    else:
        sentinels[0].client.execute_command("SENTINEL", "FAILOVER", "main")
    # Not asked of the replica, whose promotion cuts off its clients.
    wait_for(lambda: sentinels[0].client.sentinel_master("main")["port"] == replica.port)
    fleet.redis, fleet.raw = replica.client, replica.raw
    north.release()

    check_echoed(fleet, task, [1, 2, 3])
    check_echoed(fleet, fleet.submit(query=4), [4])
