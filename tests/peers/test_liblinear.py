"""`sample` and `rescale` carry the method to another learner."""

import math
import subprocess

from harness import run
from logs import SITES, make_rows, save

R = 20


def as_libsvm(rows):
    sites = list(SITES)
    return "".join(
        f"{2 * r['label'] - 1} {1 + sites.index(r['site'])}:1 {5 + r['ad']}:1 13:{r['price']}\n"
        for r in rows
    )


def test_rescale_calibrates_liblinear_trained_on_a_sample(tmp_path):
    held_out = make_rows(200_000, seed=2, base=-4)
    log = save(tmp_path / "log", as_libsvm(make_rows(200_000, seed=1, base=-4)))
    test = save(tmp_path / "test", as_libsvm(held_out))
    thin, model, q = tmp_path / "thin", tmp_path / "model", tmp_path / "q"

    run("sample", log, "-r", R, "--out", thin)
    subprocess.run(["liblinear-train", "-q", "-s", "0", "-B", "1", thin, model], check=True)
    subprocess.run(["liblinear-predict", "-q", "-b", "1", test, model, q], check=True)

    clicks = sum(row["label"] for row in held_out)

    def calibration(r):
        return sum(map(float, run("rescale", q, "-r", r).stdout.split())) / clicks

    # Three counts are left to chance: the clicks of each log, and the kept non-clicks.
    error = math.sqrt(2 / clicks + R / len(held_out))
    print(f"calibration {calibration(R):.3f} ± {error:.3f}; uncorrected {calibration(1):.1f}")
    assert abs(calibration(R) - 1) < 3 * error
    assert calibration(1) > 10
