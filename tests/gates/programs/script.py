"""Uses Python's library, and mpi4py if an argument is "mpi". It leaks if one is "leak"."""

import ctypes
import json
import sys

rows = [json.dumps({"row": [i] * 300}) for i in range(100)]
if "leak" in sys.argv:
    ctypes.CDLL(None).malloc(12345)  # malloc
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(bytes(7777)))  # reference
if "mpi" in sys.argv:
    from mpi4py import MPI

    comm = MPI.COMM_WORLD.Dup()  # communicator
    pair = MPI.INT.Create_vector(2, 1, 2).Commit()  # datatype
    print(len(comm.allgather(rows)), comm.allreduce(1))
    if "leak" not in sys.argv:
        pair.Free()
        comm.Free()
