"""The studies that `evaluate` runs. Each has a folder: `study.py` with its class, and `page.py` with its report."""

from trainer.errors import ClozeprobeError, did_you_mean

# Each is imported only when it is run.
STUDIES = {
    "sentences": "trainer.studies.sentences.study:SentencesStudy",
    "corruptions": "trainer.studies.corruptions:CorruptionsStudy",
    "recursion": "trainer.studies.recursion.study:RecursionStudy",
    "repetition": "trainer.studies.repetition.study:RepetitionStudy",
    "accent": "trainer.studies.accent.study:AccentStudy",
    "atlas": "trainer.studies.atlas.study:AtlasStudy",
    "parts": "trainer.studies.parts.study:PartsStudy",
    "rates": "trainer.studies.rates.study:RatesStudy",
}


def check_study(name: str) -> None:
    if name not in STUDIES:
        raise ClozeprobeError(f"study cannot be '{name}'. {did_you_mean(name, STUDIES)}")
