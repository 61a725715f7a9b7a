"""Tests, bootstrap intervals and regressions on plain arrays. They know no study."""
