"""Prints sender, receiver, messages and bytes for the links of a Paje file. Usage: traffic.py FILE"""

import re
import sys
from collections import defaultdict

ranks, starts, totals = {}, {}, defaultdict(lambda: [0, 0])
with open(sys.argv[1]) as file:
    lines = iter(file)
    for line in lines:
        words = line.split()
        if words[0] == "5":
            ranks[words[2]] = ranks[words[4]] if words[3] == "_T" else int(words[6])
        elif words[0] == "15":
            # The call that sends follows the start of its link, or the definition of its name.
            call = next(each for each in lines if not each.startswith("4 "))
            starts[words[6]] = ranks[words[5]], int(re.search(r"bytes=(\d+)", call)[1])
        elif words[0] == "16":
            sender, size = starts.pop(words[6])
            totals[sender, ranks[words[5]]][0] += 1
            totals[sender, ranks[words[5]]][1] += size
for pair, total in totals.items():
    print(*pair, *total)
