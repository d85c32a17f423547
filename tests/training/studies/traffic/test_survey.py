import pytest

from training.cli import main


def _rows(output):
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in output.split("\n\n")[0].splitlines()
    )
    return [{name: cell for name, cell in zip(header[1:], row[1:], strict=True) if cell} for row in rows]


def test_launches_are_counted_by_pattern_and_programs_weigh_the_same(everyday, capsys):
    first, second = "saxpy 1 32 nothing 1 1 saxpy 2 32 saxpy 1 64", "saxpy 132 256"
    assert main(["traffic", "survey", f"{everyday} {first}", f"{everyday} {second}"]) == 0
    assert _rows(capsys.readouterr().out) == [
        {"Launches": "3", "column": "3"},
        {"Launches": "1", "split": "1"},
        {"Launches": "4", "column": "3", "split": "1"},
        {"column": "50%", "split": "50%"},
    ]


def test_a_program_that_hangs_or_fails_is_reported_and_the_survey_goes_on(everyday, capsys):
    assert main(["traffic", "survey", "--seconds", "1", f"{everyday} hang"]) == 0
    assert "stopped after 1 s" in capsys.readouterr().out
    assert main(["traffic", "survey", f"{everyday} saxpy 1 32 fail", str(everyday)]) == 0
    output = capsys.readouterr().out
    assert "exit status 3" in output
    assert _rows(output) == [{"Launches": "1", "column": "1"}, {"Launches": "0"}]


@pytest.mark.parametrize(("text", "message"), [("./missing", "no such program"), ("", "empty"), ("'a", "quotation")])
def test_a_bad_command_stops_it_before_any_run(everyday, capsys, text, message):
    assert main(["traffic", "survey", str(everyday), text]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
