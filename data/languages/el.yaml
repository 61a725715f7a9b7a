# trainer/grammar/language.py describes each key.
name: Greek
constructions: [pronoun, adjective, subject_order]

subject_pronouns:
  1sg: [εγώ]
  2sg: [εσύ]
  3sg: [αυτός, αυτή]
  1pl: [εμείς]
  2pl: [εσείς]
  3pl: [αυτοί, αυτές]
other_pronouns: []

existential_verbs: [πρέπει, πρόκειται]
weather_verbs: [βρέχει, βρέχω, χιονίζει, χιονίζω, ψιχαλίζει, ξημερώνει, ξημερώνω, νυχτώνει, νυχτώνω, βραδιάζει]
impersonal_phrases:
  κάνω: [κρύο, ζέστη, ψύχρα]
  είμαι: [αργά, νωρίς, ώρα, νύχτα, μεσημέρι]
impersonal_clitics: []
relative_words: [που, οποίος, οποία, οποίο, οποίοι, οποίες]

contractions: {στο: [σ, το], στον: [σ, τον], στη: [σ, τη], στην: [σ, την], στα: [σ, τα], στους: [σ, τους], στις: [σ, τις]}
sound_changes:
  # The final ν stays before vowels and stops.
  τη την το τον δε δεν μη μην: [α, ά, ε, έ, η, ή, ι, ί, ο, ό, υ, ύ, ω, ώ, κ, π, τ, ξ, ψ, μπ, ντ, γκ]

clitics: [με, σε, μου, σου, τον, την, τη, το, του, της, μας, σας, τους, τις, τα]
preverbal_words: [δεν, δε, μην, μη, θα, να, ας, ποτέ, πάντα, ήδη, μόνο, ακόμα, ακόμη, επίσης]
neutral_adverb: επίσης
shared_verb_forms:
  3sg: [2sg] # εσύ διάβασε
said_of_people: [αγαπώ, αγοράζω, ακούω, απαντώ, αποφασίζω, βλέπω, γνωρίζω, γράφω, δηλώνω, διαβάζω, δουλεύω, ελπίζω,
  εξηγώ, εργάζομαι, ζητώ, ζω, θέλω, θεωρώ, θυμάμαι, κοιμάμαι, λέγω, λέω, μαθαίνω, μιλώ, νομίζω, ξέρω, πεθαίνω, πίνω,
  πιστεύω, ρωτώ, σκέφτομαι, τονίζω, τρώω, υποστηρίζω]

infinitive_endings: []
gender_endings: {}

# No fixed_adjectives: an adjective after its noun needs a second article, so a plain swap is no matched pair.
fixed_order_verbs: [υπάρχω, είμαι, αποτελώ, ακολουθώ, περιλαμβάνω, να]
after_inverted_subject: [obj, ccomp]
