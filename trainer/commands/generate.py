"""`clozeprobe generate`: the four artificial corpora, as text files."""

from pathlib import Path

from trainer.config.settings import GenerateSettings
from trainer.errors import ClozeprobeError
from trainer.grammar.artificial import generate_corpora
from trainer.reporting import files
from trainer.reporting.terminal import Terminal


def run(settings: GenerateSettings) -> None:
    out = Path(settings.out)
    files.check_writable(out, folder=True)
    corpora = generate_corpora(
        settings.size, settings.vocabulary, settings.rule_probability, settings.zipf_exponent, settings.seed
    )
    texts = {out / f"{name}.txt": "".join(f"{row}\n" for row in rows) for name, rows in corpora.items()}
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode() and not settings.overwrite:
            raise ClozeprobeError(f"{path} holds another corpus. Choose another --out, or add --overwrite.")
    for path, text in texts.items():
        files.write_text(path, text)
    Terminal().say(f"Wrote {settings.size:,} rows each to {', '.join(path.name for path in texts)} in {out}")
