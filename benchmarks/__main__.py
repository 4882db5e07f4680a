import os
import platform
import subprocess
import sys

NAMES = (
    "reading",
    "honesty",
    "public_tables",
    "accuracy",
    "french_fit",
    "network",
    "small_tables",
    "tables",
    "revise",
    "thin_levels",
    "premium",
    "explain",
    "exports",
    "serving",
    "clinical",
    "survival",
    "audit",
    "graphs",
    "nodes",
    "links",
    "large_graph",
    "mining",
    "motifs",
    "sampling",
    "opinions",
    "opinion_logs",
    "influence",
    "simulators",
    "scale",
    "large_tables",
    "shapes",
    "waits",
    "gpu",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from {', '.join(NAMES)}.")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
print("| Measure | rowkin | Peer | Ratio |\n|---|---|---|---|", flush=True)
# A process each, so that one benchmark's libraries and threads cannot slow the next.
runs = [
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]) for name in sys.argv[1:] or NAMES
]
sys.exit(max(abs(run.returncode) for run in runs))
