"""Where and how the program runs: devices, processes, clusters, signals and Lightning's Trainer."""
