from collections import Counter

import pytest
from grammar.trees import labelled_treebanks, pairs_of, parse, sentences_of

from trainer.corpora.log import ReadLog
from trainer.errors import ClozeprobeError
from trainer.grammar.catalog import load_construction, load_constructions
from trainer.grammar.language import load_language
from trainer.grammar.syntax import Tree


def built(name, code, *sentences):
    return pairs_of(name, load_language(code), sentences)


# Each pair is written out in both forms, so each form's edit must be the other's text.
BOTH_FORMS = [
    (
        "prefield",
        "de",
        ("Der Zug kommt heute.", "der DET 2 det; Zug NOUN 3 nsubj; kommen VERB 0 root 3sg; heute ADV 3 advmod"),
        ("Heute kommt der Zug.", "heute ADV 2 advmod; kommen VERB 0 root 3sg; der DET 4 det; Zug NOUN 2 nsubj"),
    ),
    (  # a noun keeps its capital whatever its lemma, and XPOS alone marks the finite verb
        "prefield",
        "de",
        ("Züge fuhren 1990 oft.", "_ NOUN 2 nsubj; _ VERB/VVFIN 0 root; _ NUM 2 obl; _ ADV 2 advmod"),
        ("1990 fuhren Züge oft.", "_ NUM 2 obl; _ VERB/VVFIN 0 root; _ NOUN 2 nsubj; _ ADV 2 advmod"),
    ),
    (
        "prefield",
        "de",
        (
            "Anna wäscht sich im[in dem] Bad nie.",
            "Anna PROPN 2 nsubj; waschen VERB 0 root 3sg; sich PRON 2 obj; in ADP 6 case; der DET 6 det;"
            "Bad NOUN 2 obl; nie ADV 2 advmod",
        ),
        (
            "Im[In dem] Bad wäscht sich Anna nie.",
            "in ADP 3 case; der DET 3 det; Bad NOUN 4 obl; waschen VERB 0 root 3sg; sich PRON 4 obj;"
            "Anna PROPN 4 nsubj; nie ADV 4 advmod",
        ),
    ),
    (
        "prefield",
        "de",
        ("Er freut sich jetzt.", "er PRON 2 nsubj; freuen VERB 0 root 3sg; sich PRON 2 obj; jetzt ADV 2 advmod"),
        ("Jetzt freut er sich.", "jetzt ADV 2 advmod; freuen VERB 0 root 3sg; er PRON 2 nsubj; sich PRON 2 obj"),
    ),
    (
        "relative_clause",
        "de",
        (
            "Er hat Brot, das schmeckt, gern gekauft.",
            "er PRON 9 nsubj; haben AUX 9 aux 3sg; Brot NOUN 9 obj; der PRON 6 nsubj; schmecken VERB 3 acl 3sg;"
            "gern ADV 9 advmod; kaufen VERB 0 root part",
        ),
        (
            "Er hat Brot gern gekauft, das schmeckt.",
            "er PRON 5 nsubj; haben AUX 5 aux 3sg; Brot NOUN 5 obj; gern ADV 5 advmod; kaufen VERB 0 root part;"
            "der PRON 8 nsubj; schmecken VERB 3 acl 3sg",
        ),
    ),
    (
        "time_phrase",
        "zh",
        ("昨天|他|來|了。", "昨天 NOUN 3 obl:tmod; 他 PRON 3 nsubj; 來 VERB 0 root; 了 AUX 3 aux"),
        ("他|昨天|來|了。", "他 PRON 3 nsubj; 昨天 NOUN 3 obl:tmod; 來 VERB 0 root; 了 AUX 3 aux"),
    ),
    (  # a Latin word gets no capital
        "time_phrase",
        "zh",
        ("现在|iPad|很|贵。", "现在 NOUN 4 nmod:tmod; iPad X 4 nsubj; 很 ADV 4 advmod; 贵 ADJ 0 root"),
        ("iPad|现在|很|贵。", "iPad X 4 nsubj; 现在 NOUN 4 nmod:tmod; 很 ADV 4 advmod; 贵 ADJ 0 root"),
    ),
    (  # text that is split into words stays so
        "time_phrase",
        "zh",
        ("昨天 他 来", "昨天 NOUN 3 nmod:tmod; 他 PRON 3 nsubj; 来 VERB 0 root"),
        ("他 昨天 来", "他 PRON 3 nsubj; 昨天 NOUN 3 nmod:tmod; 来 VERB 0 root"),
    ),
    (
        "clause_order",
        "zh",
        (
            "我|没|去，因为|下雨。",
            "我 PRON 3 nsubj; 没 ADV 3 advmod; 去 VERB 0 root; 因为 ADP 6 mark; 下雨 VERB 3 advcl",
        ),
        (
            "因为|下雨，我|没|去。",
            "因为 ADP 2 mark; 下雨 VERB 6 advcl; 我 PRON 6 nsubj; 没 ADV 6 advmod; 去 VERB 0 root",
        ),
    ),
    (
        "adverbial",
        "English",
        ("I left in May.", "I PRON 2 nsubj; leave VERB 0 root 1sg; in ADP 4 case; May PROPN 2 obl"),
        ("In May, I left.", "in ADP 2 case; May PROPN 5 obl; I PRON 5 nsubj; leave VERB 0 root 1sg"),
    ),
]


