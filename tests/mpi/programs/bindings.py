"""Calls through mpi4py, which loads MPI late and asks for MPI_THREAD_MULTIPLE, on one rank."""
from array import array

from mpi4py import MPI

world, got = MPI.COMM_WORLD, array("i", [0] * 9)
request = world.Irecv(got)
world.Send(array("i", [1, 2, 3]), 0, 7)
request.Wait()
world.Allreduce(MPI.IN_PLACE, got)
print(got[2])
