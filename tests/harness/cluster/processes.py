"""Running a command to its end, and waiting for a condition."""

import shlex
import subprocess
import time


class CommandFailed(subprocess.CalledProcessError):
    def __str__(self):
        return f"{shlex.join(self.cmd)} exited with {self.returncode}\n{self.stdout}{self.stderr}"


def run(*argv, check=True, input=None, timeout=600, **options):
    argv = [str(word) for word in argv]
    done = subprocess.run(argv, input=input or "", capture_output=True, text=True, timeout=timeout, **options)
    if check and done.returncode:
        raise CommandFailed(done.returncode, argv, done.stdout, done.stderr)
    return done


def wait_for(what, probe, timeout=120, interval=0.1):
    """Return the first true answer of `probe`. An OSError from it means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            answer = probe()
            if answer:
                return answer
        except OSError as error:
            answer = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}; the last answer was {answer!r}")
        # A probe is often a run of kubectl, which would take a whole core from whatever it waits for.
        time.sleep(max(interval, min(0.7, (timeout - (deadline - time.monotonic())) / 10)))