@pytest.mark.parametrize(("name", "code", "english", "other"), BOTH_FORMS)
def test_each_form_is_edited_into_the_other(name, code, english, other):
    english, other = parse(*english), parse(*other)
    assert [(pair.english, pair.other, pair.original) for pair in built(name, code, english, other).pairs] == [
        (english.text, other.text, "english"),
        (english.text, other.text, "other"),
    ]


CAME = "er PRON 2 nsubj; kommen VERB 0 root 3sg; "


@pytest.mark.parametrize(
    ("name", "code", "text", "analysis", "reason"),
    [
        ("prefield", "de", "Er kam kaum.", CAME + "kaum ADV 2 advmod", "negation"),
        ("prefield", "de", "Er kam nur.", CAME + "nur ADV 2 advmod", "bound_adverb"),
        ("prefield", "de", "Er kam zu Geld.", CAME + "zu ADP 4 case; Geld NOUN 2 obl", "may_be_complement"),
        ("prefield", "de", "Er kam aber heute.", CAME + "aber ADV 2 advmod; heute ADV 2 advmod", "not_adjacent"),
        (
            "prefield",
            "de",
            "Er kam in „Faust“ vor.",
            CAME + "in ADP 5 case; Faust PROPN 2 obl; vor ADP 2 compound:prt",
            "open_quotation",
        ),
        (
            "relative_clause",
            "de",
            "Weil er Brot aß, das schmeckte.",
            "weil SCONJ 4 mark; er PRON 4 nsubj; Brot NOUN 4 obj; essen VERB 0 root 3sg; der PRON 7 nsubj;"
            "schmecken VERB 3 acl 3sg",
            "stranded_verb",
        ),
        (
            "relative_clause",
            "de",
            "Er hat Tee, der kocht, zum[zu dem] Saft gestellt.",
            "er PRON 11 nsubj; haben AUX 11 aux 3sg; Tee NOUN 11 obj m sg; der PRON 6 nsubj; kochen VERB 3 acl 3sg;"
            "zu ADP 10 case; der DET 10 det; Saft NOUN 11 obl m sg; stellen VERB 0 root part",
            "ambiguous_attachment",
        ),
        (
            "clause_order",
            "zh",
            "小王|没|去，因为|他|病|了。",
            "小王 PROPN 3 nsubj; 没 ADV 3 advmod; 去 VERB 0 root; 因为 ADP 7 mark; 他 PRON 7 nsubj; 病 VERB 3 xcomp;"
            "了 AUX 7 aux",
            "refers_back",
        ),
        (
            "time_phrase",
            "zh",
            "他|于|五月|出生。",
            "他 PRON 4 nsubj; 于 ADP 3 case; 五月 NOUN 4 obl:tmod; 出生 VERB 0 root",
            "bound_phrase",
        ),
        (
            "time_phrase",
            "zh",
            "2001|年|Tom|来|了。",
            "2001 NUM 2 nummod; 年 NOUN 4 obl:tmod; Tom X 4 nsubj; 来 VERB 0 root; 了 AUX 4 aux",
            "joined_words",
        ),
    ],
)
def test_a_doubtful_site_is_counted_and_stays_a_natural_item(name, code, text, analysis, reason):
    made = built(name, code, parse(text, analysis))
    assert (made.pairs, made.skipped, len(made.natural)) == ([], {reason: 1}, 1)


