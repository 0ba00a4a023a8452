"""Runs a module, and kills itself when that shows a given line. `Install.kill` sends the order on stdin."""

import importlib
import json
import os
import signal
import sys


def main(module, at, **params):
    sys.path.insert(0, "collections")
    plugins = "ansible_collections.agentinfra.kube.plugins"
    operation = importlib.import_module(f"{plugins}.modules.{module}").OPERATION
    defaults = {name: option.get("default") for name, option in operation.argument_spec.items()}

    def progress(line):
        print(line, flush=True)
        if at in line:
            os.kill(os.getpid(), signal.SIGKILL)

    task = importlib.import_module(f"{plugins}.module_utils._core.task").Task({**defaults, **params}, progress=progress)
    print(operation.run(task).get("msg"))


if __name__ == "__main__":
    main(**json.load(sys.stdin))
