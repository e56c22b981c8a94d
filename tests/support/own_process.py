"""Scripts that need a process of their own."""

import os
import subprocess
import sys


def run_script(script, **settings):
    """Gives the lines that it printed. The settings are for its environment, where None removes one."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **settings}
    environment = {name: str(value) for name, value in environment.items() if value is not None}
    command = [sys.executable, "-c", script]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False)
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines()
