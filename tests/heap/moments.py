"""The shell, which goes on from checkpoints, answers as a command does that starts from the beginning.
Usage: moments.py HEAP SEED"""

import random
import subprocess
import sys

import history
from traces import run, write

COMMANDS = ["overview", "stats", "top", "top --by=calls", "leaks", "churn", "pages", "part", "ranks", "diff"]
MARKS = ["step", "step#2", "step#last", "solve", "/solve", "/solve#last", "mark:peak", "step#999", "absent"]


def check(heap, seed):
    draw = random.Random(seed)
    paths = [write(process, f"{number}.litl") for number, process in enumerate(history.make(seed))]
    for filters in [], draw.choice([["--thread=worker-1"], ["--from=20ms", "--until=70ms"]]):
        options = ["--json", f"--heap={heap}", *filters]
        moments = ["end", "peak", *MARKS] + [f"{draw.randrange(100_000)}us" for _ in range(9)]
        draw.shuffle(moments)
        questions = [[*COMMANDS[i % len(COMMANDS)].split(), "-n0", f"--at={at}"] for i, at in enumerate(moments)]
        for words in questions:
            words += [f"--since={draw.choice(moments)}"] * (words[0] == "diff")
        alone = [run(*words, *options, *paths) for words in questions]
        assert sum(done.returncode == 0 for done in alone) > len(alone) / 2, [done.stderr for done in alone]
        script = "".join(" ".join(words) + "\n" for words in questions).encode()
        shell = subprocess.run(["litl_heap", "shell", *options, *paths], input=script, capture_output=True, timeout=120)
        rest = shell.stdout
        for words, done in zip(questions, alone):
            assert rest.startswith(done.stdout), (seed, words, filters, done.stdout, rest[: len(done.stdout)])
            assert not done.returncode or done.stderr.splitlines()[-1] in shell.stderr, (seed, words, filters, done.stderr)
            rest = rest[len(done.stdout) :]
        assert not rest and shell.returncode == 1, (seed, rest, shell.returncode)


check(sys.argv[1], int(sys.argv[2]))
