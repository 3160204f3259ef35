"""Forks the tests' workers from a process that has already imported their framework.

The tests start hundreds of workers, and importing takes longer than most of their work. Each is
still a process of its own. Run as a script, this file is the process that they are forked from.
"""

import gc
import os
import pickle
import runpy
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.metadata import version
from tempfile import TemporaryFile

import psutil

from tribench.workers.messages import LIFELINE
from tribench.workers.process import launch as launch_anew

# By a variable that only that framework's workers have. None of these may compute or compile:
# that would start threads, which a forked process would wait for in vain.
IMPORTS = {
    "TORCH_LOGS": "import torch._inductor.compile_fx; torch._inductor.cpu_vec_isa.pick_vec_isa()",
    "XLA_PYTHON_CLIENT_PREALLOCATE": (
        "import flax.nnx, optax, scipy.linalg, jaxlib.mlir.dialects.mhlo"
    ),
    "TF_USE_LEGACY_KERAS": "import tensorflow, keras",
}
UNOPTIMISED = "TESTS_UNOPTIMISED"
LONGEST_MESSAGE = 2**17
RARE_COLLECTION = 50_000  # new objects between two searches for garbage; Python's default is 700
parents, one_at_a_time = {}, threading.Lock()


def launch(python, variables, log, lifeline):
    """In place of tribench's own. The tests' compile caches stand in for a run's empty one."""
    if python != sys.executable:
        return launch_anew(python, variables, log, lifeline)
    variables = {k: v for k, v in variables.items() if v != variables.get("TMPDIR")}
    (requests, stdin), (stdout, replies) = os.pipe(), os.pipe()
    pid = fork(variables, [], [requests, replies, log.fileno(), lifeline])
    os.close(requests), os.close(replies)
    return Forked(pid, stdin, stdout)


def run_script(arguments, variables):
    """Gives whether it ran to its end, and what it printed on each stream."""
    status, finished = os.pipe()
    with open(os.devnull) as nothing, TemporaryFile() as out, TemporaryFile() as err:
        fork(variables, arguments, [nothing.fileno(), out.fileno(), err.fileno(), finished])
        os.close(finished)
        with open(status, "rb") as pipe:
            has_finished = bool(pipe.read(1))
        out.seek(0), err.seek(0)
        return has_finished, out.read().decode(), err.read().decode()


def fork(variables, arguments, descriptors):
    variables = os.environ | variables
    key = tuple(map(variables.get, IMPORTS))
    with one_at_a_time:
        parent = parents[key] = parents.get(key) or start_parent(variables)
        socket.send_fds(parent, [pickle.dumps((variables, os.getcwd(), arguments))], descriptors)
        return int(parent.recv(LONGEST_MESSAGE))


def start_parent(variables):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    code = "\n".join(code for name, code in IMPORTS.items() if name in variables)
    variables = variables | {"OPENBLAS_NUM_THREADS": "1"}  # the other tests need the other cores
    command = [sys.executable, "-P", "-u", "-X", "utf8", __file__, code]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with theirs:
        subprocess.run(command, stdin=theirs, env=variables, check=True, **quiet)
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


def skip_optimisations():
    """Compiling then takes a quarter to a half of the time."""
    os.environ["XLA_FLAGS"] = (
        "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
        "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true"
    )
    if tf := sys.modules.get("tensorflow"):
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def fork_when_asked(tests):
    """Returns only in a new process, and exits when the tests have ended."""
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
    import tribench_numpy.training  # noqa: F401
    from tribench.workers import serve

    # No test depends on real speed.
    serve.wait_until_quiet, serve.Host.peak_flops = lambda: None, lambda host: 1e11
    version("numpy")  # which imports a parser that every worker needs
    gc.disable()
    with suppress(Exception):  # a worker then meets the same trouble, and explains it
        exec(sys.argv[1])
    gc.freeze()
    gc.set_threshold(RARE_COLLECTION)
    gc.enable()
    with socket.socket(fileno=os.dup(0)) as tests:
        variables, folder, arguments, (*standard, last) = fork_when_asked(tests)
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate(standard):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.clear()
    os.environ |= variables | {LIFELINE: str(last)}
    os.chdir(folder)
    if UNOPTIMISED in variables:
        skip_optimisations()
    if arguments:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")
        os.write(last, b"finished")
        os._exit(0)
    serve.serve()
