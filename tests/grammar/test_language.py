import pytest

from trainer.errors import ClozeprobeError
from trainer.grammar.language import PERSONS, load_language


@pytest.mark.parametrize("code", ["es", "it", "pt", "el", "de", "zh"])
def test_shipped_languages_load(code):
    language = load_language(code)
    assert language.code == code
    assert tuple(language.subject_pronouns) == PERSONS


@pytest.mark.parametrize(("name", "code"), [("Spanish", "es"), ("GREEK", "el"), ("italian", "it"), ("PT", "pt")])
def test_a_name_is_as_good_as_a_code(name, code):
    assert load_language(name) == load_language(code)


@pytest.mark.parametrize("code", [None, "fi", "Finnish", "Ancient_Greek"])
def test_another_language_has_no_facts_and_says_so(code):
    assert "weather_verbs" in load_language(code).lacks("weather_verbs")


def test_a_users_file_keeps_yes_and_no_as_words(tmp_path):
    path = tmp_path / "no.yaml"
    path.write_text("other_pronouns: [no, On]\nweather_verbs: []\n")
    language = load_language(str(path))
    assert (language.code, language.other_pronouns) == ("no", {"no", "on"})
    assert language.missing("weather_verbs", "relative_words") == ["relative_words"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("wether_verbs: [a]", "Did you mean 'weather_verbs'"),
        ("weather_verbs: ploure", "must be a list"),
        ("subject_pronouns: [jo]", "ca.yaml:1: subject_pronouns: must hold keys and values"),
        ("subject_pronouns: {4sg: [jo]}", "'4sg' cannot be an entry"),
        ("contractions: {del: [de]}", "two words"),
        ("clause_rules: chinese", "cannot be 'chinese'. Choose from: agreeing, verb_second, isolating"),
        ("name: [a]", "name: must be text"),
        ("name: a\nweather_verbs: [a\nb: c", r"ca.yaml:3: not valid YAML"),
        ("", "key: value"),
    ],
)
def test_a_faulty_file_is_explained(tmp_path, content, message):
    (tmp_path / "ca.yaml").write_text(content)
    with pytest.raises(ClozeprobeError, match=message):
        load_language(str(tmp_path / "ca.yaml"))


def test_a_missing_file_is_an_error_not_an_unknown_language(tmp_path):
    with pytest.raises(ClozeprobeError, match=r"ca\.yaml: cannot be read"):
        load_language(str(tmp_path / "ca.yaml"))


@pytest.mark.parametrize(
    ("content", "marked"),
    [
        ("inverting_verbs: [venir]\nmarked_inversion: false", False),
        ("marked_inversion: true", True),
        ("inverting_verbs: [venir]", True),  # as 0.2.0 read it
        ("name: Catalan", False),
    ],
)
def test_marked_inversion_is_a_key_of_its_own_and_older_files_keep_their_meaning(tmp_path, content, marked):
    (tmp_path / "ca.yaml").write_text(content)
    language = load_language(str(tmp_path / "ca.yaml"))
    assert language.marked_inversion == marked and language.constructions == ("pronoun", "adjective", "subject_order")
