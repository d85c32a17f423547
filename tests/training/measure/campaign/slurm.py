"""A Slurm of one node, from Debian's packages, whose files, sockets and daemons are all its own."""

import getpass
import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PACKAGES = ("slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins", "munge", "libmunge2")
LIBRARIES = ("libhwloc15", "liblua5.1-0")

_CONFIGURATION = """
ClusterName=clangpass
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket={folder}/munge.socket
PluginDir={plugins}
PlugStackConfig={folder}/plugstack.conf
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
NodeName={host} NodeAddr={address} CPUs=16
PartitionName=test Nodes=ALL Default=YES State=UP
"""


def own_address():
    """The daemons listen where the machine's name leads."""
    return socket.gethostbyname(socket.gethostname())


def unpack(folder):
    """Neither step needs root, and no service is started, as it would be by an installation."""
    subprocess.run(["apt-get", "--quiet", "download", *PACKAGES, *LIBRARIES], cwd=folder, check=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    return folder


@contextmanager
def running(root):
    """It gives the variables with which Slurm's commands find it."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))  # short, for the sockets
        (plugins,) = root.glob("usr/lib/*/slurm-wlm")
        host = socket.gethostname().partition(".")[0]
        settings = {
            "host": host,
            "address": own_address(),
            "ports": _free_ports(),
            "user": getpass.getuser(),
            "folder": folder,
            "plugins": plugins,
        }
        (folder / "slurm.conf").write_text(_CONFIGURATION.format(**settings))
        # Unlike the second version's plugin, this one leaves systemd and the machine's cgroups alone.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        variables = {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{root}/usr/bin:{root}/usr/sbin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{plugins}:{plugins.parent}",
        }
        environment = os.environ | variables
        files = (
            f"--{kind}={folder}/munge.{kind.partition('-')[0]}"
            for kind in ("socket", "key-file", "pid-file", "seed-file")
        )
        log = stack.enter_context((folder / "log").open("w"))
        for command in (
            ["munged", "--foreground", "--force", *files],
            ["slurmctld-wlm", "-D"],
            ["slurmd-wlm", "-D", "-d", f"{root}/usr/sbin/slurmstepd-wlm"],
        ):
            stack.callback(_stop, subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log))
            _wait_for((folder / "munge.socket").exists, folder)
        _wait_for(lambda: _output(["sinfo", "--noheader", "--format=%T"], environment) == "idle", folder)
        try:
            yield variables
        finally:
            _output(["scancel", "--partition=test"], environment)
            _wait_for(lambda: not _output(["squeue", "--noheader"], environment), folder)


def _free_ports():
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in (first, second)]


def _output(command, environment):
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120).stdout.strip()


def _wait_for(condition, folder):
    end = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < end, (folder / "log").read_text()
        time.sleep(0.2)


def _stop(daemon):
    daemon.terminate()
    try:
        daemon.wait(30)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()
