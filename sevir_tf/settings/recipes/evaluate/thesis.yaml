# The thesis's protocol: each event is scored alone, an event with nothing to count scores 1, and the scores are
# averaged. They are not comparable with pooled ones. The split and the frames are the run's own.
protocol: thesis
