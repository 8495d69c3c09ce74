"""Serve a stream with recurring concepts, with a label delay of 500 rows and one restart."""

from collections import deque

import streamgauge as sg

X, y = sg.data.recurring_regimes().load()
pool = sg.Pool(sg.learners.Softmax())
delayed_labels, correct_count = deque(), 0

for key, (row, label) in enumerate(zip(X.records(), y, strict=True)):
    correct_count += pool.serve(key, row) == label
    delayed_labels.append((key, label))
    if len(delayed_labels) > 500:
        pool.label(*delayed_labels.popleft())
    if key == 4500:
        sg.save(pool, "pool.sg")
        pool = sg.load("pool.sg")  # the pending labels are restored too

baseline = sg.prequential(sg.learners.Softmax(), X, y, delay=500).scores["accuracy"]
print(f"Accuracy: {correct_count / len(y):.1%} with the pool, {baseline:.1%} without.")
print(*pool.members, sep="\n")
print(f"The switches are plotted in {pool.write('pool-report')}.")
