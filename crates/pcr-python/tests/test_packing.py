import json
import pickle
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from support import CLASSES, EXAMPLES, SAMPLES, python, run

import pcrecords

PCR = shutil.which("pcr", path=Path(sys.executable).parent)


def test_pack_takes_the_commands_options_and_gives_its_result(folder, tmp_path):
    flags = ["--ladder=spectral", "--train-size=96", "--record-size=50KiB", "--seed=3", "--json"]
    printed = run([PCR, "pack", folder, "-o", tmp_path / "a", *flags])
    options = {"ladder": "spectral", "train_size": 96, "record_size": "50KiB", "seed": 3}
    summary = pcrecords.pack([folder], tmp_path / "b", **options)
    datasets = [{"path": str(tmp_path / "b"), "samples": SAMPLES}]
    assert summary == {**json.loads(printed), "datasets": datasets}
    assert summary["samples"] == SAMPLES
    assert pcrecords.Dataset(tmp_path / "a").id == pcrecords.Dataset(tmp_path / "b").id


def test_a_table_is_appended_with_the_datasets_options(folder, tmp_path):
    pcrecords.pack(folder, tmp_path / "a", ladder="spectral", seed=3)
    shutil.copy(next((folder / "bee").iterdir()), tmp_path / "new.jpg")
    (tmp_path / "lists").mkdir()
    (table := tmp_path / "lists" / "more.csv").write_text("id,kind,age\nnew,bee,3\n")
    with pytest.warns(UserWarning, match='"new.jpg" is a duplicate'):
        summary = pcrecords.pack(
            table, tmp_path / "a", append=True, root=tmp_path, label_column="kind"
        )
    data = pcrecords.Dataset(tmp_path / "a")
    assert (summary["added"], data.key(SAMPLES)) == (1, "new.jpg")
    assert data.label(SAMPLES) == CLASSES.index("bee")


def test_a_bad_file_is_reported_or_refused(folder, tmp_path):
    source = shutil.copytree(folder, tmp_path / "source")
    (source / "bee" / "bad.jpg").write_bytes(b"not an image")
    with pytest.warns(UserWarning, match="bee/bad.jpg") as warnings:
        summary = pcrecords.pack(source, tmp_path / "a")
    assert warnings[0].filename == __file__
    assert [file["key"] for file in summary["rejected"]] == ["bee/bad.jpg"]
    with pytest.raises(pcrecords.PackError) as error:
        pcrecords.pack(source, tmp_path / "b", on_error="fail")
    assert pickle.loads(pickle.dumps(error.value)).rejected == summary["rejected"]


def test_a_dataset_is_replaced_only_on_request(folder, tmp_path):
    pcrecords.pack(folder, tmp_path / "a")
    with pytest.raises(FileExistsError):
        pcrecords.pack(folder / "ant", tmp_path / "a")
    assert pcrecords.Dataset(tmp_path / "a").classes == CLASSES
    pcrecords.pack(folder / "ant", tmp_path / "a", overwrite=True)
    unlabelled = pcrecords.Dataset(tmp_path / "a")
    assert (unlabelled.label(0), set(unlabelled.labels())) == (None, {-1})


@pytest.mark.parametrize(
    "option", [{"on_error": "x"}, {"record_size": "big"}, {"threads": 0}, {"seed": -1}]
)
def test_a_wrong_option_is_named(folder, tmp_path, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        pcrecords.pack(folder, tmp_path / "a", **option)
    assert not (tmp_path / "a").exists()


def test_the_command_keeps_its_exit_statuses(location, tmp_path):
    def status(*args):
        return subprocess.run([PCR, *args], capture_output=True).returncode

    assert [status("verify", location), status("info", tmp_path), status("info")] == [0, 1, 2]
    version = run([sys.executable, "-m", "pcrecords", "--version"])
    assert version.split() == ["pcr", pcrecords.__version__]


def test_the_package_needs_only_numpy(location):
    assert [need for need in metadata.requires("pcrecords") if "extra" not in need] == [
        "numpy>=1.23"
    ]
    code = """
        import sys
        sys.modules["torch"] = sys.modules["PIL"] = None
        import pcrecords
        print(next(iter(pcrecords.Loader(sys.argv[1], 4))).images.shape)
        try:
            import pcrecords.torch
        except ImportError as error:
            print(error)
    """
    shape, error = run(python(code, location)).splitlines()
    assert shape == "(4, 224, 224, 3)"
    assert "pip install torch" in error


def test_the_loading_example_runs(folder):
    printed = run([sys.executable, EXAMPLES / "load_batches.py", folder])
    assert printed.startswith(f"{SAMPLES} samples in 3 classes\nlevel 1: ")
