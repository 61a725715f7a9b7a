from dataclasses import replace

import pytest
from grammar.trees import TOKEN, parse, treebank

from trainer.grammar.language import load_language
from trainer.grammar.surface import NEW, Surface, Unsafe, inserting, respelling, swapping


def flat(text, code="es", **tags):
    """A sentence whose tree does not matter. `tags` gives the UPOS of some forms."""
    pieces = (piece for form, parts, _ in TOKEN.findall(text) for piece in parts.split() or [form])
    forms = [form for form in pieces if form[0].isalnum()]
    rows = [f"{form.lower()} {tags.get(form, 'X')} {min(n, 1)} dep" for n, form in enumerate(forms)]
    sentence = parse(text, ";".join(rows))
    return sentence.words, Surface(sentence, load_language(code))


@pytest.mark.parametrize(
    ("text", "before", "expected", "initial"),
    [
        ("Llegamos tarde.", 1, "Yo llegamos tarde.", True),
        ("¿Vienes al[a el] cine?", 2, "¿Yo vienes al cine?", True),
        ('"¡Él sabe!"', 3, '"¡Yo él sabe!"', True),
        ("llego tarde", 1, "yo llego tarde", True),
        ("Dijo: «No voy».", 4, "Dijo: «Yo no voy».", False),
        ("Hoy, llego (creo).", 5, "Hoy, llego (yo creo).", False),
    ],
)
def test_an_inserted_word_takes_over_the_capital(text, before, expected, initial):
    words, surface = flat(text)
    written = surface.write(inserting(words, "yo", words[before - 1]))
    assert (written.text, written.initial) == (expected, initial)
    assert written.text[slice(*written.spans[NEW])].lower() == "yo"


def test_a_name_keeps_its_capital_and_the_full_stop_its_place():
    words, surface = flat("Ana llegó.", Ana="PROPN")
    assert surface.write(swapping(words, words[:1], words[1:2])).text == "Llegó Ana."


@pytest.mark.parametrize(
    ("code", "text", "form", "expected"),
    [
        ("es", "Del[de el] libro", "la", "De la libro"),
        ("es", "De la casa", "el", "Del casa"),
        ("it", "Nella[in la] casa", "le", "Nelle casa"),
        ("pt", "À[a a] porta", "o", "Ao porta"),
        ("el", "Στο[σ το] σπίτι", "τα", "Στα σπίτι"),
    ],
)
def test_contractions_are_undone_and_made(code, text, form, expected):
    words, surface = flat(text, code, **dict.fromkeys(["de", "De", "in", "a", "σ"], "ADP"))
    assert surface.write(respelling(words, words[1], form)).text == expected


@pytest.mark.parametrize(
    ("code", "text", "reason"),
    [
        ("es", "el agua fría", "sound_change"),
        ("es", "y casas inmensas", "sound_change"),
        ("it", "l'isola grande", "sound_change"),
        ("it", "il libro strano", "sound_change"),
        ("el", "τη χώρα πλούσια", "sound_change"),
        ("es", "quiere darle[dar le] pan", "fused_word"),
        ("es", "un coche rojo-gris", "joined_words"),
        ("es", "«GRAN día»", "unclear_capital"),
    ],
)
def test_what_might_be_misspelt_is_refused(code, text, reason):
    words, surface = flat(text, code)
    with pytest.raises(Unsafe, match=reason):
        surface.write(swapping(words, words[1:2], words[2:3]))


def test_a_text_that_is_not_its_tokens_is_refused():
    sentence = replace(parse("Ven.", "venir VERB 0 root"), text="Ven ya.")
    with pytest.raises(Unsafe, match="text_differs"):
        Surface(sentence, load_language("es"))


@pytest.mark.parametrize(
    ("code", "name"),
    [("es", "Spanish-GSD/es_gsd-ud-test"), ("it", "Italian-ISDT/it_isdt-ud-test"), ("el", "Greek-GDT/el_gdt-ud-dev")],
)
def test_no_edit_gives_the_text_back(code, name):
    language = load_language(code)
    for sentence in treebank(f"ud/UD_{name}.conllu"):
        surface = Surface(sentence, language)
        assert surface.write(sentence.words) == surface.original
