"""Real servers on loopback, for tests and benchmarks."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from distributed import Client

LOOPBACK = "127.0.0.1"


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)


@contextmanager
def running(command, folder, **options):
    with (folder / "log").open("ab") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class DaskCluster:
    def __init__(self, stack, folder):
        self._stack, self._folder, self.workers = stack, folder, []
        (port,) = free_ports(1)
        self.address = f"tcp://{LOOPBACK}:{port}"
        self.scheduler = self._start("scheduler", "--port", str(port))
        self.client = stack.enter_context(Client(self.address, timeout=90, set_as_default=False))

    def add_workers(self, count, cores=None):
        """Start workers of one thread each, perhaps each tied to one of `cores`."""
        for number in range(count):
            tie = cores and (lambda core=cores[number]: os.sched_setaffinity(0, {core}))
            options = ("--nthreads", "1", "--no-nanny", "--local-directory", self._folder)
            self.workers.append(self._start("worker", self.address, *options, preexec_fn=tie))
        wait_until(lambda: len(self.client.nthreads()) == len(self.workers))

    def _start(self, *arguments, **options):
        local = ("--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0")
        command = [sys.executable, "-m", "dask", *arguments, *local]
        return self._stack.enter_context(running(command, self._folder, **options))


@contextmanager
def dask_cluster(folder):
    with ExitStack() as stack:
        yield DaskCluster(stack, folder)


@contextmanager
def seaweedfs(program, folder):
    """An S3 server. Yields the environment that points a client at it and nowhere else."""
    ports = iter(free_ports(8))
    addresses = {
        f"-{service}.port{kind}": next(ports)
        for service in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    key = {"accessKey": "dummy", "secretKey": "dummy"}
    identity = {"name": "test", "credentials": [key], "actions": ["Admin", "Read", "Write", "List"]}
    anyone = {"name": "anonymous", "actions": ["Read:public", "List:public"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity, anyone]}))
    command = [program, "server", "-s3", "-s3.config=s3.json", "-dir=.", "-volume.max=24"]
    command += [f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", "-master.volumeSizeLimitMB=64"]
    command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
    command += [f"{flag}={port}" for flag, port in addresses.items()]
    with running(command, folder):
        wait_until(lambda: is_listening(addresses["-s3.port"]))
        yield {
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{addresses['-s3.port']}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