def chinese(words):
    """A clause from `form UPOS head deprel` for each word."""
    return parse("|".join(row.split()[0] for row in words.split(";")) + "。", words)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("昨天 NOUN 3 obl:tmod; 布宜诺斯艾利斯美术馆 PROPN 3 nsubj; 关门 VERB 0 root", "heavy_phrase"),
        ("昨天 NOUN 5 obl:tmod; 唱歌 VERB 4 acl; 的 PART 2 mark; 人 NOUN 5 nsubj; 生病 VERB 0 root", "heavy_phrase"),
        ("一九八七年十二月二十五 NUM 2 nummod; 日晚 NOUN 4 obl:tmod; 他 PRON 4 nsubj; 来 VERB 0 root", "heavy_phrase"),
        ("他 PRON 4 nsubj; 一九八七年十二月十 NUM 3 nummod; 日 NOUN 4 obl:tmod; 出生 VERB 0 root", "heavy_phrase"),
        ("从 ADP 2 case; 去年 NOUN 4 obl; 他 PRON 4 nsubj; 搬家 VERB 0 root; 以来 ADP 4 mark", "bound_phrase"),
        ("昨天 NOUN 5 obl:tmod; 三 NUM 4 nummod; 个 NOUN 2 clf; 人 NOUN 5 nsubj; 来 VERB 0 root", "indefinite_subject"),
        ("昨天 NOUN 4 obl:tmod; 一些 DET 3 det; 学生 NOUN 4 nsubj; 迟到 VERB 0 root", "indefinite_subject"),
        ("昨天 NOUN 4 obl:tmod; 很多 ADJ 3 amod; 学生 NOUN 4 nsubj; 迟到 VERB 0 root", "indefinite_subject"),
        ("昨天 NOUN 3 obl:tmod; 学校 NOUN 3 nsubj; 有 VERB 0 root; 人 NOUN 3 obj", "indefinite_subject"),
        ("会议 NOUN 2 nmod; 期间 NOUN 4 obl:tmod; 公司 NOUN 4 nsubj; 停业 VERB 0 root", "reads_as_compound"),
        ("比赛 NOUN 4 obl:tmod; 后 ADP 1 case; 学校 NOUN 4 nsubj; 放假 VERB 0 root", "reads_as_compound"),
        ("当时 NOUN 3 nmod; 的 PART 1 case; 市长 NOUN 5 nsubj; 后来 NOUN 5 obl:tmod; 辞职 VERB 0 root", "second_time"),
        ("同年 NOUN 5 obl:tmod; 他 PRON 5 nsubj; 于 ADP 4 case; 五月 NOUN 5 obl:tmod; 来 VERB 0 root", "second_time"),
        ("他 PRON 4 nsubj; 昨天 NOUN 4 obl:tmod; 学校 NOUN 4 obl; 值班 VERB 0 root", "ambiguous_attachment"),
        ("今天 NOUN 3 obl:tmod; 游泳 VERB 3 nsubj; 免费 VERB 0 root", "ambiguous_attachment"),
        ("今天 NOUN 4 obl:tmod; 老师 NOUN 4 nsubj; 等 PART 4 dep; 休息 VERB 0 root", "ambiguous_attachment"),
    ],
)
def test_a_chinese_time_phrase_stays_where_a_move_might_be_awkward(words, reason):
    made = built("time_phrase", "zh", chinese(words))
    assert (made.pairs, made.skipped, len(made.natural)) == ([], {reason: 1}, 1)


@pytest.mark.parametrize(
    ("words", "other"),
    [
        (
            "昨天 NOUN 5 obl:tmod; 这 DET 4 det; 三 NUM 4 nummod; 人 NOUN 5 nsubj; 迟到 VERB 0 root",
            "这三人昨天迟到。",
        ),
        (
            "在 ADP 3 case; 会议 NOUN 3 nmod; 期间 NOUN 5 obl; 公司 NOUN 5 nsubj; 停业 VERB 0 root",
            "公司在会议期间停业。",
        ),
        (
            "三 NUM 2 nummod; 年 NOUN 5 obl:tmod; 后 ADP 2 case; 他 PRON 5 nsubj; 毕业 VERB 0 root",
            "他三年后毕业。",
        ),
    ],
)
def test_a_known_subject_passes_a_time_that_cannot_join_it(words, other):
    assert [pair.other for pair in built("time_phrase", "zh", chinese(words)).pairs] == [other]


@pytest.mark.parametrize(
    ("name", "code", "files", "least"),
    [
        ("prefield", "de", ["German-GSD/de_gsd-ud-test"], 50),
        ("time_phrase", "zh", ["Chinese-GSDSimp/zh_gsdsimp-ud-test"], 10),
    ],
)
def test_an_edit_of_a_treebank_moves_words_and_loses_none(name, code, files, least):
    made = pairs_of(name, load_language(code), sentences_of(labelled_treebanks(code, *files)))
    assert len(made.pairs) + sum(made.skipped.values()) == len(made.natural)
    assert min(Counter(pair.original for pair in made.pairs)[way] for way in ("other", "english")) >= least
    for pair in made.pairs:
        english, other = (sorted(text.lower().replace("，", "")) for text in (pair.english, pair.other))
        assert english == other and pair.english != pair.other


