"""What the tests of several areas share: models to test on, and ways to run them."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "sample_graphs"
