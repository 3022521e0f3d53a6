"""A private nginx, for loads that a scripted endpoint could not keep up with."""
import shutil

from .ports import free_port, is_listening
from .wait import wait_for

_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{ worker_connections 16000; multi_accept on; }}
http {{
    access_log off;
    {shared}
    keepalive_requests 1000000000;
    keepalive_timeout 300s;
    default_type application/json;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{ listen 127.0.0.1:{port} backlog=16384 {tls}; {directives} }}
}}
"""


def nginx(lab, directives, identity=None, shared="", http2=False):
    """Returns the process, with a `port`. `directives` go in its `server` block, and `shared` in `http`."""
    port = free_port()
    folder = lab.directory / f"nginx-on-{port}"
    folder.mkdir()
    tls = f"ssl; ssl_certificate {identity.cert}; ssl_certificate_key {identity.key}" if identity else ""
    tls = f"http2 {tls}" if http2 else tls
    (folder / "nginx.conf").write_text(_CONFIG.format(port=port, tls=tls, directives=directives, shared=shared))
    server = lab.spawn(shutil.which("nginx") or "/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf")
    server.port = port
    wait_for(lambda: is_listening(port) or not server.running)
    assert server.running, server.tail()
    return server
