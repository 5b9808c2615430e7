"""A throwaway PostgreSQL server on loopback, for tests and benchmarks."""

import os
import select
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

PASSWORD = "only-for-tests"


def own_login(study, person, role="annotator"):
    """Give a person a login to an `api.Study`. Returns the URL, with its password."""
    address = study.add_login(person, role=role, password=PASSWORD)
    return address.replace("@", f":{PASSWORD}@", 1)


class Server:
    def __init__(self, folder, durable):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = installed[-1] if installed else shutil.which("initdb")
        assert initdb, "PostgreSQL's server is not installed; `make test` installs it on Debian."
        self._bin, self._data, self._numbers = Path(initdb).parent, folder / "data", count()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._root = f"postgresql://concord@127.0.0.1:{self.port}"
        self._options = (
            f"-h 127.0.0.1 -p {self.port} -k '' -c max_connections=200 -c fsync={int(durable)}"
        )
        self._run("initdb", "-U", "concord", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        # Any login that a test makes needs its password.
        rules = ["host all concord 127.0.0.1/32 trust", "host all all 127.0.0.1/32 scram-sha-256"]
        (self._data / "pg_hba.conf").write_text("\n".join([*rules, ""]))

    def start(self):
        self._run("pg_ctl", "start", "-o", self._options, "-l", self._data / "log")

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast")

    def new_database(self):
        """The URL of an empty database."""
        name = f"study_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        return f"{self._root}/{name}"

    def new_owned_database(self, rights="CREATEROLE"):
        """The URL of an empty database whose owner, as in a lab, is no superuser."""
        name = f"study_{next(self._numbers)}"
        self._execute(f"CREATE ROLE {name} LOGIN {rights} PASSWORD '{PASSWORD}'")
        self._execute(f"CREATE DATABASE {name} OWNER {name}")
        return f"postgresql://{name}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def drop_database(self, url):
        """Its hundreds of files are quick to delete only until they have reached the disk."""
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def empty_database(self, url):
        """Put a new database at the same address."""
        self.drop_database(url)
        self._execute(f"CREATE DATABASE {url.rpartition('/')[2]}")

    def _execute(self, statement):
        with psycopg.connect(f"{self._root}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *args):
        command = [self._bin / program, "-D", self._data, *args]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_server(durable=False):
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()


class Relay:
    """A network between a client and the test server, which can fail at the worst moment."""

    def __init__(self, url):
        self._port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        self._withholding, self._delivering = False, threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._delivering.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def withhold_next_commit(self):
        """Of a write. The client loses its connection, and the server hears nothing of it."""
        self._withholding = True

    def deliver_commit(self):
        self._delivering.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._pass_on, args=[client], daemon=True).start()

    def _pass_on(self, client):
        wrote = False
        with (
            client,
            socket.create_connection(("127.0.0.1", self._port)) as server,
            suppress(OSError),
        ):
            while data := (source := select.select([client, server], [], [])[0][0]).recv(2**16):
                wrote |= self._withholding and source is server and b"INSERT 0 " in data
                if source is client and self._withholding and wrote and b"COMMIT\0" in data:
                    self._withholding = False
                    client.close()
                    self._delivering.wait()
                (server if source is client else client).sendall(data)
                if client.fileno() < 0:
                    server.recv(2**16)
                    return
