"""Usage: damage.py FILE SECTION SEED. Overwrites some bytes of one section of an ELF file."""
import random
import re
import subprocess
import sys

path, section, seed = sys.argv[1:]
table = subprocess.check_output(["readelf", "-SW", path], text=True)
place = re.search(r" %s +\w+ +\w+ (\w+) (\w+)" % re.escape(section), table)
start, size = int(place[1], 16), int(place[2], 16)
chance = random.Random(seed)
with open(path, "r+b") as file:
    for _ in range(chance.choice([1, 4, 30])):
        file.seek(start + chance.randrange(chance.choice([min(size, 32), size])))
        file.write(bytes([chance.choice([0, 0x0F, 0x7F, 0x80, 0xFF, chance.randrange(256)])]))
