"""Forks the tests' workers from a process that has already imported their framework.

The tests start hundreds of workers, and importing takes longer than most of their work. Each is
still a process of its own. Run as a script, this file is the process that they are forked from.
"""

import gc
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading

import psutil

from tribench import worker_log
from tribench.workers.messages import LIFELINE
from tribench.workers.process import launch as launch_anew

# By a variable that only that framework's workers have. None of these starts a thread.
PREPARATIONS = {
    "TORCH_LOGS": "import torch._inductor.compile_fx; torch._inductor.cpu_vec_isa.pick_vec_isa()",
    "KERAS_BACKEND": "import tensorflow, keras",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "import jax, flax.nnx, optax",
}
LONGEST_MESSAGE = 2**17
parents, one_at_a_time = {}, threading.Lock()


def launch(python, variables, log, lifeline):
    """In place of tribench's own. A timed run, which has a cache of its own, keeps that."""
    if python != sys.executable or "TMPDIR" in variables:
        return launch_anew(python, variables, log, lifeline)
    lasting = {name: value for name, value in variables.items() if name != worker_log.VARIABLE}
    (requests, stdin), (stdout, replies) = os.pipe(), os.pipe()
    with one_at_a_time:
        key = frozenset(lasting.items())
        parent = parents[key] = parents.get(key) or start_parent(lasting)
        message = pickle.dumps((os.environ | variables, os.getcwd()))
        socket.send_fds(parent, [message], [requests, replies, log.fileno(), lifeline])
        pid = int(parent.recv(LONGEST_MESSAGE))
    os.close(requests), os.close(replies)
    return Forked(pid, stdin, stdout)


def start_parent(variables):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    code = "\n".join(code for name, code in PREPARATIONS.items() if name in variables)
    command = [sys.executable, "-P", "-u", __file__, code]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with theirs:
        subprocess.run(command, stdin=theirs, env=os.environ | variables, check=True, **quiet)
    return ours


class Forked:
    """What a `Worker` needs of a `Popen`. Only a parent could know the true exit status."""

    returncode = 1

    def __init__(self, pid, stdin, stdout):
        self.pid, self.stats = pid, psutil.Process(pid)
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")

    def poll(self):
        return None if self.stats.is_running() else self.returncode

    def wait(self, timeout=None):
        psutil.wait_procs([self.stats], timeout)


def fork_workers(tests):
    """Returns only in a new worker, and exits when the tests have ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no dead worker is left as a zombie
    while True:
        message, descriptors, *_ = socket.recv_fds(tests, LONGEST_MESSAGE, 4)
        if not message:
            os._exit(0)
        if not (pid := os.fork()):
            return *pickle.loads(message), descriptors
        for descriptor in descriptors:
            os.close(descriptor)
        tests.send(str(pid).encode())


if __name__ == "__main__":
    if os.fork():  # it is then no child of the tests, which check that they are left with none
        os._exit(0)
    from tribench.workers.serve import serve

    gc.disable()
    exec(sys.argv[1])
    gc.freeze()
    with socket.socket(fileno=os.dup(0)) as tests:
        variables, folder, (*standard, lifeline) = fork_workers(tests)
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate(standard):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.clear()
    os.environ |= variables | {LIFELINE: str(lifeline)}
    os.chdir(folder)
    serve()