# Which language has which


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("de", ["prefield", "relative_clause"]),
        ("Chinese", ["time_phrase", "clause_order"]),
        *((code, ["pronoun", "adjective", "subject_order"]) for code in ("es", "el")),
        *((code, ["adjective", "subject_order"]) for code in ("fi", "en", None)),
    ],
)
def test_default_constructions(code, names):
    language, log = load_language(code), ReadLog()
    assert [each.name for each in load_constructions(None, language, log)] == names
    assert any("pro-drop rules are not applied" in notice for notice in log.notices) == (not language.has_file)


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("pronoun", "de", "German has no construction 'pronoun'. Choose from: prefield, relative_clause;"),
        ("prefield", "es", "Spanish has no construction 'prefield'. Choose from: pronoun, adjective, subject_order;"),
        ("prefield", "en", "subject_order, adverbial;"),
        ("prefeld", "de", "Did you mean 'prefield'"),
        ("absent.yaml", "de", "absent.yaml: cannot be read"),
    ],
)
def test_a_construction_that_the_language_lacks_is_refused(name, code, message):
    with pytest.raises(ClozeprobeError, match=message):
        load_construction(name, load_language(code))


# A user's file

PARTICLE = """\
english_form: the particle before the object
phrases:
  verb: {upos: VERB}
  particle: {child_of: verb, deprel: compound:prt}
  object: {child_of: verb, deprel: obj}
english: particle object
other: object particle
skip:
  pronoun: {object: {upos: PRON}}
"""
GAVE = "we PRON 2 nsubj; give VERB 0 root 1pl; "
GAVE_UP_HOPE = parse("We gave up all hope.", GAVE + "up ADP 2 compound:prt; all DET 5 det; hope NOUN 2 obj pl")


