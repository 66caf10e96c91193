def rows(frames, which):
    """Some of a dictionary's frames. A list of numbers gives copies, which may be changed."""
    return {name: images[which] for name, images in frames.items()}
