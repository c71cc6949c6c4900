import pytest

from groupinfo.errors import ExportError
from groupinfo.exporters.output import atomic_output


def test_a_failure_keeps_the_old_file_and_leaves_no_other(tmp_path):
    (path := tmp_path / "out").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_link_is_written_through(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "real")
    with atomic_output(link) as stream:
        stream.write(b"new")
    assert link.is_symlink() and (tmp_path / "real").read_bytes() == b"new"


@pytest.mark.parametrize("name", ["folder", "absent/out", "loop/out", "x" * 300])
def test_what_cannot_be_written_is_refused(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    with pytest.raises(ExportError, match="cannot write"), atomic_output(tmp_path / name):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder", "loop"]