def test_a_users_file_gives_sites_pairs_and_skips_in_a_language_with_no_file(tmp_path):
    path = tmp_path / "particle.yaml"
    path.write_text(PARTICLE, "utf-8-sig")
    made = built(path, "en", GAVE_UP_HOPE, parse("We gave it up.", GAVE + "it PRON 2 obj; up ADP 2 compound:prt"))
    assert (made.name, made.english_form) == ("particle", "the particle before the object")
    assert [(pair.english, pair.other) for pair in made.pairs] == [("We gave up all hope.", "We gave all hope up.")]
    assert [(item.original == "english", item.text[slice(*item.target)]) for item in made.natural] == [
        (True, "up"),
        (False, "it"),
    ]
    assert (made.skipped, made.warnings) == ({"pronoun": 1}, [])
    [site] = load_construction(str(path), load_language(None)).sites(Tree(GAVE_UP_HOPE))
    assert site.english_like


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ("object: {form: HOPE}", "object: {form: all}"),
        ("verb: {lemma: [give, take], finite: true}", "verb: {lemma: give, finite: false}"),
        ("object: {feats: {Number: [Plur, Dual]}}", "object: {feats: {Number: Plur, Case: Acc}}"),
        ("object: {longer_than: 1}", "object: {longer_than: 2}"),
        ("object: {text: ^all hope$}", "object: {text: ^hope}"),
        ("object: {first: {upos: DET}, last: {upos: NOUN}}", "object: {last: {upos: DET}}"),
        ("object: {before: {form: up}, after: {upos: PUNCT}}", "verb: {before: {}}"),
        ("object: {child: {deprel: det}, parent: {deprel: root}}", "verb: {child: {deprel: det}}"),
        ("sentence: {contains: {form: all}}", "object: {contains: {form: we}}"),
        ("particle: [{upos: ADV}, {deprel: compound}]", "particle: {not: {deprel: compound}}"),
        ("verb: {all: [{child: {form: we}}, {child: {form: up}}]}", "verb: {all: [{child: {form: we}}, {xpos: VB}]}"),
        ("written: english", "written: other"),
    ],
)
def test_each_condition(tmp_path, holds, fails):
    path = tmp_path / "mine.yml"
    path.write_text(f"name: particle\n{PARTICLE}  wrong: {{{fails}}}\n  right: {{{holds}}}\n")
    made = built(path, "en", GAVE_UP_HOPE)
    assert (made.name, made.skipped) == ("particle", {"right": 1})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("skip:", "skips:", "unknown key 'skips'. Did you mean 'skip'"),
        ("other: object particle\n", "", "other: is missing"),
        ("upos: VERB", "upos: verb", "phrases.verb.upos: .* Did you mean 'VERB'"),
        ("deprel: obj", "deprel: dobj", "phrases.object.deprel: .* Did you mean 'obj'"),
        ("deprel: obj", "deprell: obj", "phrases.object: unknown key 'deprell'"),
        ("child_of: verb, deprel: obj", "deprel: obj", "phrases.object: needs exactly one of child_of"),
        ("child_of: verb, deprel: obj", "child_of: verbs", "phrases.object.child_of: .* Did you mean 'verb'"),
        ("deprel: obj", "optional: maybe", "phrases.object.optional: must be true or false"),
        ("upos: VERB", "optional: true", "phrases.verb: the first phrase"),
        ("english: particle object", "english: particle objekt", "english: 'objekt' is not one of the phrases"),
        ("english: particle object", "english: particle object,", "english: an order begins and ends"),
        ("other: object particle", "other: object verb particle", "other: each order must name the same"),
        ("other: object particle", "other: particle, object", "other: must differ"),
        ("{object: {upos: PRON}}", "{objects: {upos: PRON}}", "skip.pronoun: unknown key 'objects'"),
        (
            "{object: {upos: PRON}}",
            "{written: both}",
            "skip.pronoun.written: cannot be 'both'",
        ),
        ("{upos: PRON}", "PRON", "skip.pronoun.object: must hold keys"),
        ("upos: PRON", "text: '('", "skip.pronoun.object.text: is not a regular expression"),
        ("upos: PRON", "longer_than: many", "skip.pronoun.object.longer_than: must be a whole number"),
        ("upos: PRON", "feats: Case=Acc", "skip.pronoun.object.feats: must hold keys"),
        ("upos: PRON", "feats: {case: Acc}", "skip.pronoun.object.feats.case: features and their values begin"),
        ("upos: PRON", "feats: {Case: acc}", "skip.pronoun.object.feats.Case: features and their values begin"),
        ("upos: PRON", "lemma: it|them", r"skip.pronoun.object.lemma: put several values in brackets: \[it, them\]"),
        ("upos: PRON", "upos: {not: NOUN}", "skip.pronoun.object.upos: .* To exclude one"),
        ("upos: PRON", "upos: []", "skip.pronoun.object.upos: must be a value"),
        ("{object: {upos: PRON}}", "{}", "skip.pronoun: an empty rule"),
        ("{object: {upos: PRON}}", '{"...": {upos: ADV}}', "skip.pronoun: unknown key '...'"),
        ("upos: VERB", "takes: []", "phrases.verb.takes: has no effect"),
        ("deprel: obj", "takes: [det]", "phrases.object.takes: must hold keys and values"),
        ("english: particle object", "english: particle > object", "english: '>' is no punctuation mark"),
        ("english: particle object", "english: [particle, object]", "english: an order names two phrases"),
        ("english: particle object", "english: verb … particle ... object", "english: ... may stand only once"),
        ("skip:", "---\nskip:", "not valid YAML: expected a single document"),
        ("upos: PRON", "upos: PRON, upos: DET", "not valid YAML: the key 'upos' stands twice"),
        ("{upos: PRON}}", "{upos: PRON}", r"not valid YAML"),
    ],
)
def test_a_fault_is_named_by_its_key(tmp_path, old, new, message):
    (tmp_path / "mine.yaml").write_text(PARTICLE.replace(old, new), "utf-8")
    with pytest.raises(ClozeprobeError, match=rf"mine.yaml(:\d+)?: {message}"):
        load_construction(str(tmp_path / "mine.yaml"), load_language("en"))


@pytest.mark.parametrize(
    ("old", "new", "hint"),
    [
        ("upos: VERB", "lemma: gave", "No word meets phrases.verb"),
        ("deprel: obj", "deprel: obj:lvc", "No word meets phrases.object"),
        ("deprel: obj", "deprel: compound", "never apart from each other"),
        ("particle object", "particle, object", "never stand exactly as an order says"),
    ],
)
def test_a_file_that_gives_nothing_is_told_why(tmp_path, old, new, hint):
    (tmp_path / "mine.yaml").write_text(PARTICLE.replace(old, new))
    assert hint in built(tmp_path / "mine.yaml", "en", GAVE_UP_HOPE).warnings[-1]


def test_a_skip_rule_that_no_site_meets_gets_a_warning(tmp_path):
    (tmp_path / "mine.yaml").write_text(PARTICLE + "  hope: [{object: {lemma: hope}}, {object: {lemma: hopes}}]\n")
    found = built(tmp_path / "mine.yaml", "en", GAVE_UP_HOPE)
    assert found.skipped == {"hope": 1} and "rule(s) skip.pronoun, skip.hope (number 2)." in found.warnings[-1]
