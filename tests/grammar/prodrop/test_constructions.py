from dataclasses import replace

import pytest
from grammar.trees import labelled_treebanks, pairs_of, parse, sample, sentences_of

from trainer.errors import ClozeprobeError
from trainer.grammar.catalog import CONSTRUCTIONS
from trainer.grammar.language import Language, load_language


def built(name, *sentences, code="es"):
    return pairs_of(name, load_language(code), sentences)


def forms(pairs):
    return [(pair.english, pair.other) for pair in pairs]


# Subject pronouns

SANG = "Ana PROPN 2 nsubj; cantar VERB 0 root 3sg; "
SAID = "Ana PROPN 2 nsubj; decir VERB 0 root 3sg; que SCONJ 5 mark; "


@pytest.mark.parametrize(
    ("text", "analysis", "english", "control"),
    [
        ("Canto.", "cantar VERB 0 root 1sg", "Yo canto.", "También canto."),
        ("¿Lo sabes?", "él PRON 3 obj; saber VERB 0 root 2sg", "¿Tú lo sabes?", "¿También lo sabes?"),
        ("Es médica.", "ser AUX 2 cop 3sg; médico NOUN 0 root f", "Ella es médica.", "También es médica."),
        (
            "Hoy no hemos comido.",
            "hoy ADV 4 advmod; no ADV 4 advmod; haber AUX 4 aux 1pl; comer VERB 0 root part",
            "Hoy nosotros no hemos comido.",
            "",
        ),
        (
            "Ana cantó mientras comían.",
            SANG + "mientras SCONJ 4 mark; comer VERB 2 advcl 3pl",
            "Ana cantó mientras ellos comían.",
            "Ana cantó mientras también comían.",
        ),
    ],
)
def test_a_pronoun_is_inserted(text, analysis, english, control):
    [pair] = built("pronoun", parse(text, analysis)).pairs
    assert (pair.english, pair.other, pair.control, pair.original) == (english, text, control, "other")


def test_a_pronoun_is_deleted_and_the_verb_is_the_target_in_each_form():
    sentence = parse("Yo lo sé.", "yo PRON 3 nsubj; él PRON 3 obj; saber VERB 0 root 1sg", previous="Calla.")
    made = built("pronoun", sentence)
    [pair], [natural] = made.pairs, made.natural
    assert (pair.english, pair.other, pair.control) == ("Yo lo sé.", "Lo sé.", "También lo sé.")
    assert pair.targets == {"english": (6, 8), "other": (3, 5), "control": (11, 13)}
    assert (pair.original, pair.initial, pair.person, pair.context) == ("english", True, "1sg", "Calla.")
    assert (made.kind, natural.original == "english", natural.target) == ("presence", True, (6, 8))


@pytest.mark.parametrize(
    ("text", "analysis", "reason"),
    [
        ("Gotea.", "gotear VERB 0 root 3sg", "may_be_a_thing"),
        ("Cantaba.", "cantar VERB 0 root 1sg", "unclear_person"),
        ("Usted canta.", "usted PRON 2 nsubj; cantar VERB 0 root 3sg", "unclear_person"),
        ("¿Qué quieres?", "qué PRON 3 obj; querer VERB 0 root 2sg", "question"),
        ("Cantemos.", "cantar VERB 0 root 1pl Mood=Sub", "may_be_imperative"),
        ("Canto yo.", "cantar VERB 0 root 1sg; yo PRON 1 nsubj", "pronoun_after_verb"),
        ("Yo mismo canto.", "yo PRON 3 nsubj; mismo ADJ 1 amod; cantar VERB 0 root 1sg", "modified_pronoun"),
        ("Sólo yo canto.", "sólo ADV 3 advmod; yo PRON 3 nsubj; cantar VERB 0 root 1sg", "stressed_pronoun"),
        ("Bueno, Vivo.", "bueno INTJ 3 discourse; vivir VERB 0 root 1sg", "unclear_capital"),
        ("Ana cantó mientras comía.", SANG + "mientras SCONJ 4 mark; comer VERB 2 advcl 3sg", "changes_referent"),
        ("Ana dijo que no cantaran.", SAID + "no ADV 5 advmod; cantar VERB 2 ccomp 3pl Mood=Sub", "changes_referent"),
        ("Ana dijo que él cantó.", SAID + "él PRON 5 nsubj; cantar VERB 2 ccomp 3sg", "changes_referent"),
        ("Ana cantó y él bailó.", SANG + "y CCONJ 5 cc; él PRON 5 nsubj; bailar VERB 2 conj 3sg", "changes_referent"),
        ("Ella se ve.", "él PRON 3 nsubj; él PRON 3 expl:pv; ver VERB 0 root 3sg", "changes_referent"),
    ],
)
def test_a_doubtful_pronoun_is_counted_and_stays_a_natural_item(text, analysis, reason):
    made = built("pronoun", parse(text, analysis))
    assert (made.pairs, made.skipped) == ([], {reason: 1})
    assert [item.text for item in made.natural] == [text]


