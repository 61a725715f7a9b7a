"""Tiny chat models, whose templates are stand-ins of each family's form, and their plain scores."""

import tiny
import transformers as hf

FORMS = {
    "llama3": (
        ["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"],
        "<|begin_of_text|>{{ strftime_now('%d %b') }}{% for m in messages %}<|start_header_id|>{{ m.role }}"
        "<|end_header_id|>\n\n{{ m.content | trim }}<|eot_id|>{% endfor %}"
        "{% if add_generation_prompt %}<|start_header_id|>assistant<|end_header_id|>{{ '\n\n' }}{% endif %}",
    ),
    "qwen": (
        ["<|im_start|>", "<|im_end|>"],
        "<|im_start|>system\nHelp.<|im_end|>\n{% for m in messages %}<|im_start|>{{ m.role + '\n' + m.content }}"
        "<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
    ),
    "gemma": (
        ["<start_of_turn>", "<end_of_turn>"],
        "{{ bos_token }}{% for m in messages %}<start_of_turn>{{ m.role.replace('assistant', 'model') + '\n' }}"
        "{{ m.content | trim }}<end_of_turn>\n"
        "{% endfor %}{% if add_generation_prompt %}<start_of_turn>model\n{% endif %}",
    ),
    "thinking": (
        ["<|im_start|>", "<think>", "</think>", "<|im_end|>"],
        "{% for m in messages %}<|im_start|>{{ m.role + '\n' }}{% if m.role == 'assistant' %}<think></think>{% endif %}"
        "{{ m.content }}<|im_end|>{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n<think>{% endif %}",
    ),
    "mistral": (
        ["[INST]", "[/INST]"],
        "{% for m in messages if m.role != 'system' %}{% if m.role == 'user' %}[INST] "
        "{% if loop.last and messages[0].role == 'system' %}{{ messages[0].content + '\n' }}{% endif %}"
        "{{ m.content }}[/INST]{% else %}{{ ' ' + m.content + eos_token }}{% endif %}{% endfor %}",
    ),
}


def chat_model(form, folder, **changes):
    specials, template = FORMS[form]
    if form == "gemma":  # SentencePiece's tokens, and a start token that the tokenizer would add again
        tokens = ["<unk>", "<s>", "</s>", "▁", "\n", "_", *tiny.LETTERS, *tiny.MARKS, "▁d", "▁de"]
        vocabulary = {token: number for number, token in enumerate(tokens)}
        tokenizer = hf.LlamaTokenizer(vocab=vocabulary, merges=[("▁", "d"), ("▁d", "e")], add_bos_token=True)
    else:
        tokenizer = tiny.byte_level(hf.GPT2Tokenizer, ["<|endoftext|>"])
    tokenizer.add_tokens(specials, special_tokens=form != "gemma")
    tokenizer.chat_template = template
    tiny.save("llama", folder, vocab_size=len(tokenizer), **changes)
    tokenizer.save_pretrained(folder)
    return str(folder)


def plain_scores(name, turns, replies):
    tokenizer = hf.AutoTokenizer.from_pretrained(name)
    network = hf.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    template = tokenizer.chat_template.replace("strftime_now('%d %b')", "'26 Jul'")
    for turn, reply in zip(turns, replies, strict=True):
        messages = [{"role": "user", "content": turn}, {"role": "assistant", "content": reply}]
        finished = tokenizer.apply_chat_template(messages, tokenize=False, chat_template=template)
        yield plain_score(network, tokenizer, finished.rpartition(reply)[0], reply)


def plain_score(network, tokenizer, before, reply):
    start, whole = tokenizer([before.rstrip(" "), before + reply], add_special_tokens=False)["input_ids"]
    return tiny.log_prob(network, start, whole[len(start) :])
