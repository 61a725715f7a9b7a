"""Model-written essays, in COWS-L2H's layout."""

from pathlib import Path

import pandas as pd


def marked(pronoun, is_marked=True):
    return f"[{pronoun}]{{}}<pr:su:pron>" if is_marked else pronoun


def corpus(folder="cows", writers=24):
    """In each essay, both annotators mark one pronoun, neither marks another, and they differ on a third."""
    Path(folder, "csv").mkdir(parents=True)
    for topic in ("famous", "chaplin"):
        rows = []
        for writer in range(writers):
            name = f"{topic[:2]} {writer}"
            essay = "Veo {0}. {1} canta {0}. Pero yo vivo con ella {0}. Ayer {2} comimos {0}."
            rows.append(
                {
                    "id": writer,
                    "prompt": topic,
                    "quarter": "F17",
                    "course": f"SPA {1 + writer % 2}",
                    "essay": essay.format(name, "Ella", "nosotros"),
                    "updated anntoation ann1": essay.format(name, marked("Ella"), marked("nosotros", writer % 2)),
                    "updated annotation ann2": essay.format(name, marked("Ella"), marked("nosotros", not writer % 2)),
                    "corrected1": f"Veo {name}. Canta {name}. Pero yo vivo con ella {name}. Ayer comimos {name}.",
                }
            )
        pd.DataFrame(rows).to_csv(f"{folder}/csv/{topic}.F17.csv")
    return folder
