# The works that a report's methods paragraph can cite, each under its BibTeX key.
davidson2020:
  cited: Davidson et al. 2020
  type: inproceedings
  author: Davidson, Sam and Yamada, Aaron and Fernandez Mira, Paloma and Carando, Agustina and Sanchez Gutierrez, Claudia H. and Sagae, Kenji
  title: Developing {NLP} Tools with a New Corpus of Learner {S}panish
  booktitle: Proceedings of the Twelfth Language Resources and Evaluation Conference
  year: 2020
demarneffe2021:
  cited: de Marneffe et al. 2021
  type: article
  author: de Marneffe, Marie-Catherine and Manning, Christopher D. and Nivre, Joakim and Zeman, Daniel
  title: "{U}niversal {D}ependencies"
  journal: Computational Linguistics
  volume: 47
  number: 2
  year: 2021
devarda2022:
  cited: de Varda and Zamparelli 2022
  type: inproceedings
  author: de Varda, Andrea Gregor and Zamparelli, Roberto
  title: "Multilingualism Encourages Recursion: a Transfer Study with {mBERT}"
  booktitle: Proceedings of SIGTYP
  year: 2022
kauf2023:
  cited: Kauf and Ivanova 2023
  type: inproceedings
  author: Kauf, Carina and Ivanova, Anna
  title: A Better Way to Do Masked Language Model Scoring
  booktitle: "Proceedings of the 61st Annual Meeting of the Association for Computational Linguistics (Volume 2: Short Papers)"
  year: 2023
lopez:
  cited: Lopez, n.d.
  type: misc
  author: Lopez, Kezia
  title: Does Multilingual {BERT} Have an {E}nglish Accent?
  howpublished: Stanford CS224N project report
papadimitriou2023:
  cited: Papadimitriou et al. 2023
  type: inproceedings
  author: Papadimitriou, Isabel and Lopez, Kezia and Jurafsky, Dan
  title: "Multilingual {BERT} has an accent: Evaluating {E}nglish influences on fluency in multilingual models"
  booktitle: "Findings of the Association for Computational Linguistics: EACL 2023"
  year: 2023
pimentel2024:
  cited: Pimentel and Meister 2024
  type: inproceedings
  author: Pimentel, Tiago and Meister, Clara
  title: How to Compute the Probability of a Word
  booktitle: Proceedings of the 2024 Conference on Empirical Methods in Natural Language Processing
  year: 2024
salazar2020:
  cited: Salazar et al. 2020
  type: inproceedings
  author: Salazar, Julian and Liang, Davis and Nguyen, Toan Q. and Kirchhoff, Katrin
  title: Masked Language Model Scoring
  booktitle: Proceedings of the 58th Annual Meeting of the Association for Computational Linguistics
  year: 2020
