"""The slip benchmark's dataset, extended to 4,800 grasps: python tools/slip_data.py DIR"""

import sys

from vtsim_benchmarks.slip.tracks import config_for
from vtsim_envs.generation.slip_dataset import generate_slip

if __name__ == "__main__":
    print(generate_slip(sys.argv[1], 4800, config=config_for("cpu"), workers=None, progress=True))
