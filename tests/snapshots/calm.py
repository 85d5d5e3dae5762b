"""Reads as many answers of litl_heap leaks as its argument says, in which nothing may be lost."""
import json
import sys

text = sys.stdin.read()
for number in range(1, int(sys.argv[1]) + 1):
    answer, end = json.JSONDecoder().raw_decode(text := text.lstrip())
    text = text[end:]
    assert answer["reachable"]["blocks"], number
    assert not answer["lost"]["blocks"], (number, answer["lost_stacks"])
