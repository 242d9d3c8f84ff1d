# Scores answers that are already there, so it needs no server. The second case is meant to fail.
cases:
  - name: paraphrase
    output: Our doors open at 7 a.m. every day.
    conditions:
      - &opening {type: semantic_similarity, reference: We open daily at seven in the morning., threshold: 0.6}
  - name: other subject
    output: The rye bread is made with sourdough.
    conditions:
      - *opening
