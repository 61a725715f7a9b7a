"""The studies that `evaluate` runs. Each loads items, turns scores into tables, and lists what to show."""
