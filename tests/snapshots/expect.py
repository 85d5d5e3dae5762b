"""Checks what a program has said of its blocks, in the file "said", against a snapshot.

Arguments: the trace, then options of litl_heap. A line has an address with its bits flipped, a
label, and a root's name or "lost"."""
import json
import subprocess
import sys

with open("said") as said:
    claims = [line.rstrip("\n").split(";") for line in said]
assert claims, "the program said nothing"
questions = "".join(
    f"why --json {' '.join(sys.argv[2:])} {int(hidden, 16) ^ (2**64 - 1):#x}\n" for hidden, _, _ in claims
)
text = subprocess.run(
    ["litl_heap", "shell", sys.argv[1]], input=questions, stdout=subprocess.PIPE, text=True, check=True
).stdout
wrong = []
for _, label, root in claims:
    answer, end = json.JSONDecoder().raw_decode(text := text.lstrip())
    text = text[end:]
    block = answer["blocks"][0]
    found = "lost" if block["state"] in ("lost", "indirectly_lost") else block["root"]
    if found != root:
        wrong.append(f"{label}: {found}, expected {root}: {block['path']}")
sys.exit("\n".join(wrong) or None)
