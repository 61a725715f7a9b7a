"""The capital that opens a sentence, as each language writes it."""

# In these the capital of i is İ, and that of ı is I. A folder may give a language by its name.
_DOTTED_I = ("tr", "az", "crh", "ota", "turkish", "azerbaijani")
# In these both letters of an opening ij are capitals.
_CAPITAL_IJ = ("nl", "dutch")


def has_dotted_i(language: str) -> bool:
    return language.lower() in _DOTTED_I


def capitalised(form: str, language: str) -> str:
    """Returns a word as it is written at the start of a sentence."""
    if has_dotted_i(language) and form.startswith("i"):
        return "İ" + form[1:]
    if language.lower() in _CAPITAL_IJ and form.startswith("ij"):
        return "IJ" + form[2:]
    return form[0].title() + form[1:]


def uncapitalised(form: str, language: str) -> str:
    """Returns a word without the capital that the start of a sentence gave it."""
    if form.startswith("İ"):
        return "i" + form[1:]
    if has_dotted_i(language) and form.startswith("I"):
        return "ı" + form[1:]
    if language.lower() in _CAPITAL_IJ and form.startswith("IJ"):
        return "ij" + form[2:]
    return form[0].lower() + form[1:]
