"""A real Redis Cluster: three primaries with a replica each."""
import re

import redis

from .wait import wait_for

SLOTS = 16384
_OPTIONS = ("--cluster-enabled", "yes", "--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no",
            "--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration", "no",
            "--repl-diskless-sync-delay", "0")
_TRY_ELSEWHERE = re.compile(r"MOVED |ASK |CLUSTERDOWN |TRYAGAIN ")


class _Client(redis.Redis):
    """Sends each command to whichever node takes it, and waits out a failover. KEYS goes to every primary."""

    def __init__(self, cluster, kind):
        super().__init__(unix_socket_path="/nonexistent/commands-go-to-the-nodes")
        self._cluster, self._kind = cluster, kind

    def execute_command(self, *words, **options):
        if words[0] == "KEYS":
            return [key for node in self._cluster.primaries() for key in getattr(node, self._kind).keys(words[1])]
        return wait_for(lambda: self._try_nodes(words, options), f"the Cluster takes {words[0]}")[0]

    def _try_nodes(self, words, options):
        for node in self._cluster.running():
            try:
                return [getattr(node, self._kind).execute_command(*words, **options)]
            except redis.ConnectionError:
                continue
            except redis.ResponseError as error:
                if not _TRY_ELSEWHERE.match(str(error)):
                    raise
        return None


def _ask(node, *words):
    return _raw(node, "CLUSTER", *words)


def _raw(node, *words):
    """The reply as it comes: each version of redis-py parses those about the Cluster in its own way."""
    connection = node.client.connection_pool.get_connection("")
    try:
        connection.send_command(*words)
        return connection.read_response()
    finally:
        node.client.connection_pool.release(connection)


class Cluster:
    """Stands in for a RedisServer in a Fleet. Its `url` names the first node only."""

    def __init__(self, lab, replicas=True):
        self.nodes = [lab.redis(*_OPTIONS) for _ in range(6 if replicas else 3)]
        self.url = self.nodes[0].url
        self.client, self.raw = _Client(self, "client"), _Client(self, "raw")
        for number, node in enumerate(self.nodes):
            node.id = _ask(node, "MYID")
            _ask(node, "SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(self.nodes[:3]):
            _ask(node, "ADDSLOTS", *range(number * SLOTS // 3, (number + 1) * SLOTS // 3))
        for number, node in enumerate(self.nodes):
            for other in self.nodes[:number]:
                _ask(node, "MEET", "127.0.0.1", other.port)
        for primary, replica in zip(self.nodes, self.nodes[3:]):
            wait_for(lambda: primary.id in _ask(replica, "NODES"), "a replica meets its primary")
            _ask(replica, "REPLICATE", primary.id)
        self.wait_until_whole()

    def running(self):
        return [node for node in self.nodes if node.process.running]

    def primaries(self):
        return [node for node in self.running() if node.client.info("replication")["role"] == "master"]

    def wait_until_whole(self):
        """Until each node sees all the others in their roles, and each replica has its primary's data."""
        def is_whole(node):
            replication, view = node.client.info("replication"), _ask(node, "NODES")
            return (replication.get("master_link_status", "up") == "up" and "fail" not in view
                    and view.count("slave") == len(self.nodes) - 3 and view.count(" connected") == len(self.nodes)
                    and {"cluster_state:ok", f"cluster_slots_ok:{SLOTS}"} <= set(_ask(node, "INFO").split()))
        wait_for(lambda: all(map(is_whole, self.nodes)), "the Cluster is whole")

    def slot_of(self, key):
        return _ask(self.running()[0], "KEYSLOT", key)

    def primary_of(self, key):
        """As far as the first running node knows."""
        slot = self.slot_of(key)
        port = next(owner[1] for first, last, owner, *_ in _ask(self.running()[0], "SLOTS") if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    def kill_primary(self, node):
        """Kills it at a moment when its replica has every write, since Muster's promises hold for those Redis keeps."""
        node.client.execute_command("CLIENT", "PAUSE", 60000, "WRITE")

        def replica_has_all():
            replication = node.client.info("replication")
            return "slave0" not in replication or replication["slave0"]["offset"] == replication["master_repl_offset"]
        wait_for(replica_has_all, "the replica catches up")
        node.kill()

    def start_moving(self, key, target):
        """Begins to move a key's slot, and moves that key. Returns a function that completes the move."""
        slot, source = self.slot_of(key), self.primary_of(key)
        _ask(target, "SETSLOT", slot, "IMPORTING", source.id)
        _ask(source, "SETSLOT", slot, "MIGRATING", target.id)

        def move(*keys):
            _raw(source, "MIGRATE", "127.0.0.1", target.port, "", 0, 30000, "KEYS", *keys)

        def complete():
            while keys := _ask(source, "GETKEYSINSLOT", slot, 1000):
                move(*keys)
            for node in dict.fromkeys([target, source, *self.primaries()]):
                _ask(node, "SETSLOT", slot, "NODE", target.id)
        move(key)
        return complete
