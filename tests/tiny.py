"""Tiny random models of each family, with tokenizers in each family's style."""

import json
import string

import torch
import transformers as hf
from tokenizers.pre_tokenizers import ByteLevel

from trainer.models.quantization import import_bitsandbytes

import_bitsandbytes()  # as the product does, so that no test runs a kernel from the Hub

LETTERS = string.ascii_letters + string.digits + "áéíóúñüàèùòÁÉÍÓÚ"
MARKS = ".,;:¿?¡!()[]<>-='\"«»"
WORDS = ["de", "la", "el", "en", "que", "los", "una", "por", "con", "ayer", "casa"]
ENDINGS = ["os", "as", "es", "ar", "er", "an", "en", "mos", "do", "ta", "ra", "te", "co", "ca", "re"]
# Wide weights, so that predictions depend strongly on the input and a wrong mask shows.
SIZE = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
SIZE |= {"initializer_range": 0.3}
LIMIT = 128
CAUSAL = {
    "gpt2": {},
    "llama": {"num_key_value_heads": 1},
    "gpt_neox": {},
    "mistral": {"num_key_value_heads": 1, "sliding_window": 24},
    "gemma2": {"num_key_value_heads": 1, "head_dim": 8, "final_logit_softcapping": 3.0},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "window_size": 24},
    "bloom": {},
    "mpt": {"max_seq_len": LIMIT},
    "mamba": {"state_size": 4},
}
TRANSLATORS = ("t5", "mt5", "umt5", "marian", "nllb", "mbart", "mbart50")


def word_pieces(specials=("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")):
    return [*specials, *LETTERS, *MARKS, *WORDS, *(f"##{token}" for token in [*LETTERS, *ENDINGS])]


def wordpiece(kind=hf.BertTokenizer, lower=False):
    return kind(vocab={token: number for number, token in enumerate(word_pieces())}, do_lower_case=lower)


def byte_level(kind, specials):
    merges = [("o", "s"), ("d", "e"), ("Ġ", "de"), ("Ġ", "l"), ("Ġl", "a"), ("e", "r"), ("Ġ", "a"), ("Ġ", "c")]
    tokens = [*specials, *sorted(ByteLevel.alphabet()), *("".join(merge) for merge in merges)]
    return kind(vocab={token: number for number, token in enumerate(tokens)}, merges=merges)


def unigram(kind, specials):
    tokens = ["▁", *LETTERS, *MARKS, *ENDINGS, *(f"▁{word}" for word in WORDS)]
    return kind(vocab=[*((special, 0.0) for special in specials), *((token, -3.0) for token in tokens)])


