# The words in the rule of Lopez, "Does Multilingual BERT Have an English Accent?". They hold in any language.
existential_verb: haber  # a sentence whose root has this lemma is excluded, under this name
impersonal_clitic: se  # what the iobj filter is meant to remove
