import hashlib
import io
import json
import os
import zipfile

import numpy as np
import pytest
import xxhash

from painnet.core import file_digests as digest_memo
from painnet.core.file_digests import UNREADABLE, file_digests
from painnet.digests import digest
from painnet.errors import BadSample
from painnet.formats.arrays import open_array, read_classes
from painnet.formats.tables import numeric_files, sheet
from painnet.formats.tables.numeric_files import read_numbers


@pytest.mark.parametrize(("delimiter", "mark", "end"), [("\t", ".", "\n"), (";", ",", "\r\n")])
def test_numbers_are_rounded_as_python_does(tmp_path, delimiter, mark, end):
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=4000) * 10.0 ** rng.integers(-30, 30, 4000)).tolist()
    forms = ["{!r}", "{:.7g}", "{:.15g}", "{:.6E}", "{:.3f}", "{:.25f}"]
    cells = [[form.format(number) for form in forms] for number in numbers]
    text = end.join(delimiter.join(row) for row in cells).replace(".", mark)
    (path := tmp_path / "table.csv").write_bytes(f"{delimiter.join('abcdef')}{end}{text}".encode())
    values = np.array([*read_numbers(path).values()])
    np.testing.assert_array_equal(values.T, [[float(cell) for cell in row] for row in cells])


def test_a_plain_table_is_never_read_otherwise_than_the_general_reader(tmp_path, monkeypatch):
    rng = np.random.default_rng(1)
    odd = ["", "-", ".", "1,234", "1.234", "0,5", "1e", "e5", "1e999", "+1", " 2", "NaN", "x", "1."]
    odd += [
        "-.5",
        "1.2.3",
        '"3"',
        "1;2",
        "\n",
        "\r",
        "1e-400",
        "0012",
        "12345678901234567890",
        "-0",
    ]
    path, scanned = tmp_path / "table.csv", 0
    for _ in range(400):
        cells = np.where(rng.random((3, 2)) < 0.25, rng.choice(odd, (3, 2)), "7")
        delimiter = rng.choice([";", ",", "\t"])
        path.write_bytes("\n".join(map(delimiter.join, [["a", "b"], *cells])).encode())
        if (fast := sheet.read_plain_table(path.read_bytes())) is not None:
            scanned += 1
            with monkeypatch.context() as patch:
                for module in (sheet, numeric_files):
                    patch.setattr(module, "read_plain_table", lambda _: None)
                np.testing.assert_equal(fast, read_numbers(path), path.read_text())
    assert 100 < scanned < 350


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a\tb\n", "no rows"),
        (b"a\tb\n1\t2\n3", "line 3"),
        (b"a\tb\n1\t2\n3\tlow\n", "line 3.*'low'"),
        (b"a\tb\tA\n1\t2\t3\n", "both named"),
        (b"a\tc\n1\t2\n", "no column 'b'"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text table"),
    ],
)
def test_a_bad_table_is_a_bad_sample(tmp_path, content, message):
    (path := tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(BadSample, match=f"table.csv.*{message}"):
        read_numbers(path, ["a", "b"])


def test_bad_arrays_are_refused_unloaded(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([{}], dtype=object))
    np.savez(tmp_path / "pickled.npz", np.array([{}], dtype=object))
    np.save(tmp_path / "text.npy", np.array(["a"]))
    np.savez(tmp_path / "two.npz", np.ones(2), np.ones(2))
    (tmp_path / "empty.npy").touch()
    (tmp_path / "table.npy").write_text("a,b\n1,2\n")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "two.npz").read_bytes()[:100])
    header = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**6)}
    np.lib.format.write_array_header_1_0(header, shape)
    (tmp_path / "huge.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("data.npy", header.getvalue())
    for path in [*tmp_path.iterdir(), tmp_path / "absent.npy"]:
        with pytest.raises(BadSample, match=path.name):
            open_array(path)


@pytest.mark.parametrize("labels", [[0, 1.5], [0, 4], [0, np.nan], [[1, 0], [1, 1]], [0, 1, 2]])
def test_labels_must_be_classes(tmp_path, labels):
    np.save(tmp_path / "y.npy", labels)
    with pytest.raises(BadSample, match=r"row 1|for 2 windows"):
        read_classes(tmp_path / "y.npy", 2, 4)


@pytest.mark.parametrize("size", [3, 2**17])
def test_a_digest_is_sha256_of_json_and_array_bytes(size):
    values = [None, True, 3, -0.1, 1e22, float("nan"), 'é"', ["a", 1], {"b": 1, "a": 2}]
    array = np.arange(2.0 * size).reshape(2, size).T
    text = "".join(json.dumps([value], sort_keys=True) for value in values) + f"<f8({size}, 2)"
    expected = hashlib.sha256(text.encode() + array.copy().tobytes()).hexdigest()[:32]
    assert digest(*values, array) == expected


def test_digests_are_remembered_but_never_stale(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_bytes(b"1")
    read, content = [], digest_memo._content
    monkeypatch.setattr(digest_memo, "_content", lambda path: read.append(path) or content(path))

    def check(expected, reads):
        found = file_digests([str(path)], str(tmp_path / "cache"))
        assert (found, len(read)) == ([xxhash.xxh3_128_hexdigest(expected)], reads)

    monkeypatch.setattr(digest_memo, "SETTLED_AFTER_NS", 10**12)
    check(b"1", 1)
    check(b"1", 2)  # too recent to trust
    monkeypatch.setattr(digest_memo, "SETTLED_AFTER_NS", 0)
    check(b"1", 3)
    check(b"1", 3)
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"2")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    check(b"2", 4)
    next((tmp_path / "cache" / "digests").iterdir()).write_bytes(b"damaged")
    check(b"2", 5)
    path.unlink()
    assert file_digests([str(path)], str(tmp_path / "cache")) == [UNREADABLE]