def test_a_sentence_gives_one_pair_in_a_direction_and_a_repeated_one_none():
    sentence = parse("Creo que cantas.", "creer VERB 0 root 1sg; que SCONJ 3 mark; cantar VERB 1 ccomp 2sg")
    made = built("pronoun", sentence, replace(sentence, sent_id="again"))
    assert (len(made.pairs), len(made.natural), made.skipped) == (1, 2, {"sentence_already_used": 1})


# Adjectives

LETTER = "uno DET 2 det Definite=Ind; carta NOUN 0 root sg; breve ADJ 2 amod"
VISIT = parse("Una breve visita.", "uno DET 3 det Definite=Ind; breve ADJ 3 amod; visita NOUN 0 root sg")


def test_a_listed_adjective_changes_sides():
    made = built("adjective", parse("Una carta breve.", LETTER), VISIT)
    assert forms(made.pairs) == [("Una breve carta.", "Una carta breve."), ("Una breve visita.", "Una visita breve.")]
    assert [(pair.original, pair.initial) for pair in made.pairs] == [("other", False), ("english", False)]
    assert [item.text[slice(*item.target)] for item in made.natural] == ["carta", "breve"]


@pytest.mark.parametrize(
    ("text", "analysis", "expected"),
    [
        (
            "Cartas breves de Ana.",
            "carta NOUN 0 root pl; breve ADJ 1 amod; de ADP 4 case; Ana PROPN 1 nmod",
            "Breves cartas de Ana.",
        ),
        (
            "Huye del[de el] texto breve de hoy.",
            "huir VERB 0 root 3sg; de ADP 4 case; el DET 4 det art; texto NOUN 1 obl sg; breve ADJ 4 amod;"
            "de ADP 7 case; hoy NOUN 4 nmod",
            "Huye del breve texto de hoy.",
        ),
    ],
)
def test_an_adjective_swap_keeps_capitals_and_contractions(text, analysis, expected):
    pair = built("adjective", parse(text, analysis), VISIT).pairs[0]
    assert (pair.english, pair.initial) == (expected, expected.startswith("Breves"))


@pytest.mark.parametrize(
    ("text", "analysis", "reason"),
    [
        ("Una carta postal.", LETTER.replace("breve", "postal"), "may_classify"),
        ("Cartas enormes.", "carta NOUN 0 root pl; enorme ADJ 1 amod", "may_classify"),
        ("Una carta breves.", LETTER + " pl", "modified_or_coordinated"),
        ("Una carta grande.", LETTER.replace("breve", "grande"), "changes_form_or_meaning"),
        ("Una carta vieja.", LETTER.replace("breve", "viejo"), "changes_form_or_meaning"),
        ("Una carta previa.", LETTER.replace("breve", "previo"), "changes_form_or_meaning"),
        ("La carta breve.", LETTER.replace("Definite=Ind", "art"), "may_restrict"),
        ("Un acta breve.", LETTER.replace("carta", "acta"), "sound_change"),
        ("Una Carta Breve.", LETTER, "name"),
        ("Una carta breve y seca.", LETTER + "; y CCONJ 5 cc; seco ADJ 3 conj", "modified_or_coordinated"),
        ("Una carta breve de leer.", LETTER + "; de ADP 5 mark; leer VERB 2 acl inf", "modified_or_coordinated"),
        ("Una carta breve oficial.", LETTER + "; oficial ADJ 2 amod", "several_adjectives"),
        ("De forma breve.", "de ADP 2 case; forma NOUN 0 root sg; breve ADJ 2 amod", "set_phrase"),
    ],
)
def test_a_doubtful_adjective_is_counted(text, analysis, reason):
    made = built("adjective", parse(text, analysis), VISIT)
    assert text not in [pair.other for pair in made.pairs]
    assert reason in made.skipped


