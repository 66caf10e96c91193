import pytest

from sevir_tf.system.memory import memory_limit


@pytest.mark.parametrize(
    ("line", "folder", "name", "unlimited"),
    [("0::/job/step", "", "memory.max", "max"), ("4:memory:/job/step", "memory", "memory.limit_in_bytes", 2**63)],
)
def test_the_limit_of_an_enclosing_control_group_counts(tmp_path, line, folder, name, unlimited):
    assert memory_limit(tmp_path) > 10**9
    job = tmp_path / "sys/fs/cgroup" / folder / "job"
    (job / "step").mkdir(parents=True)
    (job / name).write_text("123456\n")
    (job / "step" / name).write_text(f"{unlimited}\n")
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"5:cpu:/other\n{line}\n")
    assert memory_limit(tmp_path) == 123456
