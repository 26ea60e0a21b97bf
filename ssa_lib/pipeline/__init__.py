"""What a forecaster and a soft sensor share. Start reading at `steps.py`.

| Word | Meaning |
| --- | --- |
| Family | A kind of model, such as the LSTM, with its search space (`ssa_lib.models`) |
| Task | A user's table, checked and split, and the family to tune on it |
| Part | Some of its rows, which become a model's examples |
| Fold | A part to learn from, and one on which to judge what was learnt |
| Member | One model: its family, its parameters, its seed and, once fitted, its state |
| Team | Members whose estimates are added up, each in its share |
| Selection | The teams that the validation rows have chosen |
| Fitness | A validation error, times a small handicap for a costly network |

A member's parameters are the searched ones, the task's fixed ones (such as `epochs`),
and any that validation has settled (such as the learning `rates` of a refit).
"""
