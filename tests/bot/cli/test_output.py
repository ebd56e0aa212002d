import pytest

from bot.cli.output import COMMENT, save
from workers.blobs import BlobStore
from workers.errors import BadInput
from workers.model.case import Case
from workers.model.findings import Findings, Verdict


def test_a_full_disk_under_out_is_named_and_leaves_no_half_file(settings, tmp_path):
    (tmp_path / COMMENT).symlink_to("/dev/full")
    with pytest.raises(BadInput, match=r"--out cannot hold .*No space left on device"):
        save(Case(), Findings(verdict=Verdict.NEEDS_INFO), BlobStore(settings), tmp_path)
    assert not (tmp_path / COMMENT).exists()
