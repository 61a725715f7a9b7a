# The words that are understood in users' tables, without case, accents, spaces or punctuation.

# The usual names of each column, in order of preference.
columns:
  text: [text, sentence, sentences, sent, utterance, stimulus, texto, oracion, oraciones, frase, frases]
  good: [sentencegood, goodsentence, good, sengood, textgood, goodtext, grammatical, sentencegrammatical,
    grammaticalsentence, acceptable, acceptablesentence, correct, correctsentence, gramatical, correcta]
  bad: [sentencebad, badsentence, bad, senbad, textbad, badtext, ungrammatical, sentenceungrammatical,
    ungrammaticalsentence, unacceptable, unacceptablesentence, incorrect, incorrectsentence, wrong, agramatical,
    incorrecta]
  label: [label, labels, acceptability, acceptable, isacceptable, grammaticality, grammatical, isgrammatical, judgment,
    judgement, etiqueta, aceptable, gold, class, target]
  split: [split, partition, particion]
  id: [itemid, pairid, id, sentid, sentenceid, item, idx]
  group: [uid, group, paradigm, phenomenon, construction, linguisticsterm, category, kind]
  condition: [condition, cond, condicion]
  context: [context, contexto]
  target: [target, targetword]
  target_good: [targetgood, goodtarget]
  target_bad: [targetbad, badtarget]
  target_start: [targetstart]
  target_end: [targetend]
  source_id: [sourceid]
  kind: [kind]
  english: [english, englishlike]
  other: [other]
  construction: [construction, group, phenomenon, paradigm]
  original: [original]
  ratio_word: [ratioword]
  control: [control]
  person: [person]
  initial: [initial]
  origin: [origin]
  language: [language, lang, languagecode]
  candidates: [candidates]

# These count only in a table of words or regions, or of factors. There `id` may well number the rows.
design_columns:
  part: [word, content, token, regiontext, palabra, wort, region]
  passage_id: [itemid, item, itemnumber, itemno, textid, storyid, story, sentid, sentenceid, sentencenumber, id]
  passage_condition: [condition, cond, condicion, conditionname]
  position: [regionnumber, wordid, wordnumber, wordindex, wordposition, wordpos, position, zone, tokenid]
  region: [regionname, region, roi]
  reader: [participant, participantid, subject, subjectid, subj, workerid]

# Labels. A model's own class may be called `positive` or `1` and mean anything, so only the first two lists tell there.
acceptable: [acceptable, aceptable, grammatical, gramatical, wellformed, good, correct, right, correcto, correcta]
unacceptable: [unacceptable, inaceptable, ungrammatical, agramatical, illformed, bad, incorrect, wrong,
  incorrecto, incorrecta]
affirmative: [true, t, yes, y, si, verdadero, wahr, vrai, positive, pos, label1]
negative: [false, f, no, n, falso, falsch, faux, negative, neg, label0]

# Parts that are written with no space before them, or after them: regular expressions, in any case.
joins_before: "n['’]t|['’](s|re|ve|ll|d|m|n|t)|-\\p{L}[\\p{L}-]*"
joins_after: "([cdjlmnst]|\\p{L}*(qu|ll)|un)['’]|[(\\[{¿¡]"

# A last row with such a text is left out, with a notice.
totals: [total, totals, grand total, sum, suma, mean, average]