def test_an_adjective_seen_on_both_sides_stays_unless_the_language_lists_it():
    after = parse("Una carta oficial.", LETTER.replace("breve", "oficial"))
    before = parse("Una oficial visita.", "uno DET 3 det; oficial ADJ 3 amod; visita NOUN 0 root sg")
    assert built("adjective", after, before).skipped == {"may_classify": 2}


def test_without_a_list_an_adjective_must_be_seen_on_both_sides():
    unlisted = Language(**load_language("es").model_dump(exclude={"free_adjectives"}))
    letter, post = parse("Una carta breve.", LETTER), parse("Una carta postal.", LETTER.replace("breve", "postal"))
    made = pairs_of("adjective", unlisted, [letter, post, VISIT])
    assert (len(made.pairs), made.skipped) == (2, {"one_position_only": 1})


@pytest.mark.parametrize("adjective", ["grave", "leve", "dulce", "débil"])
def test_an_adjective_that_often_names_a_kind_stays(adjective):
    fault = parse(f"Una falta {adjective}.", LETTER.replace("carta", "falta").replace("breve", adjective))
    assert built("adjective", fault).skipped == {"may_classify": 1}


WAS_BRIEF = "ser AUX 3 cop 3sg; uno DET 3 det Definite=Ind; carta NOUN 0 root sg; breve ADJ 3 amod"


@pytest.mark.parametrize(
    ("text", "analysis"),
    [
        ("Era una carta breve.", WAS_BRIEF),
        ("Cartas breves.", "carta NOUN 0 root pl; breve ADJ 1 amod"),
        ("Eso, una carta breve.", "eso PRON 0 root; uno DET 4 det Definite=Ind; carta NOUN 1 appos; breve ADJ 4 amod"),
    ],
)
def test_an_adjective_that_is_all_the_phrase_tells_stays_after_its_noun(text, analysis):
    assert built("adjective", parse(text, analysis), VISIT).skipped == {"carries_the_point": 1}


def test_the_adjective_of_a_predicate_moves_if_a_complement_follows():
    letter = parse("Era una carta breve de Ana.", WAS_BRIEF + "; de ADP 6 case; Ana PROPN 3 nmod")
    assert built("adjective", letter, VISIT).pairs[0].english == "Era una breve carta de Ana."


def test_an_adjective_that_only_describes_is_not_put_where_it_would_pick_out():
    life = parse("Su larga vida.", "su DET 3 det Poss=Yes; largo ADJ 3 amod; vida NOUN 0 root sg")
    assert built("adjective", life).skipped == {"may_restrict": 1}


# Subject order

TRAIN_ARRIVED = "el DET 2 det; tren NOUN 3 nsubj; llegar VERB 0 root 3sg"
BORN = "Ana PROPN 2 nsubj; nacer VERB 0 root 3sg; en ADP 4 case; 1990 NUM 2 obl"
ARRIVED_TRAIN = "llegar VERB 0 root 3sg; el DET 3 det art; tren NOUN 1 nsubj"


