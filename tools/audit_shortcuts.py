"""What each clue alone scores on a slip dataset: python tools/audit_shortcuts.py DIR"""

import sys

from vtsim_benchmarks.report import percent
from vtsim_benchmarks.slip.audit import single_clues

if __name__ == "__main__":
    for clue, row in single_clues(sys.argv[1]).items():
        print(f"{clue}: {percent(row)}")
