#!/usr/bin/env python3
"""Run llc-22 on a MIR file a thousand functions at a time, as it keeps about 200 KB for each until it ends."""

import subprocess
import sys
from pathlib import Path

*flags, path = sys.argv[1:]
functions = Path(path).read_text().split("---\n")[1:]
for start in range(0, len(functions), 1000):
    part = "".join(f"---\n{function}" for function in functions[start : start + 1000])
    subprocess.run(["llc-22", "-x=mir", *flags], input=part, text=True, check=True)
