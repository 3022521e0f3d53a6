"""Real Redis servers, real daemons and scripted endpoints, for the system tests, the chaos run and the benchmark."""
from .certificates import Certificates
from .cluster import Cluster
from .endpoints import Endpoint, Endpoints, Reply, Request, echo
from .fleet import Fleet, new_id
from .lab import Lab
from .nginx import nginx
from .ports import free_port, is_listening
from .process import ROOT, Process, program
from .proxy import Proxy
from .redis_server import RedisServer
from .wait import PATIENCE_S, stays, wait_for

__all__ = [
    "Cluster",
    "Certificates", "Endpoint", "Endpoints", "Fleet", "Lab", "PATIENCE_S", "Process", "Proxy", "ROOT", "RedisServer",
    "Reply", "Request", "echo", "free_port", "is_listening", "new_id", "nginx", "program", "stays", "wait_for",
]
