"""The command line."""

import json

import pytest
from refactor_rs.cli import main
from support import external, path_of


def run(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def report(capsys, *arguments):
    status, out, err = run(capsys, "analyze", *arguments, "--json")
    assert (status, err) == (0, "")
    return json.loads(out)


def test_an_example_equals_its_file(capsys):
    embedded, from_file = report(capsys, "--example", "ability"), report(capsys, path_of("ability.csv"))
    assert (embedded["n"], embedded["p"]) == (1509, 16)
    for name in ("quadrant", "phi", "tetrachoric"):
        assert (
            embedded["comparison"]["verifactor"][name]["metrics"]
            == from_file["comparison"]["verifactor"][name]["metrics"]
        )


def test_five_items_are_enough(capsys):
    assert report(capsys, path_of("lsat6.csv"))["comparison"]["verifactor"]["quadrant"]["metrics"]["auc"] > 0.5


def test_a_benchmark_keeps_its_model_names_out_of_the_items(capsys):
    found = report(capsys, external("bench_swebench_verified.csv"))
    assert (found["n"], found["p"]) == (134, 500)


def test_a_missing_file_is_one_line_of_error(capsys, tmp_path):
    status, out, err = run(capsys, "analyze", tmp_path / "absent.csv")
    assert (status, out) == (2, "")
    assert "absent.csv" in err


def test_a_source_is_required(capsys):
    with pytest.raises(SystemExit):
        run(capsys, "analyze")
