"""Treebanks of an invented language, whose grammar and rates are known, and tiny models that spell its words."""

import random
from pathlib import Path

import tiny
import torch
import transformers as hf

PRONOUNS = {"mi": ("1", "Sing", "o"), "li": ("3", "Sing", "a"), "nu": ("1", "Plur", "om"), "ze": ("3", "Plur", "an")}
ADVERBS = "hodo jam ofte tuj poste nun certe eble foje tiam".split()
STEMS = ["kur", "dorm", "vent", "salt"]
NOUNS = ["hund", "kat", "bird", "infan", "dom"]
WORDS = [
    *PRONOUNS,
    *ADVERBS,
    *(stem + ending for stem in STEMS for ending in ("o", "a", "om", "an", "il", "ili")),
    *(noun + ending for noun in NOUNS for ending in ("", "oj")),
    *["ne", "en", "bona", "bonaj"],
]


def _sentence(rng, pronoun_rate, past):
    """Returns rows of (form, lemma, UPOS, features, the head's name, relation, name)."""
    rows = [(adverb, adverb, "ADV", "_", "verb", "advmod", "") for adverb in rng.sample(ADVERBS, 2)]
    pronoun = rng.choice(list(PRONOUNS))
    if rng.random() < 0.3:
        pronoun = rng.choice(["li", "ze"])
        noun, number, suffix = rng.choice(NOUNS), PRONOUNS[pronoun][1], "oj" * (pronoun == "ze")
        rows.append(("bona" + suffix[1:], "bona", "ADJ", f"Number={number}", "subject", "amod", ""))
        rows.append((noun + suffix, noun, "NOUN", f"Number={number}", "verb", "nsubj", "subject"))
    elif rng.random() < pronoun_rate:
        features = f"Number={PRONOUNS[pronoun][1]}|Person={PRONOUNS[pronoun][0]}|PronType=Prs"
        rows.append((pronoun, pronoun, "PRON", features, "verb", "nsubj", ""))
    if rng.random() < 0.2:
        rows.append(("ne", "ne", "PART", "Polarity=Neg", "verb", "advmod", ""))
    person, number, ending = PRONOUNS[pronoun]
    features = f"Mood=Ind|Number={number}|Person={person}|VerbForm=Fin"
    if past and rng.random() < 0.5:  # as in Slovak, where the past is tagged as a participle
        ending, features = "il" + "i" * (number == "Plur"), f"Number={number}|Tense=Past|VerbForm=Part"
    stem, place = rng.choice(STEMS), rng.choice(NOUNS)
    rows.append((stem + ending, stem, "VERB", features, None, "root", "verb"))
    rows.append(("en", "en", "ADP", "_", "place", "case", ""))
    rows.append((place, place, "NOUN", "Number=Sing", "verb", "obl", "place"))
    return [*rows, (".", ".", "PUNCT", "_", "verb", "punct", "")]


def treebank(code="xx", size=300, pronoun_rate=0.3, *, past=False, features=True, seed=0):
    """Writes a treebank of running text, with no sentence twice, and returns its name."""
    rng = random.Random(f"{code} {seed}")
    blocks = {}
    while len(blocks) < size:
        rows = _sentence(rng, pronoun_rate, past)
        ids = {row[-1]: number for number, row in enumerate(rows, 1)} | {None: 0}
        lines = [
            f"{number}\t{form}\t{lemma}\t{upos}\t_\t{feats if features else '_'}\t{ids[head]}\t{relation}\t_\t_"
            for number, (form, lemma, upos, feats, head, relation, _) in enumerate(rows, 1)
        ]
        text = " ".join(row[0] for row in rows)
        blocks.setdefault(text, "\n".join([f"# sent_id = s{len(blocks) + 1}", f"# text = {text}", *lines]))
    name = f"{code}_toy{seed}-ud-dev.conllu"
    Path(name).write_text("# newdoc\n" + "\n\n".join(blocks.values()) + "\n\n", encoding="utf-8")
    return name


def model(family, folder, pronoun_bias=0.0, without=()):
    """Writes a random model. `goldfish` is a GPT-2 whose SentencePiece tokenizer is wrapped as ALBERT's."""
    torch.manual_seed(0)
    words = [word for word in WORDS if word not in without]
    size = tiny.SIZE | {"max_position_embeddings": tiny.LIMIT}
    unigrams = [(token, -3.0) for token in ["▁", *tiny.LETTERS, ".", *(f"▁{word}" for word in words)]]
    if family == "bert":
        tokens = dict.fromkeys([*tiny.word_pieces(), *words])
        tokenizer = hf.BertTokenizer(vocab={token: number for number, token in enumerate(tokens)}, do_lower_case=False)
        network = hf.BertForMaskedLM(hf.BertConfig(**size, vocab_size=len(tokenizer)))
        network.cls.predictions.bias.data[tokenizer.convert_tokens_to_ids(list(PRONOUNS))] += pronoun_bias
    elif family == "xlm-roberta":
        specials = [(special, 0.0) for special in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
        tokenizer = hf.XLMRobertaTokenizer(vocab=specials + unigrams)
        network = hf.XLMRobertaForMaskedLM(hf.XLMRobertaConfig(**size, vocab_size=len(tokenizer)))
    else:
        specials = [(special, 0.0) for special in ("<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]")]
        tokenizer = hf.AlbertTokenizer(vocab=specials + unigrams, do_lower_case=False, keep_accents=True)
        shape = {
            "n_embd": 16,
            "n_layer": 2,
            "n_head": 2,
            "initializer_range": 0.3,
            "bos_token_id": 2,
            "eos_token_id": 3,
        }
        network = hf.GPT2LMHeadModel(hf.GPT2Config(**shape, vocab_size=len(tokenizer)))
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
