"""Runs a rank of Hydra's behind a server that, like Slurm's, takes no second "init".

Usage: one_init.py COMMAND...
"""
import os
import socket
import subprocess
import sys

hydra = socket.socket(fileno=int(os.environ["PMI_FD"])).makefile("rwb", 0)
ours, theirs = socket.socketpair()
os.environ.update(PMI_FD=str(theirs.fileno()), PMI_JOBID="7.2", SLURM_JOB_ID="7", SLURM_STEP_ID="2")
rank = subprocess.Popen(sys.argv[1:], pass_fds=[theirs.fileno()])
theirs.close()
for number, request in enumerate(ours.makefile("rb")):
    assert request.startswith(b"cmd=init ") == (number == 0), request
    hydra.write(request)
    ours.sendall(hydra.readline())
sys.exit(rank.wait())
