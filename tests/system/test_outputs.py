import os
import signal
from pathlib import Path

import pytest

from sevir_tf.errors import UserError
from sevir_tf.system import outputs
from sevir_tf.system.console import exit_status
from tests.disks import room_for


def write(path, text="old", meanwhile=lambda: None):
    with outputs.OutputFolder(path, "NOTE.txt").replacing("Ours.") as draft:
        (draft / "data").mkdir()
        (draft / "index.csv").write_text(text)
        meanwhile()
        (draft / "data/part").write_text(text)


def files(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_a_folder_that_exists_is_never_renamed_so_it_may_be_a_mount_point(tmp_path):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / ".output.killed.partial").mkdir()
    inode = tmp_path.stat().st_ino
    for text in ("old", "new"):
        write(tmp_path, text)
        assert files(tmp_path).keys() == {"NOTE.txt", "index.csv", "data", "data/part", "lost+found"}
        assert (tmp_path / "data/part").read_text() == text
    assert tmp_path.stat().st_ino == inode


def test_a_new_folder_appears_only_when_it_is_whole(tmp_path):
    write(tmp_path / "1", meanwhile=lambda: (tmp_path / "1").exists() and pytest.fail("A server would load it."))
    assert [path.name for path in tmp_path.iterdir()] == ["1"]


@pytest.mark.parametrize("when", ["before", "meanwhile"])
@pytest.mark.parametrize("name", ["mine.txt", ".hidden", "mine.partial", "data/mine.txt", "index.csv"])
def test_what_a_user_added_or_edited_is_never_deleted(tmp_path, name, when):
    def edit():
        (tmp_path / name).write_text("own")  # As long as the text that it replaces.

    write(tmp_path)
    if when == "before":
        edit()
    with pytest.raises(UserError, match=f"holds {name}"):
        write(tmp_path, "new", meanwhile=edit)
    assert (files(tmp_path)[name], files(tmp_path)["data/part"]) == ("own", "old")


def test_the_notes_of_the_first_release_still_mark_a_folder_as_ours(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/part").write_text("old")
    (tmp_path / "NOTE.txt").write_text("Exported.\n")
    outputs.OutputFolder(tmp_path, "NOTE.txt", always_ours=["data", "data/part"]).check_replaceable()
    (tmp_path / "NOTE.txt").write_text("Simulated.\n\ndata/\ndata/part (3 bytes)\n")
    write(tmp_path, "new")
    assert files(tmp_path)["data/part"] == "new"


def test_a_full_disk_leaves_the_earlier_output_and_names_the_remedy(tmp_path):
    write(tmp_path)
    before = files(tmp_path)
    for attempt in (write, lambda path, text: outputs.write_text(path / "index.csv", text)):
        with pytest.raises(UserError, match=rf"Cannot write {tmp_path}.*: File too large.*Make room"), room_for(1000):
            attempt(tmp_path, "new" * 1000)
        assert files(tmp_path) == before


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_signal_leaves_the_old_output_or_the_new_one_and_no_draft(tmp_path, monkeypatch, number, status):
    write(tmp_path)
    before = files(tmp_path)
    assert exit_status("test", lambda: write(tmp_path, "new", lambda: signal.raise_signal(number))) == status
    assert files(tmp_path) == before

    rename, signals = Path.rename, [number]

    def interrupted_rename(path, target):
        rename(path, target)
        if signals:
            signal.raise_signal(signals.pop())

    monkeypatch.setattr(Path, "rename", interrupted_rename)
    assert exit_status("test", lambda: write(tmp_path, "new")) == status
    assert files(tmp_path).keys() == before.keys()
    assert files(tmp_path)["index.csv"] == files(tmp_path)["data/part"] == "new"


def test_a_signal_that_a_library_turns_into_another_error_keeps_its_status():
    def work():
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            raise ImportError from None

    assert exit_status("test", work) == 143


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(UserError, match="a pipe"):
        outputs.check_file(tmp_path / "pipe.csv")
