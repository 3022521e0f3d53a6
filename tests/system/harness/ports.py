"""Loopback ports that no other test, in this process or another, will take."""
import random
import socket

# Below the ports that the kernel gives to clients, so a restarted server finds its port still free.
_PORTS = range(11000, 22000)
_CLUSTER_BUS_OFFSET = 10000
_reservations = []


def _reserve(port):
    """A name in the abstract socket space is a machine-wide lock that goes with its process."""
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0muster-test-port-{port}")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
    except OSError:
        lock.close()
        return False
    _reservations.append(lock)
    return True


def free_port(cluster_bus=False):
    """A port that nothing listens on. With cluster_bus, Redis Cluster's second port is reserved too."""
    for port in random.SystemRandom().sample(_PORTS, 200):
        if _reserve(port) and (not cluster_bus or _reserve(port + _CLUSTER_BUS_OFFSET)):
            return port
    raise RuntimeError("no free port")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
