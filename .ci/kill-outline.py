"""Kills the outline example's writer at arbitrary moments, and fails if a change that it acknowledged is lost.

A second process follows the file all the while, and must end with the same outline. Usage: kill-outline.py PROGRAM FILE
"""

import random
import subprocess
import sys
import threading
import time

program, path = sys.argv[1:]
ROUNDS, COMMANDS = 20, 400
chance = random.Random(1)


def start(verb, **streams):
    return subprocess.Popen([program, verb, path], stdout=subprocess.PIPE, text=True, **streams)


def commands(round):
    for number in range(COMMANDS // 4):
        title = f"t{round}.{number}"
        yield from [f"add new-{title} Outline", f"rename new-{title} {title}", f"remove {title}", "undo"]


def outcomes(titles, script):
    """Yields the titles before the script, and after each of its commands."""
    yield titles
    for command in script:
        verb, *words = command.split()
        if verb == "add":
            titles = titles + [words[0]]
        elif verb == "rename":
            titles = titles[:-1] + [words[1]]
        elif verb == "remove":
            removed, titles = titles[-1], titles[:-1]
        else:
            titles = titles + [removed]
        yield titles


def describe(titles):
    return f"Outline [{', '.join(titles)}]\n" if titles else "Outline\n"


def main():
    subprocess.run([program, "edit", path], input="", check=True)
    follower = start("follow")
    seen = []
    threading.Thread(target=lambda: seen.extend(follower.stdout), daemon=True).start()
    titles, total, interrupted = [], 0, 0
    try:
        for round in range(ROUNDS):
            script = list(commands(round))
            writer = start("edit", stdin=subprocess.PIPE)
            writer.stdin.write("\n".join(script) + "\n")
            writer.stdin.flush()
            # Some kills come while it is opening the file, and some as it replaces the file after 200 patches.
            wanted = chance.choice([0, 199, chance.randrange(COMMANDS // 2)])
            acknowledged = [writer.stdout.readline() for _ in range(wanted)]
            time.sleep(chance.random() * (0.005 if wanted else 0.1))
            writer.kill()
            acknowledged += writer.stdout.readlines()
            if writer.wait() != -9 or acknowledged != [f"saved: {command}\n" for command in script[:len(acknowledged)]]:
                sys.exit(f"error: round {round}: the writer failed by itself")

            # The command that it was carrying out may have been saved too.
            shown = subprocess.run([program, "show", path], stdout=subprocess.PIPE, text=True, check=True).stdout
            allowed = list(outcomes(titles, script))[len(acknowledged):len(acknowledged) + 2]
            matches = [outcome for outcome in allowed if describe(outcome) == shown]
            if not matches:
                sys.exit(f"error: round {round}: after {len(acknowledged)} acknowledged changes the file ends {shown[-80:]}")
            titles, total = matches[0], total + len(acknowledged)
            interrupted += len(acknowledged) < COMMANDS

        deadline = time.monotonic() + 30
        while seen[-1:] != [describe(titles)]:
            if follower.poll() is not None or time.monotonic() > deadline:
                sys.exit("error: the follower did not reach the last state")
            time.sleep(0.02)
    finally:
        follower.kill()
    if not interrupted:
        sys.exit("error: no writer was killed before it had finished")
    print(f"{interrupted} writers killed at work, and all {total} acknowledged changes found")


main()
