"""What writing does to that which is already there: earlier steps, links and permissions."""

import os
import re
import stat

import pytest

from weakform import *
from weakform import _core

needs_hdf5 = pytest.mark.skipif(not _core.hdf5_version(), reason="no HDF5")
XDMF, CHECKPOINT = (pytest.param(suffix, marks=needs_hdf5) for suffix in (".xdmf", ".h5"))


def constant(value):
    return Function(FunctionSpace(UnitSquareMesh(2, 2), "P", 1), name="u").interpolate(value)


def store(path, value):
    u = constant(value)
    save(path, u.function_space.mesh, u) if path.suffix == ".h5" else write(path, u)


def stored(path):
    u = load(path).functions["u"] if path.suffix == ".h5" else read_mesh(path).fields["u"]
    return u.array[0]


def run(path, times, append=False):
    series = TimeSeries(path, append)
    for t in times:
        series.write(t, constant(t))


def times_in(path):
    return [float(t) for t in re.findall(r'(?:timestep|Time Value)="([^"]*)"', path.read_text())]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("suffix", [".pvd", XDMF])
class TestSeries:
    @pytest.mark.parametrize(("first", "earlier"), [(-0.5, 1), (1, 2), (9, 4)])
    def test_earlier_steps_are_never_deleted(self, tmp_path, suffix, first, earlier):
        run(path := tmp_path / f"u{suffix}", [-1, 0, 1, 2])
        before = contents(tmp_path)
        with pytest.raises(Error, match=f"would delete {earlier} of its steps.*append=True"):
            run(path, [first])
        assert contents(tmp_path) == before
        run(path, [first], append=True)
        assert times_in(path) == [-1, 0, 1, 2][:earlier] + [first]

    def test_a_run_from_the_start_replaces_it(self, tmp_path, suffix):
        run(path := tmp_path / f"u{suffix}", [0, 1, 2])
        run(path, [0, 0.5])
        assert (times_in(path), len(contents(tmp_path))) == ([0, 0.5], 3)
        path.unlink()
        run(path, [7])
        assert (times_in(path), len(contents(tmp_path))) == ([7], 2)

    @pytest.mark.parametrize("append", [False, True])
    @pytest.mark.parametrize("line", ["", "<!-- a note -->\n{}"], ids=["step removed", "line added"])
    def test_an_edited_list_loses_nothing(self, tmp_path, suffix, append, line):
        run(path := tmp_path / f"u{suffix}", [0, 1, 2])
        path.write_text(re.sub(r'.*(timestep|Value)="1".*\n', lambda m: line.format(m[0]), path.read_text()))
        before = contents(tmp_path)
        with pytest.raises(Error, match="cannot append|would delete"):
            run(path, [3], append)
        assert contents(tmp_path) == before

    def test_it_goes_on_through_a_link(self, tmp_path, suffix):
        (tmp_path / "far").mkdir()
        run(target := tmp_path / "far" / f"run{suffix}", [0, 1])
        target.chmod(0o640)
        (link := tmp_path / f"u{suffix}").symlink_to(f"far/run{suffix}")
        for time in 2, 3:
            run(link, [time], append=True)
        assert (link.is_symlink(), mode_of(target), times_in(target)) == (True, 0o640, [0, 1, 2, 3])
        steps = set(re.findall(r"run_\w+/\d+\.\w+", target.read_text()))
        assert len(steps) == 4
        assert all((path.parent / step).is_file() for path in (link, target) for step in steps)

    def test_other_steps_beside_a_link_are_not_taken_for_its_own(self, tmp_path, suffix):
        run(link := tmp_path / f"u{suffix}", [0])
        (tmp_path / "far").mkdir()
        link.unlink()
        link.symlink_to(f"far/u{suffix}")
        with pytest.raises(Error, match="a reader would find .* in their place"):
            run(link, [0])


def test_a_picture_is_written_through_a_link(tmp_path):
    (target := tmp_path / "run.png").touch(0o600)
    (link := tmp_path / "u.png").symlink_to(target)
    plot(constant(1), link)
    assert (link.is_symlink(), mode_of(target), target.read_bytes()[1:4]) == (True, 0o600, b"PNG")


@pytest.mark.parametrize("suffix", [".vtu", XDMF, CHECKPOINT])
class TestFile:
    @pytest.mark.parametrize("mode", [0o600, 0o444, 0o775])
    def test_it_keeps_its_mode(self, tmp_path, suffix, mode):
        store(path := tmp_path / f"u{suffix}", 1)
        (tmp_path / "new").touch()
        assert mode_of(path) == mode_of(tmp_path / "new")
        for file in tmp_path.iterdir():
            file.chmod(mode)
        store(path, 2)
        assert (stored(path), set(map(mode_of, tmp_path.iterdir()))) == (2, {mode})

    def test_it_is_written_through_links(self, tmp_path, suffix):
        (tmp_path / "far").mkdir()
        link, middle, target = (tmp_path / f"{name}{suffix}" for name in ("u", "far/middle", "far/run"))
        link.symlink_to(middle)
        middle.symlink_to(target.name)
        for value in 1, 2:
            store(link, value)
            assert (link.is_symlink(), middle.is_symlink(), stored(link)) == (True, True, value)
            assert stored(target) == value

    def test_only_a_file_is_replaced(self, tmp_path, suffix):
        (loop := tmp_path / f"loop{suffix}").symlink_to(loop)
        (folder := tmp_path / f"folder{suffix}").mkdir()
        os.mkfifo(pipe := tmp_path / f"pipe{suffix}")
        for path, cause in (loop, "symbolic links"), (folder, "directory"), (pipe, "a pipe"):
            with pytest.raises(Error, match=f"cannot write .*{cause}"):
                store(path, 1)
        assert sorted(tmp_path.iterdir()) == [folder, loop, pipe]
