"""What only several runs, seen side by side, can decide. `verdict.py` puts these steps in order."""
