"""A private certificate authority, made with the openssl command."""
import ssl
import subprocess
from typing import NamedTuple


class Identity(NamedTuple):
    cert: str
    key: str


class Certificates:
    """`ca` is the path of the authority's certificate; `server` is valid for localhost and 127.0.0.1."""

    def __init__(self, directory):
        self._directory = directory
        self._authority = self._make("Test authority", "-addext", "keyUsage=critical,keyCertSign")
        self.ca = self._authority.cert
        self.server = self.issue("server", "DNS:localhost,IP:127.0.0.1")
        self.client = self.issue("client", "DNS:client.test")
        self.wrong_name = self.issue("elsewhere", "DNS:elsewhere.test")

    def issue(self, name, alternative_names):
        return self._make(name, "-CA", self._authority.cert, "-CAkey", self._authority.key,
                          "-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={alternative_names}")

    def server_context(self, identity=None, require_client=False):
        """For an endpoint's `tls` option."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*(identity or self.server))
        if require_client:
            context.load_verify_locations(self.ca)
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def _make(self, name, *options):
        stem = self._directory / name.replace(" ", "-").lower()
        identity = Identity(f"{stem}.pem", f"{stem}.key")
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                        "-days", "2", "-subj", f"/CN={name}", "-out", identity.cert, "-keyout", identity.key, *options],
                       check=True, capture_output=True)
        return identity
