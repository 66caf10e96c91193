import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sevir_tf.system import program_cache
from sevir_tf.system.program_cache import find_archive, read, write
from tests.disks import room_for

FILES = {"graph": random.Random(0).randbytes(200), "kernel": b"kernel" * 50}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(program_cache, "_folder", tmp_path / "cache")
    return tmp_path / "cache"


def test_an_archive_is_named_by_all_that_its_programs_depend_on(folder, tmp_path, monkeypatch):
    names = [find_archive("facts"), find_archive("other facts")]
    assert find_archive("facts") == names[0]
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_max_isa=AVX2")
    names.append(find_archive("facts"))
    monkeypatch.setattr(program_cache, "_processor", lambda: "another")
    names.append(find_archive("facts"))
    monkeypatch.setattr(program_cache, "__file__", str(tmp_path / "system" / "program_cache.py"))
    for source in ("RATE = 1", "RATE = 2"):
        (tmp_path / "module.py").write_text(source)
        names.append(find_archive("facts"))
    assert len(set(names)) == len(names)


def test_only_a_private_folder_is_used(folder, monkeypatch):
    assert find_archive("facts").parent == folder
    assert folder.stat().st_mode & 0o077 == 0
    folder.chmod(0o770)
    assert find_archive("facts") is None
    folder.chmod(0o700)
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert find_archive("facts") is None


def test_a_folder_that_cannot_be_made_is_done_without(folder):
    folder.write_text("a file")
    assert find_archive("facts") is None


def test_damage_anywhere_never_gives_other_content(tmp_path):
    archive = tmp_path / "a.programs"
    write(archive, FILES)
    assert read(archive) == FILES
    whole = archive.read_bytes()
    for place in range(len(whole)):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]):
            archive.write_bytes(damaged)
            assert read(archive).items() <= FILES.items()


def test_a_full_disk_leaves_the_earlier_archive(tmp_path):
    write(tmp_path / "a.programs", {"graph": b"earlier"})
    with room_for(100):
        write(tmp_path / "a.programs", FILES)
    assert [read(path) for path in tmp_path.iterdir()] == [{"graph": b"earlier"}]


def test_jobs_that_share_an_archive_each_read_a_whole_one(tmp_path):
    def exchange(number):
        write(tmp_path / "a.programs", dict.fromkeys("ab", bytes([number]) * 1000))
        return read(tmp_path / "a.programs")

    with ThreadPoolExecutor(4) as pool:
        assert all(files["a"] == files["b"] for files in pool.map(exchange, range(20)))


def test_the_archives_that_were_used_longest_ago_make_room(tmp_path, monkeypatch):
    for name in (".x.programs.killed.partial", "notes"):
        (tmp_path / name).mkdir()
    for name in "ab":
        write(tmp_path / f"{name}.programs", FILES)
    for age, name in enumerate(["b.programs", "a.programs", ".x.programs.killed.partial", "notes"], start=1):
        os.utime(tmp_path / name, (time.time() - 3600 * age,) * 2)
    monkeypatch.setattr(program_cache, "MOST_BYTES", 2.5 * (tmp_path / "a.programs").stat().st_size)
    read(tmp_path / "a.programs")
    write(tmp_path / "c.programs", FILES)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.programs", "c.programs", "notes"]
