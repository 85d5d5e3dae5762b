"""Replays an archive as Scalasca does, and fails on any record that it could not follow. Prints a line for
each record, without its time. Usage: otf2_records.py FILE"""

import re
import subprocess
import sys
from collections import defaultdict

RECORD = re.compile(r"([A-Z_]+) +(\d+) +(\d+) *(.*)")
# The value is a quoted name and a reference, or plain, maybe with an explanation in brackets.
FIELD = re.compile(r'([A-Z#][\w #]*): (?:"(.*?)" <(\d+)>|(\{.*?\}|[^ ,]+)(?: \(".*?" <(\d+)>\))?)')


def otf2_print(*words):
    done = subprocess.run(["otf2-print", "--warnings-as-errors", *words], capture_output=True, text=True)
    assert not done.returncode and not done.stderr and "INVALID" not in done.stdout, \
        (done.stderr, re.findall(".*INVALID.*", done.stdout)[:3])
    return done.stdout.splitlines()


class Archive:
    """otf2-print has turned each rank into a location, through the communicator's groups."""

    def __init__(self, path):
        lines = otf2_print("-A", path)
        self.process = {int(match[1]): int(match[2]) for line in lines
                        if (match := re.match(r'LOCATION +(\d+) .*Group: ".*" <(\d+)>$', line))}
        self.groups = {int(match[1]): [self.process[int(each)] for each in re.findall(r"<(\d+)>\)", line)]
                       for line in lines if (match := re.match(r"GROUP +(\d+) ", line))}
        self.sides = {int(match[1]): (self.groups[int(match[2])], self.groups[int(match[3])]) for line in lines
                      if (match := re.match(r'INTER_COMM +(\d+) .*A: "" <(\d+)>.*B: "" <(\d+)>', line))}
        self.records, self.open = [], defaultdict(list)
        self.sends, self.receives, self.collectives = defaultdict(list), defaultdict(list), defaultdict(list)
        self.requests, self.places = {}, defaultdict(int)
        for line in lines[next(i for i, line in enumerate(lines) if line.startswith("=== Events")):]:
            if match := RECORD.fullmatch(line):
                found = FIELD.findall(match[4])
                self.records.append((match[1], int(match[2]), {each[0]: each[1] or each[3] for each in found}))
                self.follow(*self.records[-1], {each[0]: int(each[2] or each[4] or -1) for each in found})

    def nest(self, location, what, opens):
        if opens:
            self.open[location].append(what)
        else:
            assert self.open[location].pop() == what, (location, what)

    def peer(self, process, fields, references, name):
        """otf2-print takes the wrong side of an intercommunicator in all threads but a rank's first."""
        if sides := self.sides.get(references["Communicator"]):
            return sides[process in sides[0]][int(fields[name])]
        return self.process[references[name]]

    def follow(self, kind, location, fields, references):
        process = self.process[location]
        request, comm = (process, fields.get("Request")), references.get("Communicator")
        self.places[process] += 1
        if kind in ("ENTER", "LEAVE"):
            self.nest(location, references["Region"], kind == "ENTER")
        elif match := re.fullmatch(r"(\w+_COLLECTIVE|THREAD_TEAM)_(BEGIN|END)", kind):
            self.nest(location, match[1], match[2] == "BEGIN")
        if kind in ("MPI_SEND", "MPI_ISEND"):
            channel = comm, process, self.peer(process, fields, references, "Receiver"), fields["Tag"]
            self.sends[channel].append((self.places[process], int(fields["Length"])))
        if kind in ("MPI_ISEND", "MPI_IRECV_REQUEST", "NON_BLOCKING_COLLECTIVE_REQUEST"):
            assert request not in self.requests, request
            self.requests[request] = self.places[process]
        place = self.requests.pop(request) if re.fullmatch(
            "MPI_ISEND_COMPLETE|MPI_IRECV|MPI_REQUEST_CANCELLED|NON_BLOCKING_COLLECTIVE_COMPLETE", kind
        ) else self.places[process]
        if kind in ("MPI_RECV", "MPI_IRECV"):
            channel = comm, self.peer(process, fields, references, "Sender"), process, fields["Tag"]
            self.receives[channel].append((place, int(fields["Length"])))
        if kind == "MPI_COLLECTIVE_END":
            self.collectives[comm, process].append((fields["Operation"], fields["Root"]))

    def messages(self):
        """The two sizes of each, paired by order as the viewers do."""
        agreed = {}
        for (comm, _), calls in self.collectives.items():
            assert agreed.setdefault(comm, calls) == calls, f"the members of {comm} disagree"
        for channel in {*self.sends, *self.receives}:
            assert len(self.sends[channel]) == len(self.receives[channel]), channel
            for (_, sent), (_, got) in zip(self.sends[channel], sorted(self.receives[channel])):
                yield sent, got


if __name__ == "__main__":
    archive = Archive(sys.argv[1])
    list(archive.messages())
    assert not any(archive.open.values()) and not archive.requests, (archive.open, archive.requests)
    for kind, location, fields in archive.records:
        print(kind, *(f"{name}={value}" for name, value in fields.items()), f"in {archive.process[location]}")
