# The protocol of the official SEVIR baselines: zero-shot on all 49 frames of the events from 2019-06-01 on, pooled.
protocol: all_frames
split: date
test_date: 2019-06-01
max_missing: 0
