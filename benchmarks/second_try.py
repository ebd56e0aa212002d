"""`tvm-repro try` after an edit of the patch, in cold runs of the report's script.

Needs TVM_REPRO_TVM_GIT, from which it takes the real fix. Each edit adds another comment. A patch
that does not fix the bug is tried on the releases that pass too, where it could break the case.
"""

import os
import subprocess
import tempfile
import uuid
from pathlib import Path

from benchmarks.reports import Report
from benchmarks.timing import Timed, median, rounds_options

NAMES = ("topk-indices-int32-break-add", "expand-drops-leading-axis", "lppool-p1-drops-abs")
COMMENT = """\
diff --git a/python/tvm/relax/frontend/common.py b/python/tvm/relax/frontend/common.py
--- a/python/tvm/relax/frontend/common.py
+++ b/python/tvm/relax/frontend/common.py
@@ -1,1 +1,2 @@
 # Licensed to the Apache Software Foundation (ASF) under one
+# Edit {edit}
"""


def in_cold_runs(report: Report, fix: str, command: Path) -> Timed:
    (report.folder / "edit.patch").write_text(fix + COMMENT.format(edit=uuid.uuid4()))
    used, found = report.given_to(command, "try", "edit.patch")
    assert found["result"] == ("fixes" if fix else "does-not-fix"), found["comment"]
    return used.over(report.by_hand())


def main() -> None:
    arguments = rounds_options(__doc__, rounds=5).parse_args()
    show = ["git", "-C", os.environ["TVM_REPRO_TVM_GIT"], "show", "--format="]
    for name in NAMES:
        with tempfile.TemporaryDirectory() as folder:
            report = Report(name, Path(folder))
            fix = subprocess.check_output(
                [*show, report.expected["commit"], "--", "python"], text=True
            )
            for what, patch in (("does not fix", ""), ("fixes", fix)):
                _first, *later = (
                    in_cold_runs(report, patch, arguments.command)
                    for _ in range(1 + arguments.rounds)
                )
                print(f"{name:36}{what:14}{median(later):.1f}", flush=True)


if __name__ == "__main__":
    main()
