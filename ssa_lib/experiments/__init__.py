"""Several models on one split, over several seeds. Start reading at `running.py`.

| Word | Meaning |
| --- | --- |
| Entry | One of the user's estimators, checked, with its name |
| Run | One entry's `fit` with one seed, and what it said of the test part |
| Reference | The entry with which every other row of the table is compared |
| Baseline | A simple model that every `fit` scores, such as persistence |
"""
