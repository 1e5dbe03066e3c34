"""Every public feature, on generated data of several shapes, for `python -m benchmarks.growth`.

Each module offers:

USUAL
    The size of a usual input, in its own unit (rows, baskets, sequences).
SHAPES
    For each name, a function from a size to generated data.
FEATURES
    For each name, a function that takes such data, prepares without being timed, and returns the
    call to time. It may return None for a shape that the feature does not take.

They run in a scratch folder, where they may write files.
"""