@pytest.mark.parametrize(
    ("code", "text", "analysis", "english", "other"),
    [
        ("es", "El tren llegó.", TRAIN_ARRIVED, "El tren llegó.", "Llegó el tren."),
        ("es", "Llegó el tren.", ARRIVED_TRAIN, "El tren llegó.", "Llegó el tren."),
        (
            "es",
            "Ana no se ha caído.",
            "Ana PROPN 5 nsubj; no ADV 5 advmod; él PRON 5 expl:pv; haber AUX 5 aux 3sg; caer VERB 0 root part",
            "Ana no se ha caído.",
            "No se ha caído Ana.",
        ),
        (
            "pt",
            "O livro que Ana leu.",
            "o DET 2 det; livro NOUN 0 root; que PRON 5 obj rel; Ana PROPN 5 nsubj; ler VERB 2 acl:relcl 3sg",
            "O livro que Ana leu.",
            "O livro que leu Ana.",
        ),
        (
            "el",
            "Η Άννα διάβασε βιβλία.",
            "ο DET 2 det; Άννα PROPN 3 nsubj; διαβάζω VERB 0 root 3sg; βιβλίο NOUN 3 obj",
            "Η Άννα διάβασε βιβλία.",
            "Διάβασε η Άννα βιβλία.",
        ),
        (
            "it",
            "Torna oggi Anna.",
            "tornare VERB 0 root 3sg; oggi ADV 1 advmod; Anna PROPN 1 nsubj",
            "Anna torna oggi.",
            "Torna oggi Anna.",
        ),
        (
            "es",
            "Si Ana duerme.",
            "si SCONJ 3 mark; Ana PROPN 3 nsubj; dormir VERB 0 root 3sg",
            "Si Ana duerme.",
            "Si duerme Ana.",
        ),
        (
            "es",
            "No se oye el mar.",
            "no ADV 3 advmod Polarity=Neg; él PRON 3 expl:pass; oír VERB 0 root 3sg; el DET 5 det art;mar NOUN 3 nsubj",
            "El mar no se oye.",
            "No se oye el mar.",
        ),
        ("el", "Έφυγε ο Τζον.", "φεύγω VERB 0 root 3sg; ο DET 3 det; Τζον X 1 nsubj", "Ο Τζον έφυγε.", "Έφυγε ο Τζον."),
    ],
)
def test_subject_and_verb_group_change_places(code, text, analysis, english, other):
    [pair] = built("subject_order", parse(text, analysis), code=code).pairs
    assert (pair.english, pair.other, pair.initial) == (english, other, english[0:2] != other[0:2])
    assert pair.original == ("english" if text == english else "other")


@pytest.mark.parametrize(
    ("text", "analysis", "reason"),
    [
        ("Ana es alta.", "Ana PROPN 3 nsubj; ser AUX 3 cop 3sg; alto ADJ 0 root", "copula"),
        ("Ana cantó coplas.", SANG + "copla NOUN 2 obj", "complement_follows"),
        ("Ana ayer cantó.", "Ana PROPN 3 nsubj; ayer ADV 3 advmod; cantar VERB 0 root 3sg", "not_adjacent"),
        ("Nadie llegó.", "nadie PRON 2 nsubj PronType=Neg; llegar VERB 0 root 3sg", "quantified_subject"),
        ("Llegaron trenes.", "llegar VERB 0 root 3pl; tren NOUN 1 nsubj", "bare_subject"),
        ("Ana cantó.", SANG[:-2], "marked_inversion"),
        ("Ana nació en 1990.", BORN, "marked_inversion"),
        (
            "Ana entra y sale.",
            "Ana PROPN 2 nsubj; entrar VERB 0 root 3sg; y CCONJ 4 cc; salir VERB 2 conj 3sg",
            "shared_subject",
        ),
        ("Ella llegó.", "él PRON 2 nsubj prs; llegar VERB 0 root 3sg", "stressed_pronoun"),
        ("El tren llegó a Lima.", TRAIN_ARRIVED + "; a ADP 5 case; Lima PROPN 3 obl", "complement_follows"),
        ("Según dijo Ana.", "según SCONJ 2 mark; decir VERB 0 root 3sg; Ana PROPN 2 nsubj", "quotation"),
        ("Me llamó Ana.", "yo PRON 2 obj; llamar VERB 0 root 3sg; Ana PROPN 2 nsubj", "fronted_phrase"),
        ("Falta Ana.", "faltar VERB 0 root 3sg; Ana PROPN 1 nsubj", "fixed_order_verb"),
        ("Viva Ana.", "vivir VERB 0 root 3sg Mood=Sub; Ana PROPN 1 nsubj", "fixed_order_verb"),
        (
            "Ana, a quien Dios guarde.",
            "Ana PROPN 0 root; a ADP 4 case; quien PRON 6 obj rel; Dios PROPN 6 nsubj;guardar VERB 1 acl 3sg Mood=Sub",
            "fixed_order_verb",
        ),
        ("Así habló Ana.", "así ADV 2 advmod; hablar VERB 0 root 3sg; Ana PROPN 2 nsubj", "fronted_phrase"),
        ("¿Dónde vive Ana?", "dónde ADV 3 advmod; vivir VERB 0 root 3sg; Ana PROPN 3 nsubj", "question"),
        (
            "Se pide la paz.",
            "él PRON 2 expl:pass; pedir VERB 0 root 3sg; el DET 4 det; paz NOUN 2 nsubj",
            "may_be_impersonal",
        ),
        ("Llegó el tren a Lima.", ARRIVED_TRAIN + "; a ADP 5 case; Lima PROPN 3 nmod", "ambiguous_attachment"),
        (
            "El otro viejo gran poeta inglés dijo que llovía.",
            "el DET 5 det; otro ADJ 5 amod; viejo ADJ 5 amod; grande ADJ 5 amod; poeta NOUN 7 nsubj;"
            "inglés ADJ 5 amod; decir VERB 0 root 3sg; que SCONJ 9 mark; llover VERB 7 ccomp 3sg",
            "heavy_subject",
        ),
    ],
)
def test_a_doubtful_subject_is_counted(text, analysis, reason):
    # The second sentence shows that *de* is the preposition that nouns take.
    house = parse("Casa de Ana.", "casa NOUN 0 root; de ADP 3 case; Ana PROPN 1 nmod")
    other = parse("Libro de Ana.", "libro NOUN 0 root; de ADP 3 case; Ana PROPN 1 nmod")
    made = built("subject_order", parse(text, analysis), house, other)
    assert (made.pairs, made.skipped) == ([], {reason: 1})


