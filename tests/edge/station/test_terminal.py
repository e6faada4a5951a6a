"""The guided commands in a real pseudo-terminal."""

import sys

import pytest

from nirdp.spectra.reading import read_spectra

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


@pytest.fixture
def terminal():
    import pexpect

    children = []

    def run(*words, dialogue):
        """Wait for each prompt and type its answer; return the exit code and the last output."""
        child = pexpect.spawn(sys.executable, ["-m", "nirdp", *map(str, words)], timeout=120)
        children.append(child)
        for prompt, answer in dialogue:
            child.expect_exact(prompt)
            child.send(answer)
        child.expect(pexpect.EOF)
        child.close()
        return child.exitstatus, child.before.decode()

    yield run
    for child in children:
        child.close(force=True)


def enter(*prompts):
    return [(prompt, "\n") for prompt in prompts]


SPOTS = enter("Spot 1 of 3", "Spot 2 of 3", "Spot 3 of 3")


def test_reference_then_measure(terminal):
    dialogue = enter("Dark: close", "White: open")
    code, text = terminal("reference", "--device", "sim", "--prompt", dialogue=dialogue)
    assert (code, "good until" in text) == (0, True)
    code, text = terminal("measure", "--device", "sim", "--prompt", dialogue=SPOTS)
    assert (code, "90% interval" in text) == (0, True)


def test_sim_asks_nothing_even_in_a_terminal(terminal):
    assert terminal("measure", "--device", "sim", dialogue=[])[0] == 0


def test_an_enter_pressed_twice_scans_once(terminal, store):
    dialogue = [("Spot 1 of 3", "\n\n\n"), ("Spot 2 of 3", "\x04")]
    code, text = terminal("measure", "--device", "sim", "--prompt", dialogue=dialogue)
    assert (code, "Spot 3" in text, store.readings.latest()) == (1, False, None)
    assert "none of them is stored" in text


def test_calibration_resumes_after_ctrl_c(terminal, nirdp):
    command = "calibrate", "--device", "SIM-0004", "--prompt"
    dialogue = [
        ("Specimen 1 of 30", "s\n"),
        *enter("Specimen 2 of 30", "Spot 1 of 3"),
        ("Spot 2 of 3", "\x03"),
    ]
    code, text = terminal(*command, dialogue=dialogue)
    assert (code, "Every scan so far is saved" in text, "Traceback" in text) == (130, True, False)
    dialogue = [*enter("Specimen 1 of 29"), *SPOTS[1:], ("Specimen 2 of 29", "\x03")]
    assert terminal(*command, dialogue=dialogue)[0] == 130
    assert nirdp(*command).code == 0
    assert nirdp("calibrations", "--format", "json").records[0]["specimens"] == 29


def test_collect_asks_for_names(terminal, tmp_path):
    out = tmp_path / "scans.csv"
    dialogue = [("Name the next", "绝缘纸 1\n"), *SPOTS, *enter("Name the next")]
    assert terminal("collect", "--device=sim", "--prompt", "--out", out, dialogue=dialogue)[0] == 0
    assert list(read_spectra([out])[0].sample_ids) == ["绝缘纸 1"] * 3
