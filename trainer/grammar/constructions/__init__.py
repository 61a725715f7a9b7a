"""Contrasts between an English-like form and another, as matched pairs and as natural sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trainer import resources
from trainer.corpora.items import Span
from trainer.corpora.tree import Sentence
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.clauses import Analysed, distinct
from trainer.grammar.constructions.adjective import AdjectiveOrder
from trainer.grammar.constructions.base import Change, Construction, Kind, Site
from trainer.grammar.constructions.described import Described
from trainer.grammar.constructions.description import read_description
from trainer.grammar.constructions.pronoun import SubjectPronoun
from trainer.grammar.constructions.subject_order import SubjectOrder
from trainer.grammar.language import Language, is_file_name
from trainer.grammar.surface import Surface, Unsafe
from trainer.grammar.syntax import Tree
from trainer.seeding import rng_for

# Those written in Python. The others are the files in data/constructions.
CONSTRUCTIONS: dict[str, type[Construction]] = {
    each.name: each for each in (SubjectPronoun, AdjectiveOrder, SubjectOrder)
}


@dataclass(frozen=True, slots=True)
class Pair:
    """A sentence and its edit. Targets and a control are given where one form has a word more."""

    pair_id: str
    source_id: str
    english: str
    other: str
    direction: str  # to_english where the original was the other form, or from_english; in a table, it may be unknown
    initial: bool  # the edit touches the start of the sentence, and so its capital
    person: str
    context: str
    english_target: Span | None = None
    other_target: Span | None = None
    control: str | None = None
    control_target: Span | None = None


@dataclass(frozen=True, slots=True)
class Natural:
    """An unedited sentence, for the corpus ratio."""

    item_id: str
    source_id: str
    text: str
    english_like: bool
    target: Span
    person: str
    context: str


@dataclass
class Built:
    name: str
    english_form: str
    pairs: list[Pair]
    natural: list[Natural]
    skipped: dict[str, int]  # the sites that gave no pair, by reason
    warnings: list[str]
    kind: Kind


def constructions_of(language: Language) -> list[str]:
    """Those that are run when none is named."""
    return list(language.constructions if language.has_file else CONSTRUCTIONS)


def load_construction(name_or_path: str, language: Language) -> Construction:
    """A shipped construction that this language has, or the one that a YAML file describes."""
    if is_file_name(name_or_path):
        return Described(read_description(Path(name_or_path).expanduser()), language)
    name, files = name_or_path, {path.stem: path for path in sorted(resources.CONSTRUCTIONS.glob("*.yaml"))}
    if name not in (known := [*CONSTRUCTIONS, *files]):
        raise ClozeprobeError(
            f"Unknown construction '{name}'. {did_you_mean(name, known)} A file of your own must end in .yaml."
        )
    if name not in constructions_of(language):
        written_for_it = [each for each, path in files.items() if read_description(path).is_for(language)]
        if name not in written_for_it:
            which = f"{language.name or language.code} has" if language.code else "An unknown language has"
            raise ClozeprobeError(
                f"{which} no construction '{name}'. Choose from: "
                f"{', '.join(dict.fromkeys([*constructions_of(language), *written_for_it]))}; "
                "or give a YAML file of your own, or another --language."
            )
    return Described(read_description(files[name]), language) if name in files else CONSTRUCTIONS[name](language)


def build(name_or_path: str, analysed: Sequence[Analysed], language: Language, seed: int) -> Built:
    """Every site as a natural item, and from each sentence one pair at most in each direction."""
    construction = load_construction(name_or_path, language)
    name, analysed = construction.name, distinct(analysed)
    construction.learn(analysed)
    pairs: list[Pair] = []
    natural: list[Natural] = []
    skipped: Counter[str] = Counter()
    for each in analysed:
        sentence, tree = each.sentence, Tree(each.sentence)
        if not (sites := list(construction.sites(tree, each.clauses))):
            continue
        try:
            surface = Surface(sentence, language)
        except Unsafe as reason:
            skipped[str(reason)] += len(sites)
            continue
        natural += (_natural(name, sentence, surface, site) for site in sites)
        if language.missing(*construction.facts):
            # Whether a language allows the other form at all is a fact too: English has no *came Ann*.
            skipped["missing_facts"] += len(sites)
            continue
        rng_for(seed, name, sentence.text).shuffle(sites)
        by_form: dict[bool, Pair] = {}
        for site in sites:
            try:
                pair = _pair(name, sentence, surface, site, construction.change(tree, site), construction.kind)
                if by_form.setdefault(site.english_like, pair) is not pair:
                    skipped["sentence_already_used"] += 1
            except Unsafe as reason:
                skipped[str(reason)] += 1
        pairs += by_form.values()
    warnings = _warnings(name, construction, natural, analysed)
    if isinstance(construction, Described) and natural and skipped["not_adjacent"] == len(natural):
        warnings.append(
            f"{name}: there are no matched pairs, since the phrases never stand exactly as an order says. "
            "Punctuation in an order must stand in the sentence, and ... allows words between two phrases."
        )
    return Built(
        name, construction.english_form, pairs, natural, dict(skipped.most_common()), warnings, construction.kind
    )


def _site_id(name: str, sentence: Sentence, site: Site) -> str:
    return f"{sentence.sent_id}:{name}:{site.word.id}"


def _natural(name: str, sentence: Sentence, surface: Surface, site: Site) -> Natural:
    return Natural(
        item_id=_site_id(name, sentence, site),
        source_id=sentence.sent_id,
        text=sentence.text,
        english_like=site.english_like,
        target=surface.original.spans[site.target.id],
        person=site.person,
        context=sentence.previous,
    )


def _pair(name: str, sentence: Sentence, surface: Surface, site: Site, change: Change, kind: Kind) -> Pair:
    edited = surface.write(change.edit)
    english, other = (surface.original, edited) if site.english_like else (edited, surface.original)
    try:
        control = surface.write(change.control) if change.control else None
    except Unsafe:
        control = None
    return Pair(
        pair_id=_site_id(name, sentence, site),
        source_id=sentence.sent_id,
        english=english.text,
        other=other.text,
        direction="from_english" if site.english_like else "to_english",
        initial=edited.initial,
        person=site.person,
        context=sentence.previous,
        english_target=english.spans[site.target.id] if kind == "presence" else None,
        other_target=other.spans[site.target.id] if kind == "presence" else None,
        control=control.text if control else None,
        control_target=control.spans[site.target.id] if control else None,
    )


def _warnings(
    name: str, construction: Construction, natural: Sequence[Natural], analysed: Sequence[Analysed]
) -> list[str]:
    warnings = []
    if lacks := construction.language.lacks(*construction.facts):
        warnings.append(f"{name}: there are no matched pairs, only the corpus ratio. {lacks}")
    forms = {item.english_like for item in natural}
    if not forms:
        why = construction.why_no_sites(analysed)
        warnings.append(f"{name}: these sentences have no instance of it in either form. {why}".strip())
    elif len(forms) == 1:
        which = "the English-like form" if True in forms else "the form that is unlike English"
        warnings.append(f"{name}: these sentences have only {which}, so there is no corpus ratio.")
    return warnings
