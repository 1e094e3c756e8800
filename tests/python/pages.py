from pytest import approx


def about(pages):
    """The interpreter touches some pages too."""
    return approx(pages + 50, abs=50)
