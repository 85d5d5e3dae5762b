"""Runs either command's check, in text and in JSON."""

import json
import subprocess


def run(command, *words):
    return subprocess.run([command, "check", *map(str, words)], capture_output=True, text=True, timeout=120)


def check(command, status, *words):
    """Gives the JSON, with the text under "text"."""
    text, done = run(command, *words), run(command, "--json", *words)
    assert text.returncode == done.returncode == status, (words, text.returncode, text.stdout, text.stderr)
    answer = json.loads(done.stdout)
    assert answer["passed"] == (status == 0) == ("The check passes." in text.stdout), (words, text.stdout)
    assert all(reason in text.stdout and reason in done.stderr for reason in answer["reasons"])
    return {**answer, "text": " ".join(text.stdout.split())}


def refuse(command, status, message, *words):
    done = run(command, *words)
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr, (words, done)


def expect_doubt(answer, reason):
    assert {each["verdict"] for each in answer["checks"]} == {"unsure"} and reason in answer["text"], answer["text"]