def test_a_date_may_follow_an_inverted_subject_in_spanish_but_not_in_italian():
    analysis = "_ SCONJ 3 mark; Ana PROPN 3 nsubj; {} VERB 0 root 3sg; en ADP 5 case; 1990 NUM 3 obl"
    spanish = built("subject_order", parse("Si Ana nació en 1990.", analysis.format("nacer")))
    italian = built("subject_order", parse("Se Ana nacque nel 1990.", analysis.format("nascere")), code="it")
    assert (spanish.pairs[0].other, italian.skipped) == ("Si nació Ana en 1990.", {"complement_follows": 1})


def test_a_subject_is_not_put_where_its_verb_takes_an_object():
    waits = parse("El taxi espera.", "el DET 2 det; taxi NOUN 3 nsubj; esperar VERB 0 root 3sg")
    awaited = parse("Espero noticias.", "esperar VERB 0 root 1sg; noticia NOUN 1 obj")
    assert built("subject_order", waits, awaited).skipped == {"reads_as_object": 1}


def test_a_greek_question_ends_in_a_semicolon():
    asked = parse("Πού μένει η Άννα;", "πού ADV 2 advmod; μένω VERB 0 root 3sg; ο DET 4 det; Άννα PROPN 2 nsubj")
    assert built("subject_order", asked, code="el").skipped == {"question": 1}


# Every construction


def test_a_language_with_no_file_gets_natural_items_and_a_warning():
    sentences = parse("El tren llegó.", TRAIN_ARRIVED), parse("Llegó el tren.", ARRIVED_TRAIN)
    made = built("subject_order", *sentences, code="gl")
    assert [item.text[slice(*item.target)] for item in made.natural] == ["tren", "Llegó"]
    assert (made.pairs, made.skipped) == ([], {"missing_facts": 2})
    [warning] = made.warnings
    assert "no language file for 'gl'" in warning and "fixed_order_verbs" in warning


def test_a_missing_form_is_named():
    assert "no instance" in built("pronoun", VISIT).warnings[-1]
    assert "only the English-like form" in built("adjective", VISIT).warnings[0]


def test_an_unknown_construction_is_refused():
    with pytest.raises(ClozeprobeError, match="Did you mean 'adjective'"):
        built("adjectives")


@pytest.mark.parametrize("name", CONSTRUCTIONS)
def test_the_sample_has_each_construction_in_both_directions(name):
    made = pairs_of(name, load_language("es"), sentences_of(sample()))
    assert {pair.original for pair in made.pairs} == {"other", "english"}
    assert made.warnings == []


@pytest.mark.parametrize("name", CONSTRUCTIONS)
@pytest.mark.parametrize(
    ("code", "treebank"), [("es", "Spanish-GSD/es_gsd-ud-test"), ("el", "Greek-GDT/el_gdt-ud-dev")]
)
def test_every_site_of_a_treebank_is_paired_or_counted(name, code, treebank):
    made = pairs_of(name, load_language(code), sentences_of(labelled_treebanks(code, treebank)))
    assert len(made.pairs) + sum(made.skipped.values()) == len(made.natural)
    for pair in made.pairs:
        assert pair.english != pair.other
        if made.kind == "order":
            assert sorted(pair.english.lower()) == sorted(pair.other.lower())
        else:
            verb = pair.english[slice(*pair.targets["english"])]
            assert verb.lower() == pair.other[slice(*pair.targets["other"])].lower()