def _family(name):
    roberta = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")
    size = SIZE | {"max_position_embeddings": LIMIT}
    ids = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
    match name:
        case "bert" | "uncased":
            return wordpiece(lower=name == "uncased"), hf.BertConfig(**size)
        case "spanish":  # it spells some pronouns whole, and takes a treebank's long sentences
            vocabulary = {token: number for number, token in enumerate([*word_pieces(), "yo", "ella", "él"])}
            config = hf.BertConfig(**SIZE, max_position_embeddings=4 * LIMIT)
            return hf.BertTokenizer(vocab=vocabulary, do_lower_case=False), config
        case "roberta":
            return byte_level(hf.RobertaTokenizer, roberta), hf.RobertaConfig(**size)
        case "xlm-roberta":
            return unigram(hf.XLMRobertaTokenizer, roberta), hf.XLMRobertaConfig(**size)
        case "distilbert":
            shape = {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 32, "initializer_range": 0.3}
            return wordpiece(hf.DistilBertTokenizer), hf.DistilBertConfig(**shape, max_position_embeddings=LIMIT)
        case "albert":
            tokenizer = unigram(hf.AlbertTokenizer, ("<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]"))
            return tokenizer, hf.AlbertConfig(**size, embedding_size=8)
        case "modernbert":
            return wordpiece(hf.DistilBertTokenizer), hf.ModernBertConfig(**size, **ids, local_attention=8)
        case "gpt2":
            shape = {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": LIMIT, "initializer_range": 0.3}
            config = hf.GPT2Config(**shape, bos_token_id=0, eos_token_id=0)
            return byte_level(hf.GPT2Tokenizer, ["<|endoftext|>"]), config
        case _:
            shape = size | {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0} | CAUSAL[name]
            return byte_level(hf.GPT2Tokenizer, ["<|endoftext|>"]), hf.AutoConfig.for_model(name, **shape)


def save(name, folder, seed=0, **changes):
    """Writes a model of that family, and returns its path as text."""
    torch.manual_seed(seed)
    if name == "beto":
        return _save_like_beto(folder)
    if name in TRANSLATORS:
        return translator(name, folder, seed)
    tokenizer, config = _family(name)
    config.update({"vocab_size": len(tokenizer), **changes})
    head = hf.AutoModelForCausalLM if name in CAUSAL else hf.AutoModelForMaskedLM
    head.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def translator(name, folder, seed=0):
    """Writes an encoder-decoder of that family, set to write Spanish where it has tokens for languages."""
    torch.manual_seed(seed)
    specials = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")
    pieces = [*((token, 0.0) for token in specials), *((token, -3.0) for token in ["▁", *LETTERS, *MARKS, *ENDINGS])]
    shape = {"d_model": 16, "init_std": 0.3, "max_position_embeddings": LIMIT, "pad_token_id": 1, "eos_token_id": 2}
    for side in ("encoder", "decoder"):
        shape |= {f"{side}_layers": 2, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 32}
    if name in ("t5", "mt5", "umt5"):
        tokenizer = hf.T5Tokenizer(vocab=[pieces[1], pieces[2], pieces[3], *pieces[5:]], extra_ids=2)
        tokenizer.model_max_length = LIMIT
        size = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2, "initializer_factor": 1.5}
        config = hf.AutoConfig.for_model(name, **size, decoder_start_token_id=0)
    elif name == "nllb":
        vocabulary = {token: number for number, (token, _) in enumerate(pieces)}
        tokenizer = hf.NllbTokenizer(vocab=vocabulary, merges=[], src_lang="eng_Latn", tgt_lang="spa_Latn")
        config = hf.M2M100Config(**shape, decoder_start_token_id=2)
    elif name == "marian":
        tokenizer = _marian_tokenizer(folder)
        config = hf.MarianConfig(**shape, decoder_start_token_id=1, decoder_vocab_size=len(tokenizer))
    else:
        kind = hf.MBart50Tokenizer if name == "mbart50" else hf.MBartTokenizer
        tokenizer = kind(vocab=pieces, src_lang="en_XX", tgt_lang="es_XX")
        config = hf.MBartConfig(**shape)
    config.vocab_size = len(tokenizer)
    network = hf.AutoModelForSeq2SeqLM.from_config(config)
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias.normal_()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _marian_tokenizer(folder):
    """A slow one, whose source and target are cut up differently."""
    import sentencepiece

    folder.mkdir(parents=True, exist_ok=True)
    tokens = ["<s>", "<pad>", "</s>", "<unk>"]
    for side, words in {"source": ["the", "house", "she", "came"], "target": WORDS}.items():
        lines = iter([LETTERS, MARKS, *[" ".join(words)] * 9])
        with (folder / f"{side}.spm").open("wb") as file:
            options = {"vocab_size": 120, "hard_vocab_limit": False, "character_coverage": 1, "minloglevel": 2}
            sentencepiece.SentencePieceTrainer.train(sentence_iterator=lines, model_writer=file, **options)
        cutter = sentencepiece.SentencePieceProcessor(str(folder / f"{side}.spm"))
        tokens += cutter.id_to_piece(list(range(len(cutter))))
    (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(dict.fromkeys(tokens))}))
    return hf.MarianTokenizer(*(str(folder / file) for file in ("source.spm", "target.spm", "vocab.json")))


def _save_like_beto(folder):
    """Pickled weights, a bare vocabulary, lower case with accents kept, and the mask at id 0."""
    tokens = word_pieces(("[MASK]", "[PAD]", "[EOS]", "[UNK]", "[CLS]", "[SEP]"))
    config = hf.BertConfig(**SIZE, vocab_size=len(tokens), pad_token_id=1, max_position_embeddings=LIMIT)
    config.save_pretrained(folder)
    torch.save(hf.BertForMaskedLM(config).state_dict(), folder / "pytorch_model.bin")
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True, "strip_accents": False}))
    return str(folder)


def adapter(base, folder, **options):
    """Writes a LoRA adapter that is far from doing nothing. Returns peft's model with it."""
    import peft

    torch.manual_seed(1)
    masked = type(hf.AutoConfig.from_pretrained(base)) in hf.MODEL_FOR_MASKED_LM_MAPPING
    network = (hf.AutoModelForMaskedLM if masked else hf.AutoModelForCausalLM).from_pretrained(base)
    settings = {"r": 2, "lora_alpha": 6, "init_lora_weights": False, "lora_dropout": 0.2} | options
    wrapped = peft.get_peft_model(network, peft.LoraConfig(**settings))
    wrapped.save_pretrained(folder, save_embedding_layers=False)
    return wrapped.eval()


@torch.no_grad()
def log_prob(network, before, ids):
    """The plain definition: the log-probability of `ids` after `before`, under a causal model."""
    whole = torch.tensor([[*before, *ids]])
    chosen = network(input_ids=whole).logits[0, :-1].float().log_softmax(-1).gather(1, whole[0, 1:, None])
    return chosen[len(before) - 1 :].sum().item()
