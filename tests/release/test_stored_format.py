"""The management daemon opens, whole, what the first release's daemon has written.

The files in stores/ are never recorded again: a new format gets new files beside them. The etcd one has a
key and its value, in hexadecimal, on each line.
"""

import base64
import json
import shutil
import socket
import subprocess
import time
import unittest

from release import HERE, STAGE, attempt, run, scratch

WEFT = STAGE / "bin/weft"
COLUMNS = ("Id", "Type", "Status", "Hostname", "Pid", "Tags", "ReleaseVersion")
TAGS = {"empty": "", "note": "süd, 2nd floor", "rack": "r12"}


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


class StoredFormat(unittest.TestCase):
    def setUp(self):
        self.home = scratch()

    def start(self, *words, **how):
        process = self.enterContext(subprocess.Popen(words, cwd=self.home, text=True, **how))
        self.addCleanup(process.kill)
        return process

    def expect_everything(self, store, agents_pid):
        key = ["--key-file", self.home / "key"]
        daemon = self.start(
            WEFT, "mgmtd", *key, "--listen=tcp://127.0.0.1:0", "--store", store, stdout=subprocess.PIPE
        )
        greeting = daemon.stdout.readline()
        self.assertIn("listening on ", greeting)

        def ask(*words):
            server = ["--server", greeting.split()[-1], "--timeout=60"]
            return json.loads(run(WEFT, "admin", *key, *server, *words, "--json"))

        nodes = ask("list-nodes")
        self.assertEqual(nodes[0]["Type"], "MGMTD")
        self.assertEqual(
            [tuple(node[column] for column in COLUMNS) for node in nodes if node["Type"] != "MGMTD"],
            [
                (7, "CLIENT", "HEARTBEAT_CONNECTING", None, None, {}, None),
                (100, "META", "HEARTBEAT_CONNECTING", "meta1", agents_pid, {"zone": "a"}, "0.1.0"),
                (4294967295, "STORAGE", "DISABLED", None, None, TAGS, None),
            ],
        )
        for kind, version, text in (("META", 3, "threads = 3\n"), ("STORAGE", 1, '# größer\n\tchunk = "4M"')):
            self.assertEqual(ask("get-config", kind), {"Type": kind, "ConfigVersion": version, "Text": text})

    def test_sqlite(self):
        shutil.copyfile(HERE / "stores/format-1.db", self.home / "store.db")
        self.expect_everything("store.db", 13071)

    @unittest.skipUnless(shutil.which("etcd"), "needs etcd-server")
    def test_etcd(self):
        place, peers = (f"127.0.0.1:{port}" for port in free_ports(2))
        urls = [f"--{flag}-client-urls=http://{place}" for flag in ("listen", "advertise")]
        self.start("etcd", *urls, f"--listen-peer-urls=http://{peers}", stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + 60
        for line in (HERE / "stores/format-1.etcd").read_text().splitlines():
            key, value = line.split()
            fields = {"key": key.encode(), "value": bytes.fromhex(value)}
            body = json.dumps({name: base64.b64encode(data).decode() for name, data in fields.items()})
            while attempt("curl", "--fail", "--data", body, f"http://{place}/v3/kv/put").returncode != 0:
                self.assertLess(time.monotonic(), deadline, "etcd does not answer")
                time.sleep(0.1)
        self.expect_everything(f"etcd://{place}", 13120)
